import SharkModel

/// How to lay a profile out.
package struct ViewOptions: Equatable, Sendable {
  package var view = "heavy"
  /// The function that the callers view is about.
  package var function: FunctionPattern?
  package var granularity = Granularity.function
  package var grouping: Grouping?
  package var percentOf = PercentBase.scope
  package var minimumWeight: Threshold?
  package var depth: Int?
  package var top: Int?
  /// A column's key.
  package var sort: String?
  package var allBranches = false
  /// Whether text keeps the standard library's rows, which it otherwise counts for their callers.
  package var showsStandardLibrary = false
  /// Where advice finds machine code.
  package var search = SymbolSearch()

  package init() {}

  /// Whether the user has said how much to show, so that the report need not fit a screen.
  package var hasLimits: Bool { minimumWeight != nil || depth != nil || top != nil }
}

package enum PercentBase: String, CaseIterable, Sendable {
  /// What is left after scopes and mining.
  case scope
  case session
}
