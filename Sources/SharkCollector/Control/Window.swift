import SharkModel
import Synchronization

/// A sink that keeps the last stretch of a recording in memory, as a few segments of which the oldest is dropped.
/// Each update must bring the run, with its duration so far.
package final class Window: SessionSink {
  private struct Segment {
    let number: Int
    var updates: [SessionUpdate] = []
    /// Nil until the naming thread has got to it.
    var names: [FrameName]?
    /// The run as it stood at the segment's last update.
    var run = Run()

    /// The events that were under way at its last update.
    var open: [(series: SeriesID, table: EventTable)] = []

    var events: [EventTable] { updates.flatMap(\.events).map(\.table) }
    var firstSeriesCount: Int {
      updates.flatMap(\.events).reduce(0) { $0 + ($1.series.index == 0 ? $1.table.count : 0) }
    }
  }

  private struct State {
    var description = Session()
    var processes: [ProcessID: RecordedProcess] = [:]
    var threads: [ThreadID: RecordedThread] = [:]
    var segments: [Segment] = []
    /// The run as it stood where the first segment begins.
    var start = Run()
    var segmentCount = 0
    var version = 0

    /// A thread is forgotten once it has ended and its last sample has gone.
    mutating func dropSegments(_ count: Int) {
      if count > 0 { start = segments[count - 1].run }
      segments.removeFirst(count)
      let sampled = Set(segments.lazy.flatMap { $0.events + $0.open.map(\.table) }.flatMap(\.threads))
      threads = threads.filter { $0.value.end == nil || sampled.contains($0.key) }
      let used = Set(threads.values.lazy.map(\.process))
      processes = processes.filter { used.contains($0.key) }
    }
  }

  private let state = Mutex(State())
  private let length: WindowLength?

  /// With no `length`, it keeps everything until it is cleared.
  package init(length: WindowLength?) { self.length = length }

  /// Grows whenever there is something new to show.
  package var version: Int { state.withLock { $0.version } }

  package func beginSegment() -> Int {
    state.withLock { state in
      state.segments.append(Segment(number: state.segmentCount))
      state.segmentCount += 1
      return state.segmentCount - 1
    }
  }

  package func write(_ update: SessionUpdate) {
    state.withLock { state in
      state.description.describe(update, withTasks: false)
      for (id, process) in update.processes { state.processes[id] = process }
      for (id, thread) in update.threads { state.threads[id] = thread }
      guard let last = state.segments.indices.last else { return }
      var kept = SessionUpdate()
      (kept.frames, kept.stacks, kept.events, kept.joins) = (update.frames, update.stacks, update.events, update.joins)
      if !update.events.isEmpty { state.segments[last].open = update.openEvents }
      if kept.events.contains(where: { $0.table.count > 0 }) || !kept.joins.isEmpty || !kept.stacks.isEmpty {
        state.segments[last].updates.append(kept)
      }
      state.segments[last].run = state.description.runs[0]
    }
  }

  package func write(_ names: [FrameName], segment: Int) {
    state.withLock { state in
      guard let index = state.segments.firstIndex(where: { $0.number == segment }) else { return }
      state.segments[index].names = (state.segments[index].names ?? []) + names
      state.version += 1
      // A segment goes once those after it fill the window by themselves. One with no samples is of no use either.
      let counts = state.segments[...index].map { $0.events.reduce(0) { $0 + $1.count } }
      let spent = (0..<index).prefix { old in
        switch length {
        case .time(let time):
          (state.segments[old].run.duration ?? .zero) + time <= state.segments[index].run.duration ?? .zero
        case .samples(let count): state.segments[(old + 1)...index].reduce(0) { $0 + $1.firstSeriesCount } >= count
        case nil: false
        }
      }
      for old in (spent.count..<index).reversed() where counts[old] == 0 { state.segments.remove(at: old) }
      state.dropSegments(spent.count)
    }
  }

  /// Drops all that has been written. The segment must have ended, with its names.
  func clear() { state.withLock { $0.dropSegments($0.segments.count) } }

  package var session: Session { session(marking: nil) }

  /// What is in the window now, with times that count from its start.
  func session(marking mark: Mark?) -> Session {
    let state = state.withLock { $0 }
    let segments = state.segments.filter { $0.names != nil }
    var session = Self.assemble(segments, of: state)
    var run = segments.last?.run ?? state.description.runs[0]
    run.anomalies = run.anomalies.merging(state.start.anomalies) { $0 - $1 }.filter { $0.value > 0 }
    run.marks = (mark.map { [$0] } ?? []) + run.marks
    session.runs[0] = run

    var start = state.start.duration ?? .zero
    switch length {
    case .time(let time): start = max(start, (run.duration ?? .zero) - time)
    case .samples(let count):
      if let times = session.series.first?.events.times.sorted(), times.count > count {
        start = Nanoseconds(times[times.count - count])
      }
    case nil: break
    }
    return session.dropping(before: start)
  }

  private static func assemble(_ segments: [Segment], of state: State) -> Session {
    var session = state.description
    var (processIDs, threadIDs, joins) = ([ProcessID: ProcessID](), [ThreadID: ThreadID](), [Join]())
    for case (let id, var process) in state.processes.sorted(by: { $0.key < $1.key }) {
      process.parent = processIDs[process.parent] ?? .absent
      processIDs[id] = session.processes.add(process)
    }
    for case (let id, var thread) in state.threads.sorted(by: { $0.key < $1.key }) {
      thread.process = processIDs[thread.process] ?? .absent
      threadIDs[id] = session.threads.add(thread)
    }
    for segment in segments {
      let (firstFrame, firstStack) = (session.frames.count, session.stacks.count)
      session.frames += segment.updates.flatMap(\.frames)
      session.stacks.nodes += segment.updates.flatMap(\.stacks).map {
        $0.shifted(stacks: firstStack, labels: firstFrame)
      }
      session.names.assign(
        (segment.names ?? []).map { FrameName(frame: $0.frame.shifted(by: firstFrame), locations: $0.locations) })
      joins += segment.updates.flatMap(\.joins).map {
        Join(cut: $0.cut.shifted(by: firstStack), parent: $0.parent.shifted(by: firstStack))
      }
      let open = segment.number == segments.last?.number ? segment.open : []
      for (series, table) in segment.updates.flatMap(\.events) + open {
        var part = state.description.series[series]
        part.events = table.selecting(table.threads.indices.filter { threadIDs[table.threads[$0]] != nil })
        part.events.threads = part.events.threads.compactMap { threadIDs[$0] }
        part.mapStacks { $0.shifted(by: firstStack) }
        session.series[series].events.append(contentsOf: part.events)
      }
    }
    session.apply(joins)
    session.applyReleases()
    return session
  }
}
