import SharkAnalysis
import SharkModel

/// What came of one benchmark.
package struct BenchmarkResult {
  /// Empty where it is the only one, and was given none.
  package let name: String
  /// What the two sides are called.
  package let sides: (before: String, after: String)
  package let outcome: Result<Comparison, Failure>
  package var layout = ViewOptions()
  package var notices: [String] = []
  /// Where a signal ended it early, how far it got. It may then fail, but never pass.
  package var interruption: String?

  package init(name: String, sides: (before: String, after: String), outcome: Result<Comparison, Failure>) {
    self.name = name
    self.sides = sides
    self.outcome = outcome
  }

  /// From the best to the worst.
  package enum Standing: Comparable { case passed, unsure, interrupted, failed, error }

  package var comparison: Comparison? { try? outcome.get() }
  package var isGated: Bool { comparison?.options.gates == true }

  /// Without a gate, `failed` says only that something regressed.
  package var standing: Standing {
    guard let comparison else { return interruption == nil ? .error : .interrupted }
    if !comparison.regressions.isEmpty { return .failed }
    if interruption != nil { return .interrupted }
    return !comparison.failures.isEmpty ? .failed : comparison.isUnsure ? .unsure : .passed
  }

  /// Why it does not pass.
  package var reasons: [String] {
    switch (standing, outcome) {
    case (.interrupted, _): ["it was interrupted \(interruption ?? "")"]
    case (_, .failure(let failure)): [String(failure.message.trimmingSuffix("."))]
    case (_, .success(let comparison)): comparison.failures
    }
  }

  /// Its name, and the most that can be said in a few words of why it does not pass.
  var headline: String {
    guard standing == .failed, let comparison, !comparison.regressions.isEmpty else {
      return "\(name) (\(standing == .failed ? "unsure" : word))"
    }
    if let budget = comparison.budgets.first(where: \.isExceeded) {
      return "\(name) (\(budget.budget.function.text) is over its budget)"
    }
    let base = comparison.whole.before
    let grown = zip(comparison.labels.all, comparison.changes).filter { $1.verdict == .regressed }
    guard let (label, change) = grown.max(by: { $0.1.amount < $1.1.amount }), base > 0 else {
      return "\(name) (\(reasons[0]))"
    }
    let function = TextLayout.shorten(name: label.title, to: 60)
    return "\(name) (\((change.amount / base).signedPercentage) of the run, in \(function))"
  }

  var word: String {
    switch standing {
    case .passed: isGated ? "passed" : "no regression"
    case .unsure: isGated ? "passed, unsure" : "unsure"
    case .interrupted: "interrupted"
    case .failed: isGated ? "failed" : "regressed"
    case .error: "error"
    }
  }
}

extension [BenchmarkResult] {
  package var standing: BenchmarkResult.Standing { map(\.standing).max() ?? .passed }
  package var isGated: Bool { contains(where: \.isGated) }

  /// Why they do not all pass, in one line.
  package var headline: String {
    guard count > 1 else { return reasons.joined(separator: "; ") }
    let bad = filter { $0.standing > .unsure }
    return "\(bad.count) of \(count) benchmarks: " + bad.map(\.headline).joined(separator: ", ")
  }

  /// Whether one has been shown to fail, whatever came of the others.
  var hasFailure: Bool { contains { $0.standing == .failed } }

  /// Why they do not all pass.
  package var reasons: [String] {
    flatMap { result in result.reasons.map { count == 1 ? $0 : "\(result.name): \($0)" } }
  }
}

extension String {
  fileprivate func trimmingSuffix(_ character: Character) -> Substring { dropLast(last == character ? 1 : 0) }
}
