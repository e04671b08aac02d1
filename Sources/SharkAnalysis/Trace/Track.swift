import SharkModel

/// One thread's events of one series in time order, to find those of any stretch quickly.
package struct Track: Sendable {
  package private(set) var events: [Profile.Event] = []
  package private(set) var starts: [Int64] = []
  package private(set) var ends: [Int64] = []
  /// The latest end so far, and the sum of the lengths before each event.
  private var reaches: [Int64] = []
  private var lengths: [Int64] = [0]

  fileprivate init(capacity: Int) {
    events.reserveCapacity(capacity)
    starts.reserveCapacity(capacity)
    ends.reserveCapacity(capacity)
    reaches.reserveCapacity(capacity)
    lengths.reserveCapacity(capacity + 1)
  }

  fileprivate mutating func append(_ event: Profile.Event, _ times: Range<Nanoseconds>) {
    events.append(event)
    starts.append(times.lowerBound.count)
    ends.append(times.upperBound.count)
    reaches.append(max(reaches.last ?? 0, times.upperBound.count))
    lengths.append(lengths[lengths.count - 1] &+ times.length.count)
  }

  /// The events from the first that reaches `from` to the last that starts before `to`.
  package func indices(from: Int64, to: Int64) -> Range<Int> {
    let first = reaches.partitionPoint { $0 >= from }
    return first..<max(first, starts.partitionPoint { $0 >= to })
  }

  package func length(of indices: Range<Int>) -> Int64 { lengths[indices.upperBound] &- lengths[indices.lowerBound] }

  /// The event at a time, or else the nearest within `slack`.
  package func index(near time: Int64, slack: Int64) -> Int? {
    func distance(_ index: Int) -> Int64 { max(0, starts[index] - time, time - ends[index]) }
    return indices(from: time - slack, to: time + slack + 1).reversed().min { distance($0) < distance($1) }.flatMap {
      distance($0) <= slack ? $0 : nil
    }
  }
}

extension Profile {
  /// A file may claim any period, and a track adds them up.
  private static let longestPeriod = Nanoseconds(1 << 40)

  /// By thread. A timer's sample stands for the period before it, and an allocation for an instant.
  package var tracks: [Track] {
    let table = series.events
    let isInstant = series.goesByStart
    let period = min(max(.zero, series.timerPeriod ?? .zero), Self.longestPeriod)
    var byThread = session.threads.map { _ in [Event]() }
    for event in events where table.time(at: Int(event.row)) != nil {
      byThread[table.threads[Int(event.row)].index].append(event)
    }
    return byThread.map { own in
      var (own, track) = (own, Track(capacity: own.count))
      if zip(own, own.dropFirst()).contains(where: { table.times[Int($0.row)] > table.times[Int($1.row)] }) {
        own.sort(byKey: { UInt64(table.times[Int($0.row)]) })
      }
      for event in own {
        let time = min(Nanoseconds(table.times[Int(event.row)]), .never)
        track.append(
          event,
          max(.zero, time - period)..<time
            + (isInstant ? .zero : min(table.duration(at: Int(event.row)) ?? .zero, .never)))
      }
      return track
    }
  }
}
