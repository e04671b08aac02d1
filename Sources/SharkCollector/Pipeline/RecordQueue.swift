import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// Puts the records of all rings in time order, and feeds them to the converter. What has to be fetched from a live
/// process, such as a mapped file, is fetched when its record arrives, not when its turn comes.
final class RecordQueue {
  /// The rare cases are boxed, which keeps the millions of records of a trace small.
  private enum Item {
    case record(Harvest.Load, Int)
    indirect case task(TaskEvent, CodeSource?)
    indirect case message(ProgramMessage, TaskID)
    indirect case request(Request)
    indirect case signpost(SignpostRing.Entry, pid: Int32)
    indirect case action((Converter, Nanoseconds) -> Void)
  }

  typealias Perform = (Request, Nanoseconds) throws(Failure) -> Void

  private let converter: Converter
  private let inspector: LiveInspector
  let trace: TraceIntake?
  private var overflows: OverflowSet { inspector.events.overflows }
  private let signposts = SignpostReader()
  private var pending: [(time: Nanoseconds, item: Item)] = []
  /// Processes whose new arguments the kernel had not set up yet.
  private var awaitingArguments: Set<Int32> = []
  private var duplicates: DuplicateFilter?
  private var needsRescan = false
  private var placement = Placement()
  private var counts: [Anomaly: Int64] = [:]
  /// Samples past this number are not kept.
  private let limit: Int

  /// Nor are those past this time, however late the recorder is in stopping the timers.
  private(set) var deadline = Nanoseconds.never
  var director: Director?
  /// Every record up to this time has been handled.
  private(set) var horizon = Nanoseconds.zero
  /// Samples of the target that were not kept.
  private(set) var surplus: Int64 = 0
  private(set) var hasDroppedOverflows = false
  /// Watched threads whose fork was reported, so that they also have their parent's events.
  private(set) var inheritors: Set<Int32> = []

  init(converter: Converter, inspector: LiveInspector, options: RecordingOptions, expectsDuplicates: Bool) {
    duplicates = expectsDuplicates ? DuplicateFilter() : nil
    (self.converter, self.inspector, limit) = (converter, inspector, options.limit ?? .max)
    trace = inspector.events.probes.map { TraceIntake(probes: $0, converter: converter, options: options) }
  }

  var hasRequests: Bool { pending.contains { if case .request = $0.item { true } else { false } } }

  var anomalies: [Anomaly: Int64] {
    let dropped = converter.droppedSignpostCount
    return counts.merging(signposts.anomalies, uniquingKeysWith: +)
      .merging(dropped > 0 ? [.lostSignposts: dropped] : [:], uniquingKeysWith: +)
  }

  /// The request takes effect as of now, once the records from before have been handled.
  func add(_ request: Request) { pending.append((.now, .request(request))) }

  /// Keeps nothing from `time` on.
  func end(at time: Nanoseconds) { deadline = min(deadline, time) }

  /// Looks for signposts in the processes that were there before the recording.
  func adoptSignposts() { for pid in converter.tasks.livePIDs where pid > 0 { signposts.adopt(pid) } }

  /// Notes that the events of a trace were switched on or off at `time`.
  func noteTracing(_ isOn: Bool, at time: Nanoseconds) {
    pending.append((time, .action { isOn ? $0.tracer?.begin(at: $1) : $0.tracer?.end(at: $1) }))
    if isOn, let trace { add(trace.read(converter.tasks.liveThreads)) }
  }

  private func add(_ readings: [(time: Nanoseconds, reading: ThreadReading)]) {
    for (time, reading) in readings { pending.append((time, .action { converter, _ in converter.add(reading) })) }
  }

  func add(_ harvests: [Harvest], perform: Perform) throws(Failure) {
    guard let horizon = harvests.map(\.horizon).max() else { return }
    inspector.round += 1
    let loads = harvests.flatMap(\.loads)
    var taskRecords: [(record: PerfRecord, event: TaskEvent)] = []
    for load in loads { receive(load, taskRecords: &taskRecords) }
    add(trace?.readBlockedThreads() ?? [])
    for (record, event) in taskRecords.sorted(by: { $0.record.time < $1.record.time }) { admit(event, of: record) }
    // After the last harvest, the target is no longer disturbed.
    let busyCPUs = Set(loads.filter { $0.contents != .tasks }.map(\.cpu))
    if horizon == .never { placement.useAllCPUs() } else if !busyCPUs.isEmpty { placement.noteUse(of: busyCPUs) }
    fetchArguments()
    pending += signposts.read().map { ($0.entry.time, .signpost($0.entry, pid: $0.pid)) }
    overflows.rescale()
    // A row takes its turn at its end, which is when it is known. The last one ends after the recording.
    for row in inspector.events.counters?.takeRows() ?? [] where row.times.lowerBound < deadline {
      pending.append((min(row.times.upperBound, deadline), .action { converter, _ in converter.add(row) }))
    }
    self.horizon = max(self.horizon, horizon)
    try release(upTo: horizon, perform: perform)
    inspector.events.counters?.follow(converter.tasks.livePIDsInOrder)
  }

  private func receive(_ load: Harvest.Load, taskRecords: inout [(record: PerfRecord, event: TaskEvent)]) {
    var latest = Nanoseconds.zero
    for index in load.ends.indices {
      let isValid = load.decode(index) { record in
        latest = record.time
        switch (record.body, load.contents) {
        // The report counts the events that have no stack.
        case (.lost, .stacks), (.lost, .overflows(.twins)), (.other, _): break
        case (.lost(let count), .trace):
          counts[.lostEvents, default: 0] += count
          trace?.noteLoss(of: count, onCPU: load.cpu, at: record.time)
        case (.lost(let count), _):
          counts[load.contents == .tasks ? .lostTaskRecords : .lostSamples, default: 0] += count
          needsRescan = needsRescan || load.contents == .tasks
        case (.throttle, _): counts[.throttles, default: 0] += 1
        case (.task(let event), .tasks): taskRecords.append((record, event))
        // CPU-wide timers are never doubled.
        case (_, .samples) where !inspector.events.samplesOthers && duplicates?.accepts(record, kind: 1) == false: break
        case (_, .overflows)
        where duplicates?.accepts(record, kind: 2 + (overflows.source(of: record)?.index ?? 0)) == false: break
        default:
          if load.contents == .trace { trace?.preview(record) }
          pending.append((record.time, .record(load, index)))
        }
      }
      if !isValid { counts[.malformedRecords, default: 0] += 1 }
    }
    guard load.contents == .trace, let end = load.fullUntil, latest < end else { return }
    trace?.noteGap(onCPU: load.cpu, latest..<end)
    pending.append((latest, .action { [cpu = load.cpu] in $0.tracer?.noteGap(onCPU: cpu, from: $1, until: end) }))
  }

  private func admit(_ event: TaskEvent, of record: PerfRecord) {
    var source: CodeSource?
    switch event {
    case .count: break
    case .exit(let task): duplicates?.forget(task.tid)
    case _ where duplicates?.accepts(record, kind: 0) == false: return
    case .map(let task, let region):
      if let message = ProgramMessage(mappedPath: region.path) {
        if case .signpostRing = message { signposts.open(task.pid) }
        return pending.append((record.time, .message(message, task)))
      }
      source = converter.tasks.code.source(of: region, in: task, mappedAt: record.time)
    case .fork(let task, _) where inspector.events.isWatched(task.tid):
      inheritors.insert(task.tid)
      inspector.events.counters?.forget(task.tid)
      trace?.expectsDuplicates = true
    case .exec(let task, _):
      converter.tasks.code.forget(task.pid)
      inspector.quotas?.noteExec(of: task.pid)
      if let command = inspector.takeLaunchedCommand(of: task.pid) {
        setArguments(command, of: task.pid, at: record.time + Nanoseconds(1))
      } else if inspector.storesArguments {
        awaitingArguments.insert(task.pid)
      }
    case .fork, .rename: break
    }
    if case .exit(let task) = event, task.pid == task.tid { converter.tasks.code.forget(task.pid) }
    pending.append((record.time, .task(event, source)))
  }

  private func setArguments(_ arguments: [String], of pid: Int32, at time: Nanoseconds) {
    pending.append((time, .action { converter, _ in converter.tasks.setArguments(arguments, of: pid) }))
  }

  private func fetchArguments() {
    awaitingArguments = awaitingArguments.filter { pid in
      let (time, arguments) = (Nanoseconds.now, LiveProcess(pid).arguments)
      if arguments.isEmpty { return LiveProcess(pid).isAlive }
      setArguments(arguments, of: pid, at: time)
      return false
    }
  }

  private func release(upTo horizon: Nanoseconds, perform: Perform) throws(Failure) {
    pending.sort { $0.time < $1.time }
    let due = pending.partitionPoint { $0.time > horizon }
    for (time, item) in pending[..<due] {
      if time > deadline && converter.isKeeping { converter.setKeeping(false, at: deadline) }
      var request: Request?
      switch item {
      case .record(let load, let index): _ = load.decode(index) { handle($0, from: load) }
      case .task(let event, let source):
        converter.handle(event, at: time, source: source)
        if case .exit(let task) = event { trace?.forget(task.tid) }
      case .action(let action): action(converter, time)
      case .request(let asked): request = asked
      case .message(.thread(let key), let task): signposts.noteThread(task, key: key)
      case .message(let message, let task): request = director?.request(from: message, of: task, at: time)
      case .signpost(let entry, let pid):
        if entry.followsLoss { converter.abandonSignposts(of: pid) }
        guard let task = signposts.task(of: entry, in: pid),
          let start = converter.add(entry.signpost, of: task, at: time)
        else { break }
        request = director?.request(forInterval: entry.signpost.name, of: task, from: start, to: time)
      }
      if let request { try perform(request, time) }
    }
    pending.removeFirst(due)
    if needsRescan && horizon > .zero { rescan() }
  }

  private func handle(_ record: PerfRecord, from load: Harvest.Load) {
    if case .overflows = load.contents { return handleOverflow(record) }
    guard load.contents == .samples else { return trace?.handle(record, hasStack: load.contents == .stacks) ?? () }
    guard case .sample(let sample) = record.body,
      !inspector.events.samplesOthers || converter.tasks.follows(record.task, isInKernel: sample.isInKernel)
    else { return }
    if converter.sampleCount < limit && record.time <= deadline && director?.keepsSample(at: record.time) != false {
      converter.add(sample, of: record)
    } else {
      surplus += 1
    }
  }

  private func handleOverflow(_ record: PerfRecord) {
    guard case .sample(let sample) = record.body, let source = overflows.source(of: record)?.source else { return }
    guard converter.sampleCount < limit, record.time <= deadline, director?.isKeeping != false else {
      hasDroppedOverflows = true
      return
    }
    if source.lane == .twins { return converter.add(twin: sample, of: record, series: source.series) }
    converter.add(overflow: sample, of: record, series: source.series, weight: source.weight(of: sample))
  }

  /// After a loss of task records, what Shark knows of each process may be stale, so it looks again.
  private func rescan() {
    needsRescan = false
    for pid in converter.tasks.livePIDs where pid > 0 {
      if let snapshot = inspector.snapshot(of: pid) {
        converter.tasks.adopt(snapshot)
      } else {
        converter.tasks.end(pid, at: .now)
      }
    }
  }
}
