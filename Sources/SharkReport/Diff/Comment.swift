import SharkAnalysis
import SharkModel

/// A comparison as Markdown for a pull request: the verdict, what caused it, and the rest folded away.
struct Comment {
  let report: Report
  let display: Display

  private static let mostCauses = 10

  private var results: [BenchmarkResult] { report.parts.map(\.result) }

  func write(to output: inout Output) throws(Failure) {
    try output.line(([verdict] + omissions.map(\.markdown)).joined(separator: " "))
    guard report.parts.count > 1 else { return try write(report.parts[0], to: &output) }
    if results.standing <= .unsure && report.parts.allSatisfy(\.isQuiet) {
      let changes = results.compactMap { result in result.comparison.map { "\(result.name) \($0.whole.relativeText)" } }
      try output.line("- " + changes.joined(separator: " · ").markdown)
      let notes = Set(report.parts.flatMap(\.notes)).sorted()
      return try output.line(
        "- "
          + (["\(results.count) benchmarks, with no change in any function."] + notes).joined(separator: " ").markdown)
    }
    for part in report.parts where part.result.standing > .unsure {
      try output.line("\n### \(part.result.name.markdown): \(part.result.word)")
      try write(part, to: &output)
    }
    try fold("All \(results.count) benchmarks", to: &output) { output throws(Failure) in
      try output.write(markdown: report.overview, width: display.width)
      for part in report.parts where part.result.standing <= .unsure && !part.isQuiet {
        try output.line("\n### \(part.result.name.markdown): \(part.result.word)")
        try part.report?.writeBody(asMarkdownTo: &output, display: display)
      }
    }
  }

  /// What was not checked, which a reader of the first line alone must know.
  private var omissions: [String] { report.notices + results.flatMap { $0.comparison?.unmatchedBudgetNotes ?? [] } }

  private var verdict: String {
    let reasons = results.headline.markdown
    let thresholds = Set(results.compactMap { $0.comparison?.options.threshold })
    let size = thresholds.count == 1 ? thresholds.first?.percentage ?? "" : "the threshold"
    switch results.standing {
    case .error: return "**\(results.hasFailure ? "Gate failed, with an error" : "Error"):** \(reasons)."
    case .interrupted: return "**Not decided:** \(reasons)."
    case .failed: return "**\(results.isGated ? "Gate failed" : "Regressed"):** \(reasons)."
    case .passed where results.allSatisfy { $0.comparison?.options.gatesOnlyBudgets == true }:
      return "**Gate passed: every budget is kept.**"
    case .passed: return "**\(results.isGated ? "Gate passed: no" : "No") regression above \(size).**"
    case .unsure:
      let blind = results.filter { $0.standing == .unsure }
      let detail =
        results.count > 1
        ? "That is so for \(blind.map(\.name).joined(separator: ", "))."
        : blind.compactMap { result in
          result.comparison.flatMap { DiffSummary($0, of: result).blindness?.sentenceCased }
        }.joined()
      let start = results.isGated ? "Gate passed" : "No regression found"
      return "**\(start), but these runs could not have seen a change of \(size).** \(detail.markdown)"
    }
  }

  private func write(_ part: Report.Part, to output: inout Output) throws(Failure) {
    guard let comparison = part.result.comparison, let own = part.report else {
      if case .failure(let failure) = part.result.outcome {
        for line in [failure.message] + failure.advice { try output.line("\n> " + line.markdown) }
      }
      return
    }
    let summary = DiffSummary(comparison, of: part.result)
    if part.isQuiet {
      try output.line("- " + summary.wholeLines.joined(separator: " · ").markdown)
      let about = [TextLayout.cut(own.header.title, to: 200)] + own.header.qualityLines(width: .max)
      return try output.line("- " + (about + part.notes).joined(separator: " · ").markdown)
    }
    let causes = causes(in: comparison, hasFailed: part.result.standing == .failed)
    if !causes.rows.isEmpty { try output.write(markdown: causes, width: display.width) }
    try output.line()
    let budgets = comparison.budgets.filter(\.isExceeded).map(summary.line)
    for line in budgets + summary.wholeLines { try output.line("- " + line.markdown) }
    if causes.rows.isEmpty && comparison.whole.verdict == .regressed {
      try output.line("- No one function accounts for it.")
    }
    try fold("All functions, and the quality of the runs", to: &output) { output throws(Failure) in
      try output.line("\n" + TextLayout.cut(own.header.title, to: 200).markdown)
      try own.writeBody(asMarkdownTo: &output, display: display)
    }
  }

  /// The functions with a verdict. Where a gate failed with none, those that grew by less than the threshold.
  private func causes(in comparison: Comparison, hasFailed: Bool) -> Table {
    let changes = comparison.changes
    var rows = changes.indices.filter { changes[$0].verdict == .regressed || changes[$0].verdict == .improved }
    if hasFailed && !rows.contains(where: { changes[$0].amount > 0 }) {
      rows += changes.indices.filter { changes[$0].isSignificant && changes[$0].amount > 0 }
    }
    rows.sort {
      (changes[$0].amount < 0 ? 1 : 0, -abs(changes[$0].amount), $0) < (
        changes[$1].amount < 0 ? 1 : 0, -abs(changes[$1].amount), $1
      )
    }
    let labels = comparison.labels.all
    let unit = comparison.profile.column.unit
    let base = comparison.whole.before
    func shown(_ title: String, _ text: @escaping (Change) -> String) -> Column {
      Column(nil, title, .identifier) { .text(text(changes[$0])) }
    }
    let columns = [
      Column(nil, "Function", .name) { .name(labels[$0].title) },
      Column(nil, "Where", .text) { row in
        let label = labels[row]
        let file = comparison.pairing.withinProject(label.file)
        return Value(file.isEmpty ? label.library?.name : file + (label.line > 0 ? ":\(label.line)" : ""))
      },
      shown("Before") { unit.describe(mean: $0.before) }, shown("After") { unit.describe(mean: $0.after) },
      shown("Change") {
        unit.describe(mean: $0.amount, signed: true) + ($0.margin > 0 ? " ± " + unit.describe(mean: $0.margin) : "")
      },
      shown("Of the run") { base > 0 ? ($0.amount / base).signedPercentage : "" },
    ]
    var table = Table(rowCount: 0, columns: columns)
    table.rows = Array(rows.prefix(Self.mostCauses))
    return table
  }

  private func fold(_ title: String, to output: inout Output, _ body: (inout Output) throws(Failure) -> Void)
    throws(Failure)
  {
    try output.line("\n<details><summary>\(title)</summary>")
    try body(&output)
    try output.line("\n</details>")
  }
}

extension Report.Part {
  /// Whether it has no rows that a reader would want: none has a verdict, and none were asked for.
  var isQuiet: Bool {
    guard let comparison = result.comparison, result.standing <= .unsure else { return false }
    let hasVerdicts = ([comparison.whole] + comparison.changes).contains {
      $0.verdict == .regressed || $0.verdict == .improved
    }
    return !hasVerdicts && !result.layout.hasLimits && result.layout.view != "tree"
  }

  /// What is amiss with its runs or its budgets.
  var warnings: [String] { result.comparison.map { DiffSummary($0, of: result).warnings } ?? [] }

  /// What a reader must hear even then.
  fileprivate var notes: [String] {
    guard let comparison = result.comparison else { return [] }
    return DiffSummary(comparison, of: result).cautions.filter { !comparison.unmatchedBudgetNotes.contains($0) }
      + (comparison.profile.countsInstructions ? [Header.instructionsNote] : [])
  }
}

extension Change {
  fileprivate var relativeText: String {
    guard before > 0 else { return "has no weight" }
    return (amount / before).signedPercentage + (margin > 0 ? " ± " + (margin / before).percentage : "")
  }
}
