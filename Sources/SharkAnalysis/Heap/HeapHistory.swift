import SharkModel

/// The bytes that are live in one heap, summed up over some stretches of time. It is told the changes in time order.
package struct HeapHistory {
  /// Of a stretch of time: the most that was live in it and when, what was live at its end, and what was allocated in it.
  package typealias Level = (peak: Int64, peakTime: Nanoseconds, end: Int64, allocated: Int64)

  private let stretches: [Range<Nanoseconds>]
  /// Of the stretches that have begun.
  private var begun: [Level] = []
  private var live: Int64 = 0
  private var releases = ReleaseQueue()

  /// What `add` needs of each block.
  package static let columns = ColumnChoice.extents + ColumnChoice(weights: [.bytes])

  /// The stretches must follow one another.
  package init(over stretches: [Range<Nanoseconds>]) { self.stretches = stretches }

  /// Blocks come in the order of their starts. At one time, the releases come first.
  package mutating func add(bytes: Int64, from start: Int64, until end: Int64) {
    release(upTo: start)
    change(at: start, by: bytes)
    if end < Nanoseconds.never.count { releases.push(time: end, bytes: bytes) }
  }

  /// One for each stretch.
  package var levels: [Level] {
    var ended = self
    ended.release(upTo: .max)
    ended.begin(upTo: .max)
    return ended.begun
  }

  private mutating func release(upTo time: Int64) {
    while let due = releases.pop(upTo: time) { change(at: due.time, by: -due.bytes) }
  }

  private mutating func change(at time: Int64, by bytes: Int64) {
    begin(upTo: time)
    live += bytes
    guard let last = begun.indices.last, time < stretches[last].upperBound.count else { return }
    begun[last].end = live
    begun[last].allocated += max(0, bytes)
    guard live > begun[last].peak else { return }
    begun[last].peak = live
    begun[last].peakTime = Nanoseconds(time)
  }

  private mutating func begin(upTo time: Int64) {
    while begun.count < stretches.count, case let start = stretches[begun.count].lowerBound, start.count <= time {
      begun.append((peak: live, peakTime: max(.zero, start - Nanoseconds(1)), end: live, allocated: 0))
    }
  }
}

/// A binary heap of the releases that are still to come, the earliest on top.
private struct ReleaseQueue {
  private var entries: [(time: Int64, bytes: Int64)] = []

  mutating func push(time: Int64, bytes: Int64) {
    var place = entries.count
    entries.append((time, bytes))
    while place > 0, case let parent = (place - 1) / 2, entries[parent].time > time {
      entries.swapAt(parent, place)
      place = parent
    }
  }

  mutating func pop(upTo time: Int64) -> (time: Int64, bytes: Int64)? {
    guard let first = entries.first, first.time <= time, let last = entries.popLast() else { return nil }
    var place = 0
    while case var child = 2 * place + 1, child < entries.count {
      if child + 1 < entries.count && entries[child + 1].time < entries[child].time { child += 1 }
      guard entries[child].time < last.time else { break }
      entries[place] = entries[child]
      place = child
    }
    if place < entries.count { entries[place] = last }
    return first
  }
}

extension Series {
  /// When each block in memory stopped taking any: at its release, or at the end of its process.
  package func blockEnds(in session: Session) -> [Int64] {
    (0..<events.count).map { row in
      let start = events.time(at: row)?.count ?? 0
      if let lifetime = events.duration(at: row) { return start + max(1, lifetime.count) }
      // A process is still freeing and allocating for a moment after it has said that it exits.
      return max(start + 1, (session.processes[session.threads[events.threads[row]].process].end ?? .never).count)
    }
  }

  /// Reads the allocations of `blocks` in time order, into a history for each run and each value of `key`.
  package func histories(
    of blocks: [EventBlock], by key: EventKey?, over stretches: [Range<Nanoseconds>], in session: Session
  ) throws(Failure) -> [(run: RunID, value: Int64, history: HeapHistory)] {
    var found: [(run: RunID, value: Int64, history: HeapHistory)] = []
    var (valueNumbers, places) = (IndexMap(), IndexMap())
    let runOfThread = session.runOfThread
    let order = TimeOrder([blocks], columns: HeapHistory.columns + (key?.columns ?? .none), runOfThread: runOfThread)
    while let page = try order.next() {
      let parts = page.parts.map { holding($0.table) }
      let times = parts.map(\.events.times)
      let threads = parts.map(\.events.threads)
      let ends = parts.map { $0.blockEnds(in: session) }
      let bytes = parts.map { $0.weights(in: .bytes) ?? [] }
      let values = parts.map { key?.values($0, session) ?? [] }
      for (part, row) in page.rows.lazy.map({ (Int($0.part), Int($0.row)) }) where !times[part].isEmpty {
        let run = RunID(runOfThread[threads[part][row].index])
        let value = key == nil ? 0 : values[part][row]
        let place = Int(places.number(IndexMap.key(run.rawValue, valueNumbers.number(UInt64(bitPattern: value)))))
        if place == found.count { found.append((run, value, HeapHistory(over: stretches))) }
        found[place].history.add(bytes: bytes[part][row], from: max(0, times[part][row]), until: ends[part][row])
      }
    }
    return found
  }
}
