import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport

/// The flags and the report that `diff` and `bench` share.
struct ComparisonFlags {
  var options = ComparisonOptions()
  var destination = Destination(for: .comparison)
  var query = Query()
  var configName: String?
  private var layout = ViewOptions()

  private static let viewTable: [Option<ViewOptions>] =
    [
      Option("view", "VIEW", "heavy or tree") { layout, text throws(Failure) in
        layout.view = try Parse.choice(text, among: ["heavy", "tree"])
      }
    ]
    + ViewOptions.table.filter { ["granularity", "top", "depth", "min-weight"].contains($0.name) }
    + [
      Option("sort", "COLUMN", "Order by \(sortKeys.joined(separator: ", ")); in the tree view by self, total or name")
      {
        $0.sort = $1.lowercased()
      }
    ]
  private static let sortKeys = ["change", "before", "after", "verdict", "name"]

  static func groups<Whole>(in part: any WritableKeyPath<Whole, Self> & Sendable) -> [OptionGroup<Whole>] {
    let groups: [OptionGroup<Self>] = [
      OptionGroup("Verdicts", ComparisonOptions.table, in: \.options), OptionGroup("View", viewTable, in: \.layout),
      OptionGroup(
        "Output", Destination.table(for: .comparison),
        in: \.destination),
      OptionGroup("Scope", Query.scopeTable, in: \.query), OptionGroup("Mining", Query.miningTable, in: \.query),
    ]
    return groups.map { OptionGroup($0.title, $0.options, in: part) }
  }

  /// Finds what would keep the report from being written, before any time is spent on its runs.
  func checkOutput() throws(Failure) {
    _ = try destination.format()
    guard let sort = layout.sort else { return }
    do { _ = try Parse.choice(sort, among: layout.view == "tree" ? ["self", "total", "name"] : Self.sortKeys) } catch {
      throw error.about("--sort")
    }
  }

  func compare(_ before: Session, _ after: Session) throws(Failure) -> Comparison {
    let query = try query.withDefaults(of: before, config: configName)
    let usesSignposts =
      options.per != nil || !query.scope.during.isEmpty || query.series == TraceSeries.signposts.rawValue
    for run in before.runs + after.runs where options.gates { try run.checkFitForGate(withSignposts: usesSignposts) }
    return try Comparison(
      try Pairing(before: before, after: after), query: query,
      granularity: layout.granularity, options: options)
  }

  /// Writes the report, and returns the exit status.
  func conclude(_ comparison: Comparison, names: (String, String), inputs: [String], notices: [String]) throws(Failure)
    -> Int32
  {
    Console.warn(about: comparison.profile)
    let failures = options.gates ? comparison.failures : []
    let format = try destination.format()
    do {
      try destination.write(inputs: inputs) { display throws(Failure) in
        try Report(comparison, names: names, layout, format: format, display: display, notices: notices)
      }
    } catch {
      // A reader that has seen enough must not turn a failed gate into a pass.
      if !error.isClosedPipe { throw error }
    }
    if !failures.isEmpty { Console.say("the gate failed: \(failures.joined(separator: "; ")).") }
    if options.gates && failures.isEmpty && comparison.isUnsure {
      Console.warn("the gate passed, but some verdicts are unsure. Add runs, or give --fail-unsure to fail on that.")
    }
    return failures.isEmpty ? 0 : 1
  }
}
