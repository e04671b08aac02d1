import Glibc
import Synchronization

/// The means, and the sums of squares and products, of a quantity and of a control that varies with it.
struct Moments: Sendable {
  private(set) var count = 0
  private(set) var mean = 0.0
  private(set) var controlMean = 0.0
  private(set) var squares = 0.0
  private(set) var controlSquares = 0.0
  private(set) var products = 0.0

  /// Welford's update, which stays exact where the values are large and close together.
  mutating func add(_ value: Double, control: Double) {
    count += 1
    let distance = value - mean
    let controlDistance = control - controlMean
    mean += distance / Double(count)
    controlMean += controlDistance / Double(count)
    squares += distance * (value - mean)
    controlSquares += controlDistance * (control - controlMean)
    products += distance * (control - controlMean)
  }

  /// The variance of the quantity, less `slope` times the control. Nil with fewer than two runs.
  func variance(slope: Double) -> Double? {
    guard count > 1 else { return nil }
    return max(0, squares - 2 * slope * products + slope * slope * controlSquares) / Double(count - 1)
  }
}

package enum StudentT {
  private static let known = Mutex<[[Double]: Double]>([:])
  private static let mostDegrees = 1e5

  /// The value that |t| exceeds with probability `alpha`.
  package static func critical(alpha: Double, degrees: Double) -> Double {
    // Rounding down to a tenth errs on the safe side, and lets thousands of functions share a few values.
    let rounded = (min(degrees, mostDegrees) * 10 + 1e-9).rounded(.down) / 10
    return known.withLock { known in
      let value = known[[alpha, rounded]] ?? search(alpha: alpha, degrees: rounded)
      known[[alpha, rounded]] = value
      return value
    }
  }

  private static func search(alpha: Double, degrees: Double) -> Double {
    var low = 0.0
    var high = 1e9
    for _ in 0..<64 {
      let middle = (low + high) / 2
      let tail =
        degrees > 1e4
        ? erfc(middle / 2.0.squareRoot()) : incompleteBeta(degrees / (degrees + middle * middle), degrees / 2, 0.5)
      if tail > alpha { low = middle } else { high = middle }
    }
    return high
  }

  /// The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22), summed from the far end.
  private static func incompleteBeta(_ x: Double, _ a: Double, _ b: Double) -> Double {
    if x <= 0 { return 0 }
    if x > (a + 1) / (a + b + 2) { return 1 - incompleteBeta(1 - x, b, a) }
    // A reversed range is about ten times as slow in a debug build, where the tests run this very often.
    var (fraction, index) = (1.0, 200)
    while index > 0 {
      let m = Double(index / 2)
      let term =
        index % 2 == 0
        ? m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        : -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
      fraction = 1 + term / fraction
      index -= 1
    }
    var sign: Int32 = 0
    let logBeta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign)
    return exp(a * log(x) + b * log(1 - x) - logBeta) / (a * fraction)
  }
}
