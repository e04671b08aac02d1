import SharkModel
import SharkSystem

/// Makes one stream of all the sources' events, in time order.
struct Merger {
  private(set) var sources: [any EventSource] = []

  mutating func add(_ source: any EventSource) { sources.append(source) }

  var descriptors: [FileDescriptor] { sources.flatMap(\.descriptors) }
  var nextDeadline: Nanoseconds { sources.map(\.nextDeadline).min() ?? .never }

  /// Returns the time up to which every source has all its events.
  func receive() -> Nanoseconds { sources.map { $0.receive() }.min() ?? .never }

  func deliver(upTo end: Nanoseconds) throws(Failure) {
    // The source with the earliest event goes on until another's turn comes.
    while let (first, limit) = nextTurn(), limit < end {
      try first.deliver(upTo: limit)
    }
    // At most one source still has events before `end`. All then learn that time has passed.
    if let (first, _) = nextTurn() { try first.deliver(upTo: end) }
    for source in sources { try source.deliver(upTo: end) }
  }

  private func nextTurn() -> (source: any EventSource, limit: Nanoseconds)? {
    var first: (any EventSource)?
    var earliest = Nanoseconds.never
    var second = Nanoseconds.never
    for source in sources {
      let time = source.nextTime
      second = min(second, max(earliest, time))
      guard time < earliest else { continue }
      first = source
      earliest = time
    }
    return first.map { ($0, second) }
  }
}
