/// The count, the sum and the extremes of some durations.
package struct Extremes: Sendable {
  package private(set) var count: Int64 = 0
  package private(set) var sum: Int64 = 0
  package private(set) var minimum: Int64?
  package private(set) var maximum: Int64?

  package init() {}

  package mutating func add(_ value: Int64, times: Int64 = 1) {
    count += times
    sum &+= value &* times
    minimum = min(minimum ?? value, value)
    maximum = max(maximum ?? value, value)
  }

  package var mean: Int64? { count == 0 ? nil : sum / count }
}

/// The spread of some durations, each with how often it came. Its percentiles are exact.
package struct Distribution: Sendable {
  package private(set) var extremes = Extremes()
  private let counts: [(value: Int64, count: Int64)]

  package init(_ counts: [(value: Int64, count: Int64)]) {
    self.counts = counts.sorted { $0.value < $1.value }
    for (value, count) in counts { extremes.add(value, times: count) }
  }

  /// By nearest rank: the smallest value that at least `percent` of them do not exceed.
  package func percentile(_ percent: Int) -> Int64? {
    var rank = (extremes.count * Int64(percent) + 99) / 100
    return counts.first {
      rank -= $0.count
      return rank <= 0
    }?.value
  }
}
