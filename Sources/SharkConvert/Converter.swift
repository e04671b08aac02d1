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
  private var timerSampleCount = 0
  private let origin: Nanoseconds
  private let log: TraceLog
  private let signposts: SignpostTracker

  private let period: Nanoseconds
  private var unwinder: SampleUnwinder
  private var stacks = StackRecorder(frames: FrameTable(segment: 0, imageCount: 0))
  private var auditor: JoinAuditor?
  private var segment = 0
  private var events = EventTable(columnCount: 2)
  private var isSeriesDescribed = false

  /// The registers that a sample must bring to be unwound.
  package static let registerMask = Registers.perfMask
  /// A segment ends at this many table entries, some 25 MB, so that memory stays bounded however long the run is.
  private static let segmentSize = 1 << 20

  package init(
    origin: Nanoseconds, period: Nanoseconds, options: RecordingOptions, inspector: any ProcessInspector,
    search: SymbolSearch
  ) {
    (self.period, self.origin) = (period, origin)
    tasks = TaskTracker(origin: origin, inspector: inspector, search: search)
    let scheduling: [TraceSeries] = [.waits, .running, .runnable, .wakeups]
    let series: [TraceSeries] =
      switch options.tracing {
      case .none: []
      case .threadStates: [.threadStates] + scheduling
      case .system: [.syscalls, .faults, .interrupts] + scheduling
      }
    log = TraceLog(origin: origin, series: series, firstID: series.isEmpty ? 1 : 0)
    signposts = SignpostTracker(log: log)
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
  package var sampleCount: Int { tracer == nil ? timerSampleCount : log.count }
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
    let stack = unwinder.stack(of: sample, in: entry, stacks: stacks)
    auditor?.add(sample, in: entry, whole: unwinder.wasWhole ? stack : nil)
    if let tracer { return tracer.add(timerSample: stack, of: record.task, cpu: record.cpu, at: record.time) }
    events.threads.append(entry.thread.id)
    events.stacks.append(stack)
    events.times.append(tasks.table.elapsed(at: record.time).count)
    events.cpus.append(record.cpu)
    events.weights[0].append(1)
    events.weights[1].append(period.count)
    timerSampleCount += 1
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

  package func add(_ reading: ThreadReading) {
    tracer?.add(reading) { unwinder.stack(of: reading, in: $0, stacks: stacks) }
  }

  /// Returns the start of the interval that the signpost ends.
  package func add(_ signpost: Signpost, of task: TaskID, at time: Nanoseconds) -> Nanoseconds? {
    tasks.table.liveOrJustEnded(task).flatMap { signposts.add(signpost, of: $0, at: time) }
  }

  package func abandonSignposts(of pid: Int32, at time: Nanoseconds) {
    if let process = tasks.table.processes[pid] { signposts.abandon(in: process.id, at: time) }
  }

  /// Starts or ends a kept stretch of the trace's events and the signposts.
  package func setKeeping(_ isKeeping: Bool, at time: Nanoseconds) {
    tracer?.restart(at: time)
    signposts.restart(at: time, origin: origin)
    log.isKeeping = isKeeping
  }

  /// All records of the run's first `duration` have been added.
  package func takeOutput(after duration: Nanoseconds, isFinal: Bool, endingSegment: Bool) -> Output {
    let time = origin + duration
    var output = Output()
    if tracer == nil && !isSeriesDescribed {
      output.update.series = [(SeriesID(0), .timeProfile(period: period))]
      isSeriesDescribed = true
    }
    stacks.forget(tasks.table.flush(into: &output.update, isFinal: isFinal))
    tasks.forgetIdleImages()
    output.origins = stacks.frames.flush(into: &output.update)
    output.update.stacks = stacks.takeNewNodes()
    if tracer == nil { output.update.events = [(SeriesID(0), events)] }
    let open = (tracer?.openRows(at: time) ?? []) + signposts.openRows(at: time, origin: origin)
    log.flush(into: &output.update, open: open)
    events = EventTable(columnCount: 2)
    output.endsSegment = isFinal || endingSegment || stacks.size > Self.segmentSize
    if output.endsSegment {
      output.update.joins = stacks.joins
      segment += 1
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
