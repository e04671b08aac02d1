import SharkModel
import Synchronization

/// A sink that keeps only the last stretch of a recording, in memory. Each update must be a segment of its own.
package final class Window: SessionSink {
  private struct Segment {
    let number: Int
    var update = SessionUpdate()
    /// Nil until the naming thread has got to it.
    var names: [FrameName]?
  }

  private struct State {
    var description = Session()
    var processes: [ProcessID: RecordedProcess] = [:]
    var threads: [ThreadID: RecordedThread] = [:]
    var segments: [Segment] = []
    var segmentCount = 0
    var version = 0
  }

  private let state = Mutex(State())
  private let segmentLimit: Int

  package static let segmentLength = Nanoseconds.seconds(1)

  package init(length: Nanoseconds) {
    segmentLimit = Int((length.count + Self.segmentLength.count - 1) / Self.segmentLength.count)
  }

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
    func store<Value>(_ entries: [(id: ID<Value>, value: Value)], in table: inout [Value]) {
      for (id, value) in entries { if id.index < table.count { table[id] = value } else { table.append(value) } }
    }
    state.withLock { state in
      store(update.hosts, in: &state.description.hosts)
      store(update.runs, in: &state.description.runs)
      store(update.images, in: &state.description.images)
      store(update.series, in: &state.description.series)
      for (id, process) in update.processes { state.processes[id] = process }
      for (id, thread) in update.threads { state.threads[id] = thread }
      if !update.events.isEmpty && !state.segments.isEmpty { state.segments[state.segments.count - 1].update = update }
    }
  }

  package func write(_ names: [FrameName], segment: Int) {
    state.withLock { state in
      guard let index = state.segments.firstIndex(where: { $0.number == segment }) else { return }
      state.segments[index].names = names
      state.segments.removeFirst(max(0, index + 1 - segmentLimit))
      state.version += 1
      // A thread is forgotten once it has ended and its last sample has left the window.
      let sampled = Set(state.segments.lazy.flatMap(\.update.events).flatMap(\.table.threads))
      state.threads = state.threads.filter { $0.value.end == nil || sampled.contains($0.key) }
      let used = Set(state.threads.values.lazy.map(\.process))
      state.processes = state.processes.filter { used.contains($0.key) }
    }
  }

  /// What is in the window now. The accounted CPU time is that of the whole run, so it is left out.
  package var session: Session {
    let state = state.withLock { $0 }
    var session = state.description
    for index in session.runs.indices { (session.runs[index].cpuTime, session.runs[index].systemTime) = (nil, nil) }
    var (processIDs, threadIDs, joins) = ([ProcessID: ProcessID](), [ThreadID: ThreadID](), [Join]())
    for case (let id, var process) in state.processes.sorted(by: { $0.key < $1.key }) {
      process.parent = processIDs[process.parent] ?? .absent
      processIDs[id] = session.processes.add(process)
    }
    for case (let id, var thread) in state.threads.sorted(by: { $0.key < $1.key }) {
      thread.process = processIDs[thread.process] ?? .absent
      threadIDs[id] = session.threads.add(thread)
    }
    for segment in state.segments {
      guard let names = segment.names else { continue }
      let (firstFrame, firstStack) = (session.frames.count, session.stacks.count)
      session.frames += segment.update.frames
      session.stacks.nodes += segment.update.stacks.map {
        StackNode(parent: $0.parent.shifted(by: firstStack), label: $0.label.shifted(by: firstFrame))
      }
      session.names.assign(names.map { FrameName(frame: $0.frame.shifted(by: firstFrame), locations: $0.locations) })
      joins += segment.update.joins.map {
        Join(cut: $0.cut.shifted(by: firstStack), parent: $0.parent.shifted(by: firstStack))
      }
      for (series, table) in segment.update.events {
        var events = table.selecting(table.threads.indices.filter { threadIDs[table.threads[$0]] != nil })
        (events.threads, events.stacks) = (
          events.threads.compactMap { threadIDs[$0] }, events.stacks.map { $0.shifted(by: firstStack) }
        )
        session.series[series].events.append(contentsOf: events)
      }
    }
    session.apply(joins)
    return session
  }
}
