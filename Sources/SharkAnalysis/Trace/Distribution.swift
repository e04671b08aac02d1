/// The spread of some durations.
package struct Distribution: Sendable {
  private var values: [Int64]
  package let sum: Int64

  package init(_ values: [Int64]) {
    (self.values, sum) = (values, values.reduce(0, &+))
    if values.count > 1000 { self.values.sort(byKey: { UInt64(clamping: $0) }) } else { self.values.sort() }
  }

  package var minimum: Int64? { values.first }
  package var maximum: Int64? { values.last }
  package var mean: Int64? { values.isEmpty ? nil : sum / Int64(values.count) }

  /// By nearest rank: the smallest value that at least `percent` of them do not exceed.
  package func percentile(_ percent: Int) -> Int64? {
    values.isEmpty ? nil : values[max(0, (values.count * percent + 99) / 100 - 1)]
  }
}
