/// The nominal distance between two samples: a time for a timer, and a number of occurrences for most events.
package struct Period: Hashable, Sendable, CustomStringConvertible {
  package var amount: Int64
  package var unit: WeightUnit

  package init(_ amount: Int64, _ unit: WeightUnit) {
    self.amount = amount
    self.unit = unit
  }

  /// Every occurrence is a sample, so the counts are exact.
  package static let everyEvent = Period(1, .count)

  /// Nil for a period that is not a time.
  package var time: Nanoseconds? { unit == .nanoseconds ? Nanoseconds(amount) : nil }

  package var description: String { unit.describe(amount) }
}
