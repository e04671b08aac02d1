import SharkModel

/// Stretches of time, in order and apart from each other.
package struct Stretches: Sendable {
  package private(set) var ranges: [Range<Nanoseconds>] = []

  init(_ unordered: [Range<Nanoseconds>]) {
    for range in unordered.sorted(by: { $0.lowerBound < $1.lowerBound }) where !range.isEmpty {
      if let last = ranges.last, range.lowerBound <= last.upperBound {
        ranges[ranges.count - 1] = last.lowerBound..<max(last.upperBound, range.upperBound)
      } else {
        ranges.append(range)
      }
    }
  }

  func contains(_ time: Nanoseconds) -> Bool {
    ranges.last(atOrBefore: time, by: \.lowerBound)?.contains(time) == true
  }

  /// The parts of `range` that are in them.
  package func parts(of range: Range<Nanoseconds>) -> [Range<Nanoseconds>] {
    let first = ranges.partitionPoint { $0.upperBound > range.lowerBound }
    return ranges[first...].prefix { $0.lowerBound < range.upperBound }.map { $0.clamped(to: range) }
  }
}

extension Range<Nanoseconds> {
  package var length: Nanoseconds { upperBound - lowerBound }
}

extension EventTable {
  /// Empty for a point in time; nil where the event has no time.
  package func extent(at row: Int) -> Range<Nanoseconds>? {
    time(at: row).map { $0..<$0 + (duration(at: row) ?? .zero) }
  }
}
