/// The two means of a quantity, and how far their difference may be off.
struct Estimate {
  let before: Double
  let after: Double
  /// The standard error of the difference, and its degrees of freedom.
  let error: Double
  let degrees: Double
  let isAdjusted: Bool

  func margin(alpha: Double) -> Double { error == 0 ? 0 : StudentT.critical(alpha: alpha, degrees: degrees) * error }
  func isSignificant(alpha: Double) -> Bool { abs(after - before) > margin(alpha: alpha) }
}

/// A quantity in one run. The control is the weight of other code in that run, which shows the machine's speed.
struct Reading {
  var value: Double
  var control = 0.0
}

/// A quantity over all the runs of both sides.
struct Tally {
  private(set) var before = Moments()
  private(set) var after = Moments()
  /// Within each round, where runs are pairs.
  private var differences = Moments()

  /// The control is used where it takes away at least a fifth of the error, which chance alone rarely does.
  private static let usefulErrorRatio = 0.8

  var size: Double { max(before.mean, after.mean) }

  /// Two readings together are a pair.
  mutating func add(before old: Reading?, after new: Reading?) {
    if let old { before.add(old.value, control: old.control) }
    if let new { after.add(new.value, control: new.control) }
    if let old, let new { differences.add(new.value - old.value, control: new.control - old.control) }
  }

  /// `quantum` is the weight of one sample; zero for a quantity that is measured and not sampled.
  func estimate(quantum: Double) -> Estimate {
    let plain = estimate(slope: 0, quantum: quantum)
    let spread = sum(\.controlSquares)
    // What one side lacks altogether does not vary with the speed there.
    guard spread > 0, sum(\.products) > 0, min(before.mean, after.mean) > 0 else { return plain }
    let adjusted = estimate(slope: sum(\.products) / spread, quantum: quantum)
    return adjusted.error < Self.usefulErrorRatio * plain.error && adjusted.after > 0 ? adjusted : plain
  }

  private var isPaired: Bool { differences.count > 0 }

  private func sum(_ part: KeyPath<Moments, Double>) -> Double {
    isPaired ? differences[keyPath: part] : before[keyPath: part] + after[keyPath: part]
  }

  /// With a slope, this is an analysis of covariance: the difference at equal values of the control.
  private func estimate(slope: Double, quantum: Double) -> Estimate {
    var (variance, degrees) =
      isPaired ? pairedVariance(slope: slope, quantum: quantum) : welchVariance(slope: slope, quantum: quantum)
    let shift = after.controlMean - before.controlMean
    if slope != 0 {
      // Fitting the slope costs a degree of freedom, and its error counts in proportion to the control's difference.
      let freedom = Double(isPaired ? differences.count - 1 : before.count + after.count - 2)
      let weight = isPaired ? 1 / Double(differences.count) : 1 / Double(before.count) + 1 / Double(after.count)
      variance *= freedom / (freedom - 1) * (1 + shift * shift / sum(\.controlSquares) / weight)
      degrees *= (freedom - 1) / freedom
    }
    return Estimate(
      before: before.mean, after: after.mean - slope * shift, error: variance.squareRoot(), degrees: degrees,
      isAdjusted: slope != 0)
  }

  /// Runs that all got the same count could still each be off by part of a sample.
  private static func leastVariance(quantum: Double) -> Double { quantum * quantum / 4 }

  private func pairedVariance(slope: Double, quantum: Double) -> (variance: Double, degrees: Double) {
    let variance = max(differences.variance(slope: slope) ?? 0, 2 * Self.leastVariance(quantum: quantum))
    return (variance / Double(differences.count), Double(differences.count - 1))
  }

  private func welchVariance(slope: Double, quantum: Double) -> (variance: Double, degrees: Double) {
    func varianceOfMean(_ side: Moments, beside other: Moments) -> Double {
      if let own = side.variance(slope: slope) {
        return max(own, Self.leastVariance(quantum: quantum)) / Double(side.count)
      }
      // With one run, all that is known is the sampling noise, which is at most that of a Poisson count.
      return max(other.variance(slope: slope) ?? 0, quantum * max(side.mean, quantum))
    }
    let old = varianceOfMean(before, beside: after)
    let new = varianceOfMean(after, beside: before)
    let sum = old + new
    guard before.count > 1, after.count > 1, sum > 0 else {
      return (sum, before.count + after.count == 2 ? .infinity : Double(max(before.count, after.count) - 1))
    }
    // Welch and Satterthwaite's approximation.
    return (sum, sum * sum / (old * old / Double(before.count - 1) + new * new / Double(after.count - 1)))
  }
}
