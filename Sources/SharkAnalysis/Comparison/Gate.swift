import SharkModel

/// What a comparison comes to.
extension Comparison {
  /// The changes of the functions, by the chosen measure.
  package var changes: [Change] { options.measure == .total ? totalChanges : selfChanges }

  private var gated: [Change] { [whole] + (options.gatesWallTime ? [wallTime].compactMap { $0 } : []) + changes }

  package var isUnsure: Bool { gated.contains { $0.verdict == .unsure } }

  /// Why the gate fails; empty where it passes.
  package var failures: [String] {
    var reasons: [String] = []
    if whole.verdict == .regressed { reasons.append("the whole run regressed") }
    if options.gatesWallTime && wallTime?.verdict == .regressed { reasons.append("the wall time regressed") }
    // Total weights overlap, so only self weights can be added up. Shares always add up to nothing, so among them only
    // a function that has vanished makes up for another's growth.
    let net = selfChanges.filter {
      $0.verdict == .regressed || ($0.verdict == .improved && (!options.normalizes || $0.after == 0))
    }.reduce(0) { $0 + $1.amount }
    if net > whole.threshold { reasons.append("the functions that changed add up to more than the threshold") }
    let regressed = changes.count { $0.verdict == .regressed }
    if options.isStrict && regressed > 0 { reasons.append("\(regressed.counting("function")) regressed (--strict)") }
    if options.failsWhenUnsure && isUnsure { reasons.append("the data is too weak to tell (--fail-unsure)") }
    return reasons
  }

  /// The smallest change that would have got a verdict in any function: the widest margin, or else the threshold.
  package var detectableChange: Double { max(whole.threshold, ([whole] + changes).map(\.margin).max() ?? 0) }

  /// An estimate of the runs a side that would bring every margin down to the threshold; nil for a threshold of zero.
  package var runsNeeded: Int? {
    guard whole.threshold > 0 else { return nil }
    let wall = wallTime.flatMap { options.gatesWallTime && $0.threshold > 0 ? $0.margin / $0.threshold : nil }
    let ratio = max(detectableChange / whole.threshold, wall ?? 0)
    return Int(min(1e6, (Double(min(pairing.beforeRuns.count, pairing.afterRuns.count)) * ratio * ratio).rounded(.up)))
  }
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
