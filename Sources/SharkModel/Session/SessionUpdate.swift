/// What a recording has found since its last update. Frame and stack IDs count from the start of the segment.
package struct SessionUpdate: Sendable {
  /// New and changed entries. A new one has the next free ID of its table.
  package var hosts: [(id: HostID, value: RecordedHost)] = []
  package var runs: [(id: RunID, value: Run)] = []
  package var processes: [(id: ProcessID, value: RecordedProcess)] = []
  package var threads: [(id: ThreadID, value: RecordedThread)] = []
  package var images: [(id: ImageID, value: Image)] = []
  package var texts: [(id: ID<String>, value: String)] = []
  /// Only their descriptions count; their events are in `events`.
  package var series: [(id: SeriesID, value: Series)] = []

  package var frames: [Frame] = []
  package var stacks: [StackNode<Frame>] = []
  package var events: [(series: SeriesID, table: EventTable)] = []
  /// Events that are still under way, as they stand now. The next update that has `events` replaces them.
  package var openEvents: [(series: SeriesID, table: EventTable)] = []
  package var joins: [Join] = []
  /// The JIT code that the new frames are in.
  package var code: [MachineCode] = []

  package init() {}

  /// All the descriptions of `session`, as new entries.
  package init(describing session: Session) {
    func numbered<Value>(_ table: [Value]) -> [(id: ID<Value>, value: Value)] { Array(zip(table.ids, table)) }
    hosts = numbered(session.hosts)
    runs = numbered(session.runs)
    processes = numbered(session.processes)
    threads = numbered(session.threads)
    images = numbered(session.images)
    texts = numbered(session.texts)
    series = numbered(session.series)
  }
}

extension Session {
  /// Takes on the new and changed entries of an update.
  package mutating func describe(_ update: SessionUpdate) {
    func store<Value>(_ entries: [(id: ID<Value>, value: Value)], in table: inout [Value]) {
      for (id, value) in entries {
        if id.index < table.count { table[id] = value } else { table.append(value) }
      }
    }
    store(update.hosts, in: &hosts)
    store(update.runs, in: &runs)
    store(update.images, in: &images)
    store(update.series, in: &series)
    store(update.texts, in: &texts)
    store(update.processes, in: &processes)
    store(update.threads, in: &threads)
  }
}

/// Gives a cut node a parent.
package struct Join: Equatable, Sendable {
  package var cut: StackID
  package var parent: StackID

  package init(cut: StackID, parent: StackID) {
    self.cut = cut
    self.parent = parent
  }
}

/// Where a recording goes. Names arrive later than their frames, and from another thread.
package protocol SessionSink: Sendable {
  /// Starts a segment, whose frame and stack IDs begin at zero, and returns its number.
  func beginSegment() throws(Failure) -> Int
  func write(_ update: SessionUpdate) throws(Failure)
  func write(_ names: [FrameName], segment: Int) throws(Failure)
  /// Says that the segment has all its updates and names.
  func complete(segment: Int)
}
