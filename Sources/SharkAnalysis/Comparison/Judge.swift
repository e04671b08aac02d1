package enum Verdict: String, Sendable {
  case regressed, improved, unchanged, unsure
}

/// How one quantity differs between two sides, as means per run.
package struct Change: Sendable {
  package let before: Double
  package let after: Double
  /// Half the width of the 95% interval around `amount`.
  package let margin: Double
  /// With 95% confidence, the true change is no more than this above `amount`; likewise below.
  package let reach: Double
  /// The size that a change must pass to matter.
  package let threshold: Double
  /// Whether `after` is what it would have been at the baseline's machine speed.
  package let isAdjusted: Bool

  package var amount: Double { after - before }
  /// Whether its interval excludes zero.
  package var isSignificant: Bool { abs(amount) > margin }
  /// Whether the data leaves room for growth above the threshold.
  var mayExceedThreshold: Bool { amount + reach > threshold }
  /// Whether a regression is neither shown nor ruled out.
  package var mayHideRegression: Bool { verdict == .unsure && mayExceedThreshold }

  package var verdict: Verdict {
    if isSignificant && abs(amount) > threshold { return amount > 0 ? .regressed : .improved }
    let isTooSmallToMatter = max(before, after) == 0 || max(before, after, reach) <= threshold
    return abs(amount) + reach <= threshold || isTooSmallToMatter ? .unchanged : .unsure
  }
}

/// Puts an interval on a difference, wide enough for the number of differences that are tested together.
struct Judge {
  private let alpha: Double
  private let reachAlpha: Double

  private static let errorRate = 0.05

  /// By Bonferroni's rule, all the intervals of `tests` quantities hold together 95% of the time, even where they are
  /// looked at `looks` times as runs are added. Ruling out a change needs no such allowance for the other tests: to
  /// miss a regression, the one test that has it must be wrong (Berger's intersection-union test).
  init(tests: Int, looks: Int) {
    alpha = Self.errorRate / Double(max(1, tests) * looks)
    reachAlpha = 2 * Self.errorRate / Double(looks)
  }

  func change(_ estimate: Estimate, threshold: Double) -> Change {
    Change(
      before: estimate.before, after: estimate.after, margin: estimate.margin(alpha: alpha),
      reach: estimate.margin(alpha: reachAlpha), threshold: threshold, isAdjusted: estimate.isAdjusted)
  }

  func isSignificant(_ estimate: Estimate) -> Bool { estimate.isSignificant(alpha: alpha) }
}
