import SharkModel

/// The bytes that were live at each moment of one run. A process that ends gives all its blocks back.
package struct HeapHistory {
  /// Of a stretch of time: the most that was live in it and when, what was live at its end, and what was allocated in it.
  package typealias Level = (peak: Int64, peakTime: Nanoseconds, end: Int64, allocated: Int64)

  /// The changes in time order: a size, which is negative for a release.
  private var changes: [(time: Int64, bytes: Int64)] = []

  /// `rows` are blocks of `series`, all of one run.
  package init(_ rows: [Int32], of series: Series, in session: Session) {
    let events = series.events
    let end = series.blockEnds(in: session)
    guard !events.times.isEmpty, let bytes = series.weights(in: .bytes) else { return }
    changes.reserveCapacity(2 * rows.count)
    // The sort is stable, so at one time the releases come first.
    for row in rows.lazy.map(Int.init) where end(row) < Nanoseconds.never.count {
      changes.append((end(row), -bytes[row]))
    }
    for row in rows.lazy.map(Int.init) { changes.append((max(0, events.times[row]), bytes[row])) }
    changes.sort(byKey: { UInt64($0.time) })
  }

  /// The stretches must follow one another.
  package func levels(in stretches: [Range<Nanoseconds>]) -> [Level] {
    var (next, live) = (0, Int64(0))
    return stretches.map { stretch in
      while next < changes.count && changes[next].time < stretch.lowerBound.count {
        (live, next) = (live + changes[next].bytes, next + 1)
      }
      var level = (
        peak: live, peakTime: max(.zero, stretch.lowerBound - Nanoseconds(1)), end: live, allocated: Int64(0)
      )
      while next < changes.count && changes[next].time < stretch.upperBound.count {
        (live, level.allocated) = (live + changes[next].bytes, level.allocated + max(0, changes[next].bytes))
        if live > level.peak { (level.peak, level.peakTime) = (live, Nanoseconds(changes[next].time)) }
        next += 1
      }
      level.end = live
      return level
    }
  }
}

extension Series {
  /// When each block stopped taking memory: at its release, or at the end of its process.
  func blockEnds(in session: Session) -> (Int) -> Int64 {
    { [events, threads = session.threads, processes = session.processes] row in
      let start = events.time(at: row)?.count ?? 0
      // A process is still freeing and allocating for a moment after it has said that it exits.
      return events.duration(at: row).map { start + max(1, $0.count) }
        ?? max(start + 1, (processes[threads[events.threads[row]].process].end ?? .never).count)
    }
  }
}
