package enum Verdict: String, Sendable {
  case regressed, improved, unchanged, unsure
}

/// How one quantity differs between two sides, as means per run.
package struct Change: Sendable {
  package let before: Double
  package let after: Double
  /// Half the width of the 95% interval around `amount`.
  package let margin: Double
  /// The size that a change must pass to matter.
  package let threshold: Double

  package var amount: Double { after - before }

  package var verdict: Verdict {
    if abs(amount) > margin && abs(amount) > threshold { return amount > 0 ? .regressed : .improved }
    return abs(amount) + margin <= threshold || max(before, after) == 0
      || (max(before, after) <= threshold && margin <= threshold)
      ? .unchanged : .unsure
  }
}

/// Puts an interval on a difference, wide enough for the number of differences that are tested together.
package struct Judge {
  private let alpha: Double
  private var criticalValues: [Int: Double] = [:]

  /// By Bonferroni's rule, all the intervals of `tests` quantities hold together 95% of the time, even where they are
  /// looked at `looks` times as runs are added.
  package init(tests: Int, looks: Int = 1) { alpha = 0.05 / Double(max(1, tests) * looks) }

  /// `quantum` is the weight of one sample; zero for a quantity that is measured and not sampled.
  package mutating func compare(_ before: Moments, _ after: Moments, quantum: Double, threshold: Double) -> Change {
    // With one run, all that is known is the sampling noise, which is at most that of a Poisson count.
    func noise(_ side: Moments) -> Double { quantum * max(side.mean, quantum) }
    // Runs that all got the same count could still each be off by part of a sample.
    func variance(_ side: Moments, beside other: Moments) -> Double {
      side.variance.map { max($0, quantum * quantum / 4) } ?? max(other.variance ?? 0, noise(side))
    }
    let parts = [
      variance(before, beside: after) / Double(before.count), variance(after, beside: before) / Double(after.count),
    ]
    let sum = parts[0] + parts[1]
    var degrees = before.count + after.count == 2 ? Double.infinity : Double(max(before.count, after.count) - 1)
    if before.count > 1 && after.count > 1 && sum > 0 {
      // Welch and Satterthwaite's approximation.
      degrees =
        sum * sum / (parts[0] * parts[0] / Double(before.count - 1) + parts[1] * parts[1] / Double(after.count - 1))
    }
    return Change(
      before: before.mean, after: after.mean, margin: critical(degrees: degrees) * sum.squareRoot(),
      threshold: threshold)
  }

  private mutating func critical(degrees: Double) -> Double {
    // Rounding down to a tenth errs on the safe side, and lets thousands of functions share a few values.
    let key = Int(min(degrees, 1e5) * 10)
    if let known = criticalValues[key] { return known }
    let value = StudentT.critical(alpha: alpha, degrees: Double(key) / 10)
    criticalValues[key] = value
    return value
  }
}
