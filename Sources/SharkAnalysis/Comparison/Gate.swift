import SharkModel

/// What a comparison comes to.
extension Comparison {
  /// The changes of the functions, by the chosen measure.
  package var changes: [Change] { options.measure == .total ? totalChanges : selfChanges }

  /// The quantities that could hide a regression, each with its name, and the widest interval first.
  package var blindSpots: [(name: String, change: Change)] {
    let limits = budgets.compactMap { outcome in
      outcome.growth.map { (name: "the budget of " + outcome.budget.function.text, change: $0) }
    }
    if options.gatesOnlyBudgets { return limits.filter(\.change.mayHideRegression) }
    var gated = [(name: "the whole run", change: whole)]
    if options.gatesWallTime, let wallTime { gated.append(("the wall time", wallTime)) }
    gated += limits
    let functions = zip(labels.all, changes).filter { $1.mayHideRegression }.sorted { $0.1.margin > $1.1.margin }
    return gated.filter(\.change.mayHideRegression) + functions.map { ($0.title, $1) }
  }

  package var isUnsure: Bool { !blindSpots.isEmpty }

  /// What has been shown to have regressed.
  package var regressions: [String] {
    let overruns = budgets.filter(\.isExceeded).map { "\($0.budget.function.text) is over its budget" }
    if options.gatesOnlyBudgets { return overruns }
    var reasons: [String] = []
    if whole.verdict == .regressed { reasons.append("the whole run regressed") }
    if options.gatesWallTime && wallTime?.verdict == .regressed { reasons.append("the wall time regressed") }
    // Where the whole run certainly did not grow by that much, the time only moved, out of functions too small to tell.
    if net.verdict == .regressed && (options.normalizes || whole.mayExceedThreshold) {
      reasons.append("the functions that changed add up to more than the threshold")
    }
    let regressed = changes.count { $0.verdict == .regressed }
    if options.isStrict && regressed > 0 { reasons.append("\(regressed.counting("function")) regressed (--strict)") }
    return reasons + overruns
  }

  /// Why the gate fails; empty where it passes.
  package var failures: [String] {
    let reasons = regressions
    guard reasons.isEmpty && options.failsWhenUnsure && isUnsure else { return reasons }
    return ["the data is too weak to tell (--fail-unsure)"]
  }

  /// The largest change of the compared weight that could have gone without a verdict.
  package var detectableChange: Double {
    max(whole.threshold, ([whole] + changes).filter { $0.verdict == .unsure }.map(\.margin).max() ?? 0)
  }

  /// An estimate of the runs a side that would rule out a regression, if there is none; nil for a threshold of zero.
  package var runsNeeded: Int? {
    let runs = min(pairing.beforeRuns.count, pairing.afterRuns.count)
    let open = blindSpots.map(\.change)
    guard whole.threshold > 0, open.allSatisfy({ $0.threshold > 0 }) else { return nil }
    guard let ratio = open.map({ Self.roomForChance * $0.reach / $0.threshold }).max() else { return runs }
    return max(runs + 1, Int(min(1e6, (Double(runs) * ratio * ratio).rounded(.up))))
  }

  /// The measured change is never quite zero. This leaves room for it four times in five: (1.64 + 0.84) / 1.64.
  private static var roomForChance: Double { 1.5 }
}

extension Run {
  /// What is missing from a run would look like an improvement, so a run with a gap never passes a gate.
  package func checkFitForGate(withSignposts: Bool) throws(Failure) {
    if hasCrashed { throw Failure("cannot gate on a run of \(subject), which crashed.", "Record it again.") }
    let gaps = ledger.gaps(withSignposts: withSignposts)
    guard !gaps.isEmpty else { return }
    let counts = gaps.map { "\($0.name): \(ledger[$0].grouped)" }.joined(separator: "; ")
    // Release 1.0.0 kept the causes among the warnings.
    let causes = ledger.causes.isEmpty ? warnings : gaps.flatMap { ledger.causes[$0]?.sorted() ?? [] }
    if gaps.contains(.missingRegions) {
      throw Failure("cannot gate on a run of \(subject), which started no region.", advice: causes)
    }
    var remedy = "Record it again."
    if gaps.contains(.lostSamples) || gaps.contains(.throttles) {
      remedy = "Record it again, on a quieter machine or with a longer --interval."
    } else if gaps.contains(.lateProbes) {
      remedy =
        "Probes reach a new thread late. Launch a dynamically linked build, or attach once its threads have started."
    }
    throw Failure(
      "cannot gate on a run of \(subject), which is not whole (\(counts)).", advice: causes.prefix(3) + [remedy])
  }
}
