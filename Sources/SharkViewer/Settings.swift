import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport

/// The flags of a subject, read by the same tables as the command line's. None of them names a file.
struct Settings {
  var query = Query()
  var layout = ViewOptions()
  var comparison = ComparisonOptions()
  var annotation = AnnotateOptions()

  private static let options: [Option<Self>] =
    (Query.scopeTable + Query.miningTable).map { $0.within(\.query) }
    + ComparisonOptions.table.map { $0.within(\.comparison) }
    + ViewOptions.table.filter { ["granularity", "all-branches"].contains($0.name) }.map { $0.within(\.layout) }

  init(_ subject: Subject) throws(Failure) {
    for flag in subject.flags ?? [] {
      guard flag.count == 2, let option = Self.options.first(where: { $0.name == flag[0] }) else {
        throw Failure("the page has no flag --\(flag.first ?? "").", "Take it out of the address.")
      }
      do { try option.apply(&self, flag[1]) } catch { throw error.about("--" + flag[0]) }
    }
  }

  /// The flags as they are typed.
  static func words(of subject: Subject) -> [String] {
    (subject.flags ?? []).filter { $0.count == 2 }.flatMap { flag in
      let isSwitch = options.first { $0.name == flag[0] }?.placeholder == nil
      return isSwitch && flag[1] == "true"
        ? ["--" + flag[0]]
        : isSwitch || flag[1].hasPrefix("-") ? ["--\(flag[0])=\(flag[1])"] : ["--" + flag[0], flag[1]]
    }
  }
}
