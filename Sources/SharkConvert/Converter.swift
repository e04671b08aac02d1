import SharkBinary
import SharkModel
import SharkPerf
import SharkUnwind

/// Turns perf records, in time order, into updates of a session.
package final class Converter {
  /// What is ready to be written.
  package struct Output {
    package var update = SessionUpdate()
    /// The new frames, to be named.
    package var origins: [(frame: FrameID, origin: FrameOrigin)] = []
    /// Whether the segment ends with this update.
    package var endsSegment = false
  }

  package let tasks: TaskTracker
  /// Nil unless the recording is a trace.
  package let tracer: Tracer?
  /// Nil unless it is a malloc trace.
  package let heap: HeapTracker?
  private let origin: Nanoseconds
  let log: TraceLog
  let limit: Int
  private let signposts: SignpostTracker

  private let period: Nanoseconds
  private var unwinder: SampleUnwinder
  private(set) var stacks = StackRecorder(frames: FrameTable(segment: 0, imageCount: 0))
  private var auditor: JoinAuditor?
  package private(set) var segment = 0
  var samples: SampleLog
  private let timerIndex: Int?
  /// The rows of the counters are of the whole target, and are filed under one of its threads.
  private var counterOwner: TrackedThread?

  /// The registers that a sample must bring to be unwound.
  package static let registerMask = Registers.perfMask
  /// Those that say where a thread is, from which a join can give it callers.
  package static let placeMask = Registers.perfPlaceMask
  /// A segment ends at this many table entries, some 25 MB, so that memory stays bounded however long the run is.
  private static let segmentSize = 1 << 20

  /// `sampled` are the series that are not a trace's: the timer's, those of other events, and the counters.
  package init(
    origin: Nanoseconds, period: Nanoseconds, sampled: [Series] = [], options: RecordingOptions,
    inspector: any ProcessInspector,
    search: SymbolSearch
  ) {
    (self.period, self.origin, limit) = (period, origin, options.limit ?? .max)
    tasks = TaskTracker(origin: origin, inspector: inspector, search: search)
    let scheduling: [TraceSeries] = [.waits, .running, .runnable, .wakeups]
    let series: [TraceSeries] =
      switch options.tracing {
      case .none, .malloc: []
      case .threadStates: [.threadStates] + scheduling
      case .system: [.syscalls, .faults, .interrupts] + scheduling
      }
    log = TraceLog(origin: origin, series: series, otherSeriesCount: sampled.count)
    samples = SampleLog(sampled, firstID: series.count)
    timerIndex = samples.index(of: Series.cpuClockName)
    signposts = SignpostTracker(log: log)
    heap = options.tracesAllocations ? HeapTracker(origin: origin, options: options) : nil
    tracer =
      series.isEmpty ? nil : Tracer(options.tracing, period: period, log: log, tasks: tasks, inspector: inspector)
    if tracer != nil { log.limit = options.limit ?? .max }
    unwinder = SampleUnwinder(inspector: inspector)
    auditor = options.auditBytes.map { [stacks] in
      JoinAuditor(copyLimit: $0, frames: stacks.frames, inspector: inspector)
    }
  }

  package var joinAudit: JoinAudit? { auditor?.result }
  /// Timer samples, or all the events of a trace.
  package var sampleCount: Int { heap?.count ?? (tracer == nil ? samples.sampleCount : log.count) }
  /// Those that count towards `--limit`: of several sampled events, the first.
  package var limitedCount: Int { heap?.count ?? (tracer == nil ? samples.firstSeriesCount : log.count) }
  /// Whether so much is waiting that it should be written before its time.
  package var isFull: Bool { heap?.isFull == true }
  package var openEventCount: Int { tracer == nil ? 0 : log.openCount }
  package var isKeeping: Bool { log.isKeeping }
  package var droppedSignpostCount: Int64 { signposts.droppedCount }

  /// `source` is what stands behind a mapping.
  package func handle(_ event: TaskEvent, at time: Nanoseconds, source: CodeSource?) {
    if case .exit = event { tracer?.handle(event, at: time) }
    tasks.handle(event, at: time, source: source)
    if case .exit = event { return }
    tracer?.handle(event, at: time)
  }

  package func add(_ sample: PerfSample, of record: PerfRecord) {
    let entry = tasks.entry(for: record.task, at: record.time)
    if entry.thread.agentCoverage.includes(kernel: sample.isInKernel) { return }
    let stack = unwinder.stack(of: sample, in: entry, stacks: stacks)
    auditor?.add(sample, in: entry, whole: unwinder.wasWhole ? stack : nil)
    if let tracer { return tracer.add(timerSample: stack, of: record.task, cpu: record.cpu, at: record.time) }
    if let timerIndex { log(stack, in: timerIndex, weight: period.count, of: record, entry.thread) }
  }

  /// An event's sample. One that comes with no stack has that of its twin, or else only its own place.
  package func add(overflow sample: PerfSample, of record: PerfRecord, series: Int, weight: Int64) {
    let entry = tasks.entry(for: record.task, at: record.time)
    let stack =
      samples.takeStack(of: sample, for: series, thread: entry.thread.id, at: record.time)
      ?? unwinder.stack(of: sample, in: entry, stacks: stacks)
    log(stack, in: series, weight: weight, of: record, entry.thread)
  }

  /// A sample from a file, for each of these series. With `callers`, from its leaf up, it is not unwound.
  package func add(
    stored sample: PerfSample, of record: PerfRecord, callers: [UInt64]?, weights: [(series: Int, weight: Int64)]
  ) {
    let entry = tasks.entry(for: record.task, at: record.time)
    let frames = callers?.enumerated().map {
      UnwoundFrame(address: RuntimeAddress($1 &- ($0 == 0 ? 0 : 1)), stackPointer: 0)
    }
    let stack =
      frames.map {
        stacks.add(
          kernelChain: sample.kernelChain,
          under: stacks.add($0, isWhole: true, thread: entry.thread.id, in: entry.process.space))
      }
      ?? unwinder.stack(of: sample, in: entry, stacks: stacks)
    for (series, weight) in weights { log(stack, in: series, weight: weight, of: record, entry.thread) }
  }

  package func add(twin sample: PerfSample, of record: PerfRecord, series: Int) {
    let entry = tasks.entry(for: record.task, at: record.time)
    let stack = unwinder.stack(of: sample, in: entry, stacks: stacks)
    samples.hold(stack, of: sample, for: series, thread: entry.thread.id, at: record.time)
  }

  private func log(_ stack: StackID, in series: Int, weight: Int64, of record: PerfRecord, _ thread: TrackedThread) {
    samples.add(
      to: series, stack, weight: weight, thread: thread.id, cpu: record.cpu, at: tasks.table.elapsed(at: record.time))
  }

  package func add(_ row: CounterRow) {
    if counterOwner == nil || counterOwner?.record.end != nil { chooseCounterOwner() }
    guard let counterOwner else { return }
    samples.add(row, thread: counterOwner.id, at: tasks.table.elapsed(at: row.times.lowerBound))
  }

  /// Call it while the target is still there, since it may have ended by its first row.
  package func chooseCounterOwner() {
    counterOwner = tasks.table.processes.values.flatMap(\.threads.values).min { $0.id < $1.id } ?? counterOwner
  }

  /// Takes the stack of a trace's event, which itself follows without one.
  package func add(stack sample: PerfSample, for event: TraceEvent, of record: PerfRecord) {
    guard let tracer, let thread = tracer.thread(record.task, cpu: record.cpu) else { return }
    switch event {
    case .callEntry, .faultEntry(_, _, _, isInKernel: false): thread.entry.process.isLoading = false
    case .waking(_, _, isFromInterrupt: true): return
    default: break
    }
    tracer.add(unwinder.stack(of: sample, in: thread.entry, stacks: stacks), for: event, of: thread, at: record.time)
  }

  package func thread(_ task: TaskID, of heap: ProcessHeap, at time: Nanoseconds) -> HeapThread {
    HeapThread(tasks.entry(for: task, at: time), heap: heap)
  }

  /// With the stack that the thread's return addresses make.
  package func allocate(_ address: UInt64, size: Int64, by thread: HeapThread, at time: Nanoseconds) {
    guard let heap else { return }
    heap.allocate(
      address, size: size, stack: heap.wantsStacks ? stacks.stack(of: thread, segment: segment) : .absent, by: thread,
      at: time)
  }

  /// `sample` was taken as the allocator returned.
  package func allocate(_ address: UInt64, size: Int64, by thread: HeapThread, at time: Nanoseconds, sample: PerfSample)
  {
    guard let heap else { return }
    let stack =
      heap.wantsStacks
      ? unwinder.userStack(of: sample, in: thread.entry, stacks: stacks, hasJustReturned: true) : .absent
    heap.allocate(address, size: size, stack: stack, by: thread, at: time)
  }

  package func add(_ reading: ThreadReading) {
    tracer?.add(reading) { unwinder.stack(of: reading, in: $0, stacks: stacks) }
  }

  /// Returns the start of the interval that the signpost ends.
  package func add(_ signpost: Signpost, of task: TaskID, at time: Nanoseconds) -> Nanoseconds? {
    tasks.table.liveOrJustEnded(task).flatMap { signposts.add(signpost, of: $0, at: time) }
  }

  package func abandonSignposts(of pid: Int32) {
    if let process = tasks.table.processes[pid] { signposts.abandon(in: process.id) }
  }

  /// Starts or ends a kept stretch of the trace's events and the signposts.
  package func setKeeping(_ isKeeping: Bool, at time: Nanoseconds) {
    tracer?.restart(at: time)
    signposts.restart(at: time, origin: origin)
    log.isKeeping = isKeeping
    heap?.isKeeping = isKeeping
  }

  /// All records of the run's first `duration` have been added.
  package func takeOutput(after duration: Nanoseconds, isFinal: Bool, endingSegment: Bool) -> Output {
    let time = origin + duration
    var output = Output()
    stacks.forget(tasks.table.flush(into: &output.update, isFinal: isFinal))
    tasks.forgetIdleImages()
    output.origins = stacks.frames.flush(into: &output.update)
    output.update.stacks = stacks.takeNewNodes()
    samples.flush(into: &output.update)
    heap?.flush(into: &output.update)
    let open = (tracer?.openRows(at: time) ?? []) + signposts.openRows(at: time, origin: origin)
    log.flush(into: &output.update, open: open)
    output.update.series.sort { $0.id < $1.id }
    output.endsSegment = isFinal || endingSegment || stacks.size > Self.segmentSize
    if output.endsSegment {
      output.update.joins = stacks.joins
      segment += 1
      samples.endSegment()
      let frames = FrameTable(segment: segment, imageCount: stacks.frames.imageCount)
      auditor?.endSegment(truth: stacks.tree, next: frames)
      let (old, parents) = (stacks, Dictionary(output.update.joins.map { ($0.cut, $0.parent) }) { first, _ in first })
      stacks = StackRecorder(frames: frames)
      let images = tracer == nil ? [:] : tasks.imagesByID
      tracer?.moveStacks { stacks.carry($0, from: old, joins: parents, images: images) }
    }
    return output
  }
}
