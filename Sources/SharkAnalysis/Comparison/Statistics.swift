import Glibc

/// The mean and variance of a quantity over runs.
package struct Moments: Sendable {
  package private(set) var count = 0
  package private(set) var mean = 0.0
  private var squares = 0.0

  package init() {}

  package init(_ values: [Double]) { for value in values { add(value) } }

  /// Welford's update, which stays exact where the values are large and close together.
  package mutating func add(_ value: Double) {
    count += 1
    let distance = value - mean
    mean += distance / Double(count)
    squares += distance * (value - mean)
  }

  /// Nil with fewer than two runs.
  package var variance: Double? { count > 1 ? squares / Double(count - 1) : nil }
}

package enum StudentT {
  /// The value that |t| exceeds with probability `alpha`.
  package static func critical(alpha: Double, degrees: Double) -> Double {
    var (low, high) = (0.0, 1e9)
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
