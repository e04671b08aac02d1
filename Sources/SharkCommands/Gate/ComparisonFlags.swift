import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport

/// The flags that `diff` and `bench` share.
struct ComparisonFlags {
  var options = ComparisonOptions()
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
      OptionGroup("Scope", Query.scopeTable, in: \.query), OptionGroup("Mining", Query.miningTable, in: \.query),
    ]
    return groups.map { OptionGroup($0.title, $0.options, in: part) }
  }

  /// Finds what would keep the report from being written, before any time is spent on its runs.
  func checkLayout() throws(Failure) {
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

  func result(_ outcome: Result<Comparison, Failure>, name: String, sides: (String, String)) -> BenchmarkResult {
    var result = BenchmarkResult(name: name, sides: sides, outcome: outcome)
    result.layout = layout
    return result
  }
}

extension Destination {
  /// Writes the report of a comparison, and returns the exit status.
  func conclude(_ results: [BenchmarkResult], inputs: [String], notices: [String]) throws(Failure) -> Int32 {
    for comparison in results.compactMap(\.comparison) { Console.warn(about: comparison.profile) }
    for one in each {
      let format = try one.format()
      do {
        try one.write(inputs: inputs) { display throws(Failure) in
          try Report(comparing: results, notices: notices, format: format, display: display)
        }
      } catch {
        // A reader that has seen enough must not turn a failed gate into a pass.
        if !error.isClosedPipe { throw error }
      }
    }
    let reasons = results.standing == .error ? results.reasons.joined(separator: "; ") : results.headline
    let isCutShort = results.contains { $0.interruption != nil }
    switch results.standing {
    case .failed where results.isGated:
      Console.say("the gate failed: \(reasons).")
      return 1
    case .error, .interrupted:
      Console.say("there is no whole result: \(reasons).")
      return 2
    case .unsure where results.isGated:
      Console.warn("the gate passed, but some verdicts are unsure. Add runs, or give --fail-unsure to fail on that.")
      return 0
    default: return isCutShort ? 2 : 0
    }
  }
}
