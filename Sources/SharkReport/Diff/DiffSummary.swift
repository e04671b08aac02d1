import SharkAnalysis
import SharkModel

/// What stands beside the rows of a diff: the whole run, how much the data can tell, and the gate.
struct DiffSummary {
  private let comparison: Comparison
  private let result: BenchmarkResult
  private let counts: (before: Int, after: Int)

  private static let mostPracticalRuns = 200

  init(_ comparison: Comparison, of result: BenchmarkResult) {
    self.comparison = comparison
    self.result = result
    counts = (comparison.pairing.beforeRuns.count, comparison.pairing.afterRuns.count)
  }

  private var unit: WeightUnit { comparison.profile.column.unit }
  private func part(_ amount: Double) -> Double? {
    comparison.whole.before > 0 ? amount / comparison.whole.before : nil
  }

  var runCounts: String {
    counts.before == counts.after
      ? counts.before.counting("run") + " a side" : "\(counts.before) and \(counts.after) runs"
  }

  /// What is amiss with the runs or the budgets.
  var warnings: [String] {
    var found = result.notices + comparison.unmatchedBudgetNotes
    if comparison.hasFewStacks {
      found.append(
        comparison.profile.query.steps.isEmpty
          ? "Not every event has a stack, so the rows are the events' own names."
          : "Not every event has a stack, and which do differs from run to run, so the rows and the mining steps mislead. Leave the steps out."
      )
    }
    if let models = comparison.pairing.differingCPUs {
      found.append("The runs come from different CPU models: \(models.joined(separator: " and ")).")
    }
    if comparison.pairing.hasDifferentSamplers {
      found.append("Some runs used perf events and others ptrace, which alone makes their times differ.")
    } else if Set(comparison.pairing.session.runs.map(\.excludesKernel)).count > 1 {
      found.append("Only some runs sampled the kernel. Add --remove-kernel to compare like with like.")
    }
    return found
  }

  /// The warnings, and what one run a side cannot show.
  var cautions: [String] {
    var found = warnings + [differingLengths].compactMap { $0 }
    if counts == (1, 1) && comparison.isExact {
      found.append("These are exact counts. One run a side does not show how much they vary between runs.")
    } else if counts == (1, 1) {
      found.append(
        "With one run a side, the intervals cover sampling noise only, not the variation between runs. For that, compare several runs a side: folders of sessions, or 'shark bench' with --runs."
      )
    }
    return found
  }

  /// Recordings that Shark or the user ended have as much weight as they were given time.
  private var differingLengths: String? {
    let pairing = comparison.pairing
    let runs = pairing.session.runs
    let options = comparison.options
    guard !options.normalizes, options.per == nil,
      runs.allSatisfy({ !$0.isImported && $0.exitStatus == nil && $0.label.isEmpty && $0.duration != nil })
    else { return nil }
    let lengths = [pairing.beforeRuns, pairing.afterRuns].map { side in
      side.reduce(0) { $0 + Double($1.duration?.count ?? 0) } / Double(side.count)
    }
    guard abs(lengths[1] - lengths[0]) > options.threshold * lengths[0] else { return nil }
    let shown = lengths.map { WeightUnit.nanoseconds.describe(mean: $0) }.joined(separator: " and ")
    return "The recordings lasted \(shown). If one was only stopped later, compare shares with --normalize."
  }

  var lines: [String] {
    var lines = wholeLines + comparison.budgets.map(line)
    if comparison.isAdjusted {
      lines.append(
        "The machine's speed varied. Functions are compared at equal speed, as the unchanged code of each run shows it."
      )
    }
    let isEnough = min(counts.before, counts.after) > 1 && !comparison.options.gatesOnlyBudgets
    let threshold =
      "The threshold is \(comparison.options.threshold.percentage)\(isEnough ? "; these runs are enough" : "")."
    lines.append(blindness?.sentenceCased ?? threshold)
    guard comparison.options.gates else { return lines }
    let word = result.standing == .interrupted ? "not decided" : "FAILED"
    return lines + [
      result.reasons.isEmpty ? "Gate: passed" : "Gate: \(word): " + result.reasons.joined(separator: "; ")
    ]
  }

  /// The whole run, its wall time and its peak memory.
  var wholeLines: [String] {
    let options = comparison.options
    var lines = [
      options.normalizes
        ? "Each run is scaled to the baseline's total, so shares are compared."
        : line(options.per.map { "Each '\($0)'" } ?? "Whole run", comparison.whole, in: unit)
    ]
    if let wall = comparison.wallTime {
      let isLeftOut = options.gates && !options.gatesWallTime
      lines.append(line("Wall time", wall, in: .nanoseconds) + (isLeftOut ? " (not gated)" : ""))
    }
    if let peak = comparison.peakMemory {
      lines.append(
        "Peak memory: \(WeightUnit.bytes.describe(mean: peak.before)) → \(WeightUnit.bytes.describe(mean: peak.after))")
    }
    if comparison.net.verdict == .regressed && comparison.whole.verdict != .regressed {
      let net = comparison.net
      let size = "\(unit.describe(mean: net.amount, signed: true)) ± \(unit.describe(mean: net.margin))"
      lines.append(
        "The functions that changed, together: \(size) (\(part(net.amount)?.signedPercentage ?? "") of the run)")
    }
    return lines
  }

  /// Where a regression could have gone unseen, and how large; nil where there is no such place.
  var blindness: String? {
    let spots = comparison.blindSpots
    guard !spots.isEmpty else { return nil }
    let threshold = comparison.options.threshold
    let shown = spots.prefix(3).map { name, change in
      let isOfOwnSize = change.threshold != comparison.whole.threshold || threshold == 0 && name.hasPrefix("the ")
      let base = isOfOwnSize ? change.before : comparison.whole.before
      return
        "\(base > 0 ? (max(change.margin, change.threshold) / base).percentage : unit.describe(mean: change.margin)) in \(name)"
    }
    let more = spots.count > shown.count ? ", and less in \((spots.count - shown.count).counting("more function"))" : ""
    let needed = comparison.regressions.isEmpty ? comparison.runsNeeded : nil
    let enough = needed.map { "; about \($0.grouped) runs a side would be enough" } ?? ""
    let isTooNoisy =
      needed ?? 0 > Self.mostPracticalRuns && comparison.profile.series.kind == .timeSamples
    return "smallest detectable change: \(shown.joined(separator: ", "))\(more). "
      + "The threshold is \(threshold.percentage)\(enough)."
      + (isTooNoisy && min(counts.before, counts.after) > 1 ? " --config instruction-count has no noise." : "")
  }

  func line(of outcome: Budget.Outcome) -> String {
    let title = "Budget of " + outcome.budget.function.text
    switch (outcome.budget.limit, outcome.growth) {
    case (.growth(let share), let change?): return line("\(title) (+\(share.percentage))", change, in: unit)
    case (.count(let most, let unit), _):
      let counts = [outcome.before, outcome.after].map { WeightUnit.count.describe(mean: $0) }.joined(separator: " → ")
      return "\(title) (\(most.grouped) \(unit.rawValue)): \(counts): \(outcome.isExceeded ? "exceeded" : "kept")"
    case (.growth, nil): return title
    }
  }

  private func line(_ title: String, _ change: Change, in unit: WeightUnit) -> String {
    let relative = change.before > 0 ? " (\((change.amount / change.before).signedPercentage))" : ""
    let margin = change.margin > 0 ? " ± " + unit.describe(mean: change.margin) : ""
    return "\(title): \(unit.describe(mean: change.before)) → \(unit.describe(mean: change.after)), "
      + "\(unit.describe(mean: change.amount, signed: true))\(margin)\(relative): \(change.verdict.rawValue)"
  }

  var details: [(key: String, value: Value)] {
    func value(_ change: Change) -> Value {
      .object([
        ("before", Value(mean: change.before)), ("after", Value(mean: change.after)),
        ("change", Value(mean: change.amount)),
        ("share", change.before > 0 ? .number(change.amount / change.before) : .null),
        ("low", Value(mean: change.amount - change.margin)),
        ("high", Value(mean: change.amount + change.margin)), ("verdict", .text(change.verdict.rawValue)),
      ])
    }
    func budget(_ outcome: Budget.Outcome) -> Value {
      let (limit, unit): (Value, String) =
        switch outcome.budget.limit {
        case .growth(let share): (.number(share), "share")
        case .count(let most, let unit): (.integer(most), unit.rawValue)
        }
      return [
        "function": .text(outcome.budget.function.text), "limit": limit, "unit": .text(unit),
        "before": Value(mean: outcome.before), "after": Value(mean: outcome.after),
        "exceeded": .boolean(outcome.isExceeded),
      ]
    }
    let options = comparison.options
    return [
      ("run_counts", .object([("before", Value(counts.before)), ("after", Value(counts.after))])),
      ("whole_run", value(comparison.whole)),
      ("wall_time", comparison.wallTime.map(value) ?? .null),
      (
        "peak_memory",
        comparison.peakMemory.map { .object([("before", Value(mean: $0.before)), ("after", Value(mean: $0.after))]) }
          ?? .null
      ),
      ("threshold", .number(options.threshold)), ("normalized", .boolean(options.normalizes)),
      ("per", Value(options.per)),
      ("detectable_change", Value(mean: comparison.detectableChange)), ("runs_needed", Value(comparison.runsNeeded)),
      ("paired", .boolean(comparison.isPaired)), ("speed_adjusted", .boolean(comparison.isAdjusted)),
      ("changed_functions", value(comparison.net)), ("budgets", .list(comparison.budgets.map(budget))),
      ("interrupted", .boolean(result.interruption != nil)),
    ]
  }
}

extension Comparison {
  var unmatchedBudgetNotes: [String] {
    budgets.filter { !$0.isMatched }.map {
      "Nothing matches the budget of \($0.budget.function.text): it allocates nothing, or has another name."
    }
  }
}
