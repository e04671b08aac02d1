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
    indirect case action((Converter, Nanoseconds) -> Void)
  }

  let trace: TraceIntake?
  private let converter: Converter
  private let agenda: Agenda
  private let events: EventSet
  private let inspector: LiveInspector
  private var overflows: OverflowSet { events.overflows }
  private var pending: [(time: Nanoseconds, item: Item)] = []
  /// How many of those have been handled.
  private var handledCount = 0
  /// Processes whose new arguments the kernel had not set up yet.
  private var awaitingArguments: Set<Int32> = []
  private var duplicates: DuplicateFilter?
  private var needsRescan = false
  private var horizon = Nanoseconds.zero
  private var placement = Placement()
  private(set) var anomalies: [Anomaly: Int64] = [:]
  /// Samples past this number are not kept.
  private let limit: Int
  /// Samples of the target that were not kept.
  private(set) var surplus: Int64 = 0
  private(set) var hasDroppedOverflows = false
  /// Watched threads whose fork was reported, so that they also have their parent's events.
  private(set) var inheritors: Set<Int32> = []

  init(
    converter: Converter, agenda: Agenda, events: EventSet, inspector: LiveInspector, options: RecordingOptions,
    expectsDuplicates: Bool
  ) {
    duplicates = expectsDuplicates ? DuplicateFilter() : nil
    (self.converter, self.agenda, self.events, self.inspector) = (converter, agenda, events, inspector)
    limit = options.limit ?? .max
    trace = events.probes.map { TraceIntake(probes: $0, converter: converter, options: options) }
  }

  /// Notes that the events of a trace were switched on or off at `time`.
  func noteTracing(_ isOn: Bool, at time: Nanoseconds) {
    pending.append((time, .action { isOn ? $0.tracer?.begin(at: $1) : $0.tracer?.end(at: $1) }))
    if isOn, let trace { add(trace.read(converter.tasks.liveThreads)) }
  }

  private func add(_ readings: [(time: Nanoseconds, reading: ThreadReading)]) {
    for (time, reading) in readings { pending.append((time, .action { converter, _ in converter.add(reading) })) }
  }

  /// Returns the time up to which there is nothing more to come.
  func receive(_ harvests: [Harvest]) -> Nanoseconds? {
    inspector.quotas?.poll { converter.tasks.livePIDs }
    guard let horizon = harvests.map(\.horizon).max() else { return nil }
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
    overflows.rescale()
    // A row takes its turn at its end, which is when it is known. The last one ends after the recording.
    for row in events.counters?.takeRows() ?? [] where row.times.lowerBound < agenda.deadline {
      let keep: (Converter, Nanoseconds) -> Void = { [agenda] converter, _ in
        if agenda.director?.isKeeping != false { converter.add(row) }
      }
      pending.append((min(row.times.upperBound, agenda.deadline), .action(keep)))
    }
    pending.sort { $0.time < $1.time }
    self.horizon = horizon
    return horizon
  }

  private func receive(_ load: Harvest.Load, taskRecords: inout [(record: PerfRecord, event: TaskEvent)]) {
    var latest = Nanoseconds.zero
    for index in load.records.indices {
      let isValid = load.records.decode(index) { record in
        latest = record.time
        switch (record.body, load.contents) {
        // The report counts the events that have no stack.
        case (.lost, .stacks), (.lost, .overflows(.twins)), (.other, _): break
        case (.lost(let count), .trace):
          anomalies[.lostEvents, default: 0] += count
          trace?.noteLoss(of: count, onCPU: load.cpu, at: record.time)
        case (.lost(let count), _):
          anomalies[load.contents == .tasks ? .lostTaskRecords : .lostSamples, default: 0] += count
          needsRescan = needsRescan || load.contents == .tasks
        case (.throttle, _): anomalies[.throttles, default: 0] += 1
        case (.task(let event), .tasks): taskRecords.append((record, event))
        // CPU-wide timers are never doubled.
        case (_, .samples) where !events.samplesOthers && duplicates?.accepts(record, kind: 1) == false: break
        case (_, .overflows)
        where duplicates?.accepts(record, kind: 2 + (overflows.source(of: record)?.index ?? 0)) == false: break
        default:
          if load.contents == .trace { trace?.preview(record) }
          pending.append((record.time, .record(load, index)))
        }
      }
      if !isValid { anomalies[.malformedRecords, default: 0] += 1 }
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
      if agenda.add(mappedPath: region.path, of: task, at: record.time) { return }
      source = converter.tasks.code.source(of: region, in: task, mappedAt: record.time)
    case .fork(let task, _) where events.isWatched(task.tid):
      inheritors.insert(task.tid)
      events.counters?.forget(task.tid)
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

  func catchUp(to end: Nanoseconds) {
    while handledCount < pending.count, case (let time, let item) = pending[handledCount], time <= end {
      handledCount += 1
      switch item {
      case .record(let load, let index): load.records.decode(index) { handle($0, from: load) }
      case .task(let event, let source):
        converter.handle(event, at: time, source: source)
        if case .exit(let task) = event { trace?.forget(task.tid) }
      case .action(let action): action(converter, time)
      }
    }
    guard end >= horizon else { return }
    pending.removeFirst(exchange(&handledCount, with: 0))
    if needsRescan && horizon > .zero { rescan() }
    events.counters?.follow(converter.tasks.livePIDsInOrder)
  }

  private func handle(_ record: PerfRecord, from load: Harvest.Load) {
    if case .overflows = load.contents { return handleOverflow(record) }
    guard load.contents == .samples else { return trace?.handle(record, hasStack: load.contents == .stacks) ?? () }
    guard case .sample(let sample) = record.body,
      !events.samplesOthers || converter.tasks.follows(record.task, isInKernel: sample.isInKernel)
    else { return }
    if converter.limitedCount < limit && record.time <= agenda.deadline
      && agenda.director?.keepsSample(at: record.time) != false
    {
      converter.add(sample, of: record)
    } else {
      surplus += 1
    }
  }

  private func handleOverflow(_ record: PerfRecord) {
    guard case .sample(let sample) = record.body, let source = overflows.source(of: record)?.source else { return }
    guard converter.limitedCount < limit, record.time <= agenda.deadline, agenda.director?.isKeeping != false else {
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
