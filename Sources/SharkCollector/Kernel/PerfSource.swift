import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The events of perf_event_open: a timer, other sampled events, counters and traces.
final class PerfSource: EventSource {
  private let events: EventSet
  private let context: RecordingContext
  private let drain: Drain
  private let queue: RecordQueue
  private let readers: Readers
  private let taskReader: TaskReader
  private let runtimeFrames: RuntimeFrames?
  private var attachment: Attachment
  private var placement = Placement()
  private var horizon = Nanoseconds.zero
  /// The losses after which the processes were last looked at again.
  private var rescannedLosses: Int64 = 0

  /// Opens all that can be opened before the recording's clock starts, which for tracepoints can take a second.
  static func maker(of plan: KernelPlan, on scope: TargetScope, isSwitched: Bool, namesFiles: Bool) throws(Failure)
    -> SourceMaker
  {
    let events = try EventSet(plan, scope: scope, isSwitched: isSwitched, namesFiles: namesFiles)
    return { context throws(Failure) in try PerfSource(events: events, context: context) }
  }

  private init(events: EventSet, context: RecordingContext) throws(Failure) {
    self.events = events
    self.context = context
    context.inspector.clocks = events
    context.pipeline.tasks.followsEscapes = events.layout.hasCPUWideTimers
    context.inspector.quotas = events.probes == nil ? nil : QuotaWatch()
    let pool = try startingThreads { () throws(SystemError) in
      try UnwindPool(workerCount: UnwindPool.usefulWorkerCount)
    }
    drain = try startingThreads { () throws(SystemError) in
      try Drain(rings: events.rings.all, limiter: events.probes?.limiter, pace: Self.pace(for: events))
    }
    runtimeFrames =
      events.plan.readsRuntimeFrames ? RuntimeFrames(events: events, drain: drain, pipeline: context.pipeline) : nil
    attachment = try Attachment(events: events, context: context)
    readers = Readers(events: events, context: context)
    queue = RecordQueue(readers: readers.byRing, tasks: context.pipeline.tasks, pool: pool)
    taskReader = TaskReader(
      context: context, queue: queue, seesStrangers: events.layout.seesStrangers,
      expectsDuplicates: context.target.scope.isAttached)
    queue.didHandleTask = { [readers] event, time in readers.handle(event, at: time) }
    taskReader.didFork = { [unowned self] task, parent, time in
      attachment.noteFork(of: task.tid)
      runtimeFrames?.noteFork(of: task, by: parent)
      if events.noteFork(of: task.tid, by: parent.tid, at: time) { readers.trace?.expectsDuplicates = true }
    }
    taskReader.didExit = { [runtimeFrames] in runtimeFrames?.noteExit(of: $0) }
    readers.trace?.runtimeFrames = runtimeFrames
    runtimeFrames?.receive()
    events.counters?.follow(context.pipeline.tasks.livePIDsInOrder)
  }

  private static func pace(for events: EventSet) -> Drain.Pace {
    // At a slow rate, waking up costs the recorder more than the samples do.
    let isSlow = events.probes == nil && events.period >= .microseconds(4900)
    return Drain.Pace(
      longestWait: .milliseconds(isSlow ? 400 : 50),
      shortestPause: events.plan.tracing == .threadStates ? .microseconds(300) : .zero,
      lookInterval: events.layout == .perThreadTimerOnly ? .milliseconds(2) : nil)
  }

  var descriptors: [FileDescriptor] { [drain.harvests.descriptor] }
  var nextDeadline: Nanoseconds { context.inspector.quotas?.nextDeadline ?? .never }

  func setOn(_ isOn: Bool) throws(Failure) {
    let now = Nanoseconds.now
    try events.setSampling(isOn)
    readers.trace?.noteSwitch(isOn: isOn, at: now, in: queue)
  }

  func receive() -> Nanoseconds {
    let tasks = context.pipeline.tasks
    context.inspector.quotas?.poll { tasks.livePIDs }
    let harvests = drain.take()
    guard let latest = harvests.last?.horizon else { return horizon }
    horizon = latest
    if queue.isIdle { rescanAfterLosses() }
    events.counters?.follow(tasks.livePIDsInOrder)
    let loads = harvests.flatMap(\.loads)
    for load in loads { queue.add(load) }
    readers.trace?.preview(loads, in: queue)
    taskReader.receive(loads, horizon: horizon)
    runtimeFrames?.receive()
    receiveCounterRows()
    events.overflows.rescale()
    place(after: loads)
    queue.release(upTo: horizon)
    return horizon
  }

  var nextTime: Nanoseconds { queue.nextTime }

  func deliver(upTo time: Nanoseconds) {
    queue.deliver(upTo: time)
    readers.trace?.readWantedDescriptors(into: queue)
    guard queue.isIdle else { return }
    drain.noteHandled(upTo: horizon)
    context.pipeline.readings.discard(before: horizon)
  }

  func stop() throws(Failure) -> Nanoseconds {
    let stop = Nanoseconds.now
    try events.setSampling(false)
    // The events of a trace are switched off one by one, and what follows the first would not pair.
    let end = events.probes == nil ? .now : stop
    runtimeFrames?.stop()
    drain.stop()
    return end
  }

  func describe(in run: inout Run) {
    run.excludesKernel = !events.timer.includesKernel
    run.settings["stack-bytes"] = String(events.rings.stackBytes)
    run.settings["wake-ups"] = events.probes.map { String($0.seesWakeUps) }
    if events.probes?.seesAllWakeUps == true { run.settings[Run.allWakeUpsKey] = "true" }
    if events.layout.seesStrangers { run.settings["per-cpu"] = "true" }
    for ledger in [queue.gaps.ledger, queue.ledger, ledgerOfEscapes, attachment.ledger] { run.ledger.merge(ledger) }
    run.ledger.add(events.counters?.failedReadingCount ?? 0, of: .unreadCounters)
    run.marks += queue.gaps.marks(since: context.pipeline.origin)
    run.warnings += events.notes
    readers.trace?.describe(in: &run)
    runtimeFrames?.describe(in: &run)
  }

  private var ledgerOfEscapes: Ledger {
    var ledger = Ledger()
    for (name, count) in context.pipeline.tasks.escapes where !events.areAllCPUWide {
      let cause =
        "\(name) was not recorded: the kernel takes a process's events away when it runs a set-user-ID or unreadable "
        + "program. Record as root, with \(events.areAllTimers ? "--per-cpu" : "--all")."
      ledger.add(count, of: .unfollowedTasks, because: cause)
    }
    return ledger
  }

  func closeBooks(in run: inout Run) throws(Failure) -> Bool {
    let hasRefusedSamples = readers.overflows?.hasRefusedSamples == true
    let totals = try events.totals()
    // Before Linux 6.0 the kernel keeps no count, so a gap that no record followed stays open.
    for loss in events.timer.countsLosses ? [Anomaly.lostSamples, .lostEvents, .lostTaskRecords] : [] {
      var unannounced = totals.lost[loss] - queue.announced[loss]
      for cpu in queue.gaps.openCPUs(of: .samples) where loss == .lostSamples {
        unannounced = readers.timer?.loss(of: unannounced, onCPU: cpu) ?? unannounced
      }
      queue.gaps.settle(loss, unannounced: unannounced, isOfTimer: loss == .lostSamples && readers.overflows == nil)
    }
    try events.describeOverflows(in: &run, isWhole: !hasRefusedSamples)
    // What ran during a pause, or after the limit was reached, is not part of the recording.
    let refusedTime = readers.timer?.refusedTime ?? .zero
    run.cpuTime = max(.zero, totals.time - refusedTime)
    return refusedTime == .zero && !hasRefusedSamples
  }

  func close() {
    runtimeFrames?.stop()
    drain.stop()
    events.close()
  }

  /// A row takes its turn at its end, which is when it is known. The last one ends after the recording.
  private func receiveCounterRows() {
    let deadline = context.pipeline.admission.deadline
    for row in events.counters?.takeRows() ?? [] where row.times.lowerBound < deadline {
      queue.add(at: min(row.times.upperBound, deadline)) { [readers] in readers.counters?.add(row) }
    }
  }

  private func place(after loads: [RingLoad]) {
    // After the last harvest, the target is no longer disturbed.
    guard horizon != .never else { return placement.useAllCPUs() }
    let busy = Set(loads.filter { $0.kind != .tasks && $0.kind != .accounts }.map(\.cpu))
    if !busy.isEmpty { placement.noteUse(of: busy, at: .now) }
  }

  private func rescanAfterLosses() {
    let losses = queue.announced[events.layout == .perThreadTimerOnly ? .lostSamples : .lostTaskRecords]
    if exchange(&rescannedLosses, with: losses) != losses { taskReader.rescan() }
  }
}
