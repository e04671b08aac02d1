import SharkModel
import SharkSession
import SharkSystem
import Synchronization

/// What a window holds. It is a value, so a copy stays as it is while the recording goes on.
struct WindowContents: Sendable {
  /// Names arrive after their frames, and so after a copy was made.
  final class Names: Sendable {
    let list = Mutex<[FrameName]>([])
  }

  struct Segment: Sendable {
    let number: Int
    let names = Names()
    /// The run as it stood at the segment's last update.
    fileprivate var run = Run()
    fileprivate var parts: [Part] = []
    /// The events that were under way at its last update.
    fileprivate var open: [(series: SeriesID, table: EventTable)] = []
    fileprivate var threads: Set<ThreadID> = []
    /// Of the run's first series, which a window of samples counts.
    fileprivate var sampleCount = 0

    init(number: Int) { self.number = number }

    fileprivate var hasEvents: Bool { parts.contains { !$0.events.isEmpty } }
  }

  /// One update, without its descriptions.
  fileprivate struct Part: Sendable {
    let frames: [Frame]
    let stacks: [StackNode<Frame>]
    let joins: [Join]
    let code: [MachineCode]
    let events: [(series: SeriesID, table: PackedEvents)]
  }

  /// One thing to tell a sink.
  private enum Step {
    case beginSegment
    case update(SessionUpdate)
    case names([FrameName])
  }

  var segments: [Segment] = []
  /// Of the file that is made of it.
  var label = ""
  var mark: Mark?
  private let length: WindowLength?
  /// All but the processes and threads, which are forgotten with their events.
  private var description = Session()
  private var processes: [ProcessID: RecordedProcess] = [:]
  private var threads: [ThreadID: RecordedThread] = [:]
  /// The run as it stood where the first segment begins.
  private var runAtStart = Run()

  init(length: WindowLength?) { self.length = length }

  mutating func add(_ update: SessionUpdate, zstd: Zstandard) {
    var others = update
    for (id, process) in exchange(&others.processes, with: []) { processes[id] = process }
    for (id, thread) in exchange(&others.threads, with: []) { threads[id] = thread }
    description.describe(others)
    guard let last = segments.indices.last else { return }
    segments[last].run = description.runs[0]
    if !update.events.isEmpty { segments[last].open = update.openEvents }
    let events = update.events.filter { $0.table.count > 0 }
    for (_, table) in events + update.openEvents {
      var previous = ThreadID.absent
      for thread in table.threads where exchange(&previous, with: thread) != thread {
        segments[last].threads.insert(thread)
      }
    }
    segments[last].sampleCount += events.first { $0.series.index == 0 }?.table.count ?? 0
    let hasTables = !update.frames.isEmpty || !update.stacks.isEmpty || !update.joins.isEmpty || !update.code.isEmpty
    guard !events.isEmpty || hasTables else { return }
    let packed = events.map { (series: $0.series, table: PackedEvents($0.table, zstd: zstd)) }
    segments[last].parts.append(
      Part(frames: update.frames, stacks: update.stacks, joins: update.joins, code: update.code, events: packed))
  }

  /// A segment goes once those after it, up to this one, fill the window by themselves. One with no events is of no use
  /// either.
  mutating func dropSpentSegments(before number: Int) {
    guard let last = segments.firstIndex(where: { $0.number == number }) else { return }
    let spent = (0..<last).prefix { old in
      switch length {
      case .time(let time): (segments[old].run.duration ?? .zero) + time <= segments[last].run.duration ?? .zero
      case .samples(let count): segments[(old + 1)...last].reduce(0) { $0 + $1.sampleCount } >= count
      case nil: false
      }
    }
    for old in (spent.count..<last).reversed() where !segments[old].hasEvents { segments.remove(at: old) }
    dropSegments(spent.count)
  }

  /// A thread is forgotten once it has ended and its last event has gone.
  mutating func dropSegments(_ count: Int) {
    if count > 0 { runAtStart = segments[count - 1].run }
    segments.removeFirst(count)
    threads = threads.filter { id, thread in thread.end == nil || segments.contains { $0.threads.contains(id) } }
    let used = Set(threads.values.lazy.map(\.process))
    processes = processes.filter { used.contains($0.key) }
  }

  /// With times that count from the window's start.
  func session() -> Session {
    var builder = SessionBuilder()
    var segment = 0
    replay { step in
      switch step {
      case .beginSegment: segment = builder.beginSegment()
      case .update(let update): builder.add(update)
      case .names(let names): builder.add(names, segment: segment)
      }
    }
    return builder.finish()
  }

  /// Writes the same as a whole file, one update at a time. Returns how many events it has, as the user would count them.
  func write(to writer: SessionWriter) throws(Failure) -> Int {
    let isTrace = description.series.contains { $0.traceKind == .running }
    var segment = 0
    var count = 0
    try replay { step throws(Failure) in
      switch step {
      case .beginSegment: segment = try writer.beginSegment()
      case .names(let names): try writer.write(names, segment: segment)
      case .update(let update):
        try writer.write(update)
        for (id, table) in update.events {
          var series = description.series[id]
          series.events = table
          if series.isReleases || series.kind == .mappings || (series.traceKind == .signposts && !isTrace) { continue }
          count += series.isAllocations ? table.count : Int(series.sampleCount)
        }
      }
    }
    try writer.finish()
    return count
  }

  private func replay<Thrown: Error>(_ visit: (Step) throws(Thrown) -> Void) throws(Thrown) {
    var trimmed = self
    if let last = segments.last { trimmed.dropSpentSegments(before: last.number) }
    let start = trimmed.start
    let (session, threadIDs) = trimmed.descriptions(from: start)
    func kept(_ table: EventTable, of id: SeriesID) -> (series: SeriesID, table: EventTable) {
      var series = description.series[id]
      series.events = table
      series.events.threads = table.threads.map { ThreadID(rawValue: threadIDs[UInt64($0.rawValue)] ?? .max) }
      // A block can be released after its own row and its thread have left the window.
      if series.events.threads.contains(.absent) {
        series.events = series.events.selecting(table.threads.indices.filter { series.events.threads[$0].exists })
      }
      series.drop(before: start)
      return (id, series.events)
    }
    try visit(.update(SessionUpdate(describing: session)))
    for segment in trimmed.segments {
      try visit(.beginSegment)
      for part in segment.parts {
        var update = SessionUpdate()
        update.frames = part.frames
        update.stacks = part.stacks
        update.joins = part.joins
        update.code = part.code
        update.events = part.events.map { kept($0.table.unpacked, of: $0.series) }
        try visit(.update(update))
      }
      try visit(.names(segment.names.list.withLock { $0 }))
    }
    var last = SessionUpdate()
    last.events = trimmed.segments.last?.open.map { kept($0.table, of: $0.series) } ?? []
    try visit(.update(last))
  }

  private var run: Run { segments.last?.run ?? description.runs[0] }

  /// As a time of the run. No segment may be spent.
  private var start: Nanoseconds {
    let earliest = runAtStart.duration ?? .zero
    switch length {
    case .time(let time): return max(earliest, (run.duration ?? .zero) - time)
    case .samples(let count):
      let surplus = segments.reduce(-count) { $0 + $1.sampleCount }
      guard surplus > 0 else { return earliest }
      let oldest = segments[0].parts.flatMap(\.events).filter { $0.series.index == 0 }
      let times = oldest.flatMap(\.table.unpacked.times).sorted()
      return times.dropFirst(surplus).first.map(Nanoseconds.init) ?? earliest
    case nil: return earliest
    }
  }

  /// A session with no events, and the new ID of each thread in it.
  private func descriptions(from start: Nanoseconds) -> (session: Session, threadIDs: IndexMap) {
    var session = description
    var processIDs: [ProcessID: ProcessID] = [:]
    var threadIDs = IndexMap()
    for case (let id, var process) in processes.sorted(by: { $0.key < $1.key }) {
      process.parent = processIDs[process.parent] ?? .absent
      processIDs[id] = session.processes.add(process)
    }
    for case (let id, var thread) in threads.sorted(by: { $0.key < $1.key }) {
      thread.process = processIDs[thread.process] ?? .absent
      _ = threadIDs.insert(UInt64(id.rawValue), orUse: session.threads.add(thread).rawValue)
    }
    session.runs[0] = run
    session.runs[0].label = label
    session.runs[0].ledger = run.ledger.since(runAtStart.ledger)
    if let mark { session.runs[0].marks.insert(mark, at: 0) }
    session = session.dropping(before: start)
    session.runs[0].enterGapsInLedger()
    return (session, threadIDs)
  }
}
