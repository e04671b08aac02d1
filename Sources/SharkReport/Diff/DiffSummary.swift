import SharkAnalysis
import SharkModel

/// What stands beside the rows of a diff: the whole run, how much the data can tell, and the gate.
struct DiffSummary {
  private let comparison: Comparison
  private let counts: (before: Int, after: Int)

  init(_ comparison: Comparison) {
    self.comparison = comparison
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

  var cautions: [String] {
    var found: [String] = []
    if comparison.hasFewStacks {
      found.append(
        comparison.profile.query.steps.isEmpty
          ? "Not every event has a stack, so the rows are the events' own names."
          : "Not every event has a stack, and which do differs from run to run, so the rows and the mining steps mislead. Leave the steps out."
      )
    }
    if counts == (1, 1) && comparison.profile.quantum == 0 {
      found.append("These are exact counts. One run a side does not show how much they vary between runs.")
    } else if counts == (1, 1) {
      found.append(
        "With one run a side, the intervals cover sampling noise only, not the variation between runs. For that, compare several runs a side: folders of sessions, or 'shark bench' with --runs."
      )
    }
    if let models = comparison.pairing.differingCPUs {
      found.append("The runs come from different CPU models: \(models.joined(separator: " and ")).")
    }
    if Set(comparison.pairing.session.runs.map(\.excludesKernel)).count > 1 {
      found.append("Only some runs sampled the kernel. Add --remove-kernel to compare like with like.")
    }
    return found
  }

  var lines: [String] {
    func line(_ title: String, _ change: Change, in unit: WeightUnit) -> String {
      let relative = change.before > 0 ? " (\((change.amount / change.before).signedPercentage))" : ""
      return "\(title): \(unit.describe(mean: change.before)) → \(unit.describe(mean: change.after)), "
        + "\(unit.describe(mean: change.amount, signed: true)) ± \(unit.describe(mean: change.margin))\(relative): \(change.verdict.rawValue)"
    }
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

    let smallest =
      unit.describe(mean: comparison.detectableChange)
      + (part(comparison.detectableChange).map { " (\($0.percentage))" } ?? "")
    let enough =
      comparison.runsNeeded.map {
        $0 <= min(counts.before, counts.after)
          ? "; these runs are enough" : "; about \($0.grouped) runs a side would be enough"
      } ?? ""
    let inWallTime = comparison.wallTime.flatMap { options.gatesWallTime && $0.margin > $0.threshold ? $0.margin : nil }
    let wall = inWallTime.map { "; in wall time, \(WeightUnit.nanoseconds.describe(mean: $0))" } ?? ""
    lines.append(
      "Smallest detectable change: \(smallest)\(wall). The threshold is \(options.threshold.percentage)\(enough).")
    if options.gates {
      lines.append(
        comparison.failures.isEmpty ? "Gate: passed" : "Gate: FAILED: " + comparison.failures.joined(separator: "; "))
    }
    return lines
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
      (
        "gate",
        options.gates
          ? .object([("passed", .boolean(comparison.failures.isEmpty)), ("reasons", Value(comparison.failures))])
          : .null
      ),
    ]
  }
}
