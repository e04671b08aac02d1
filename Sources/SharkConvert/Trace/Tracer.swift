import SharkModel
import SharkPerf

/// Follows each thread through the events of a trace, in time order, and logs its intervals as they end. The handlers
/// are in its extensions.
package final class Tracer: SeriesWriter {
  let log: TraceLog
  let tasks: TaskTracker
  let stacks: StackBuilder
  let inspector: any ProcessInspector
  let systemCalls: SystemCallTable?
  let tracing: Tracing
  let period: Nanoseconds
  /// False where samples are weighed by accounted CPU time, so that none is left over.
  package var logsUnsampledTime = true
  var byGlobalID: [Int32: TracedThread] = [:]
  /// False where only the kernel's totals tell a wait for a CPU from the wait before it.
  package var seesWakeUps = true
  package var naming = FileNaming.none
  var wantedDescriptors: [(task: TaskID, descriptor: Int64)] = []
  lazy var unnamedFile = log.text(unnamedFileText)
  var knownCalls: [Int64: KnownCall] = [:]
  /// Until then, a thread that is off its CPU may run without a record.
  private(set) var blindUntil = Nanoseconds.zero
  private(set) var isOn = false
  /// By thread ID. Every CPU has an idle task with the ID 0, so those are under -1 minus their CPU.
  private var threads: [Int32: TracedThread] = [:]
  private var latest: (key: Int32, thread: TracedThread)?

  /// `period` is that of the timer, where the trace has one.
  package init(_ tracing: Tracing, period: Nanoseconds, architecture: Architecture, in pipeline: Pipeline) {
    let own: [TraceSeries] = tracing == .system ? [.syscalls, .faults, .interrupts] : [.threadStates]
    self.tracing = tracing
    self.period = period
    systemCalls = architecture.systemCalls
    log = TraceLog(series: own + [.waits, .running, .runnable, .wakeups], countsTowardsLimit: true, in: pipeline)
    tasks = pipeline.tasks
    stacks = pipeline.stacks
    inspector = pipeline.inspector
    pipeline.register(self)
  }

  var eventCount: Int { log.count }

  func flush(into update: inout SessionUpdate, at time: Nanoseconds) {
    log.flush(into: &update, open: openRows(at: time))
  }

  /// Nil for a task that is not the target's, or has ended.
  func thread(_ task: TaskID, cpu: Int32 = -1) -> TracedThread? {
    let key = task.tid == 0 ? -1 - cpu : task.tid
    if let latest, latest.key == key { return latest.thread }
    guard isOn, task.tid >= 0, let thread = threads[key] ?? tasks.table.live(task).map(TracedThread.init) else {
      return nil
    }
    threads[key] = thread
    latest = (key, thread)
    return thread
  }

  func knownThread(_ tid: Int32) -> TracedThread? { threads[tid] }

  /// The events are on from now. Until a thread has a record, only a reading can say what it is doing.
  package func begin(at time: Nanoseconds) {
    isOn = true
    for process in tasks.table.processes.values where !process.isHeld {
      process.data = nil
      process.descriptors?.forgetAll(at: time)
      for known in process.threads.values where known.task.tid != 0 { thread(known.task)?.silentSince = time }
    }
  }

  package func end(at time: Nanoseconds) {
    for thread in threads.values { close(thread, at: time) }
    threads = [:]
    byGlobalID = [:]
    latest = nil
    isOn = false
  }

  package func add(_ event: TraceEvent, of task: TaskID, cpu: Int32, at time: Nanoseconds) {
    let thread = thread(task, cpu: cpu)
    if case .waking(let id, let name, let isFromInterrupt) = event {
      // Before its `exec`, a launched command has no other events.
      let source = thread?.entry.process.isHeld == false ? thread : nil
      if let source { noteRunning(source, cpu: cpu, at: time) }
      return wake(id, name: name, by: source, task: task, isFromInterrupt: isFromInterrupt, at: time)
    }
    guard let thread else { return }
    if case .switchIn = event { return switchIn(thread, cpu: cpu, at: time) }
    noteRunning(thread, cpu: cpu, at: time)
    switch event {
    case .callEntry(let number, let arguments): enterCall(thread, number: number, arguments: arguments, at: time)
    case .callExit(let number, let result): leaveCall(thread, number: number, result: result, at: time)
    case .faultEntry(let address, let isPresent, let isWrite, let isInKernel):
      enterFault(thread, address: address, access: (isPresent, isWrite, isInKernel), at: time)
    case .faultExit(let isMajor): leaveFault(thread, isMajor: isMajor, at: time)
    case .interruptEntry(let name): enterInterrupt(thread, name: name, at: time)
    case .interruptExit: leaveInterrupt(thread, at: time)
    case .leaving(let id, let state, let priority):
      if thread.globalID == nil { (thread.globalID, byGlobalID[id]) = (id, thread) }
      thread.leaving = (state, priority)
    case .switchOut(let isPreempted): switchOut(thread, isPreempted: isPreempted, at: time)
    case .switchIn, .waking: break
    }
  }

  /// Keeps the stack of an event, which itself follows without one.
  package func add(
    _ sample: RawSample, unwound: UnwoundStack?, for event: TraceEvent, of task: TaskID, cpu: Int32,
    at time: Nanoseconds
  ) {
    guard let thread = thread(task, cpu: cpu) else { return }
    switch event {
    case .callEntry, .faultEntry(_, _, _, isInKernel: false): thread.entry.process.isLoading = false
    case .waking(_, _, isFromInterrupt: true): return
    default: break
    }
    var isInFutex = thread.call != nil && thread.knownCall?.isFutex == true
    if case .callEntry(let number, _) = event { isInFutex = call(number: number, of: thread).isFutex }
    if case .switchOut = event { thread.kernelStack = stacks.stack(ofKernelChain: sample.kernelChain) }
    var own = sample
    own.kernelChain = UnsafeBufferPointer(start: nil, count: 0)
    let frames = isInFutex ? stacks.restoringTailCaller(of: own, in: thread.entry, unwound: unwound) : unwound
    let stack = stacks.stack(of: own, in: thread.entry, unwound: frames)
    let (kind, key): (StackKind, Int64) =
      switch event {
      case .callEntry(let number, _): (.call, number)
      case .faultEntry(let address, _, _, _): (.fault, Int64(bitPattern: address))
      case .interruptEntry: (.interrupt, 0)
      case .waking(let id, _, _): (.wakeUp, Int64(id))
      default: (.contextSwitch, 0)
      }
    thread.pendingStacks[kind.rawValue] = TracedThread.PendingStack(stack: stack, time: time, key: key)
  }

  /// Takes an event after the task tracker has.
  package func handle(_ event: TaskEvent, at time: Nanoseconds) {
    switch event {
    case .fork(let task, _):
      guard let thread = thread(task), thread.state == nil, thread.entry.thread.knownSince == time else { return }
      leave(thread, as: .runnable, log.text("new"), at: time)
      thread.unsplitWaits.beginNewThread()
    case .exec(let task, _):
      guard let thread = thread(task) else { return }
      thread.entry.process.data = DataMap()
      guard thread.state == nil else { return }
      // A launched command's events start in the middle of its `execve`.
      noteRunning(thread, cpu: -1, at: time)
      guard tracing == .system, let execve = systemCalls?.execve else { return }
      resumeCall(thread, number: execve, arguments: [], at: time)
    case .exit(let task):
      if let thread = threads[task.tid] { forget(thread, at: time) }
    default: break
    }
  }

  /// A CPU's ring may have dropped events from `time` on. Any thread that is not known to be running elsewhere may
  /// have had some of them, so nothing that it has open is paired with what comes later.
  package func noteGap(onCPU cpu: Int32, from time: Nanoseconds, until end: Nanoseconds) {
    blindUntil = max(blindUntil, end)
    for process in tasks.table.processes.values { process.descriptors?.forgetAll(at: end) }
    for thread in threads.values where thread.state != .running || thread.lastCPU == cpu {
      // The record that would have corrected a name may be the first that was dropped.
      if thread.state == .running {
        for slot in Slot.file..<Slot.texts + DetailColumn.texts.count { thread.call?.details[slot] = .unknown }
      }
      close(thread, at: time)
    }
  }

  /// Logs all that the thread has open as cut short, and forgets its state.
  func close(_ thread: TracedThread, at time: Nanoseconds) {
    for row in openRows(of: thread, at: time) { log.add(row) }
    thread.run = nil
    thread.absence = nil
    thread.call = nil
    thread.endedCall = nil
    thread.unsplitWaits = UnsplitWaits()
    thread.kernelStack = .absent
    thread.fault = nil
    thread.interrupts = []
    thread.state = nil
    thread.silentSince = nil
    thread.callNumber = nil
    thread.hasEnteredCall = false
    thread.leaving = nil
    thread.earlyWake = nil
    thread.pendingStacks = InlineArray(repeating: nil)
  }

  private func forget(_ thread: TracedThread, at time: Nanoseconds) {
    if thread.state == .running {
      thread.advance(to: time)
      logUnsampledTime(of: thread, at: time, keeping: .zero)
      thread.run?.name = log.text("exit")
      thread.run?.end = time
      if let run = thread.run.take() { log.add(run) }
    }
    close(thread, at: time)
    threads[thread.entry.thread.task.tid] = nil
    latest = nil
    if let id = thread.globalID { byGlobalID[id] = nil }
  }

  /// The events that are under way, as they stand at `time`.
  private func openRows(at time: Nanoseconds) -> [TraceRow] {
    // A lost record, or another thread's `exec`, can end a thread without an exit of its own.
    for thread in threads.values where thread.entry.thread.record.end != nil { forget(thread, at: thread.charged) }
    return threads.sorted { $0.key < $1.key }.flatMap { openRows(of: $0.value, at: time) }
  }

  private func openRows(of thread: TracedThread, at time: Nanoseconds) -> [TraceRow] {
    thread.advance(to: time)
    var rows = thread.run.map { [$0.end == nil ? $0.cut(at: time) : $0] } ?? []
    rows += thread.absence.map { absenceRows($0.cut(at: time)) } ?? []
    rows += thread.unsplitWaits.rows.flatMap(absenceRows) + (thread.endedCall.map { [$0] } ?? [])
    // A fault in the kernel is only a try until it is resolved.
    let fault = thread.faultAccess.isInKernel && thread.fault?.waitTime == .zero ? nil : thread.fault
    return rows + ([thread.call, fault].compactMap { $0 } + thread.interrupts).map { $0.cut(at: time) }
  }

  /// Ends the kept stretch here, if there is one, so that what is under way counts from now in the next.
  func restart(at time: Nanoseconds) {
    for thread in threads.values {
      for row in openRows(of: thread, at: time) { log.add(row) }
      if thread.run?.end != nil { thread.run = nil }
      thread.endedCall = nil
      thread.unsplitWaits.giveUp()
      thread.updateOpenRows { $0.restart(at: time) }
      thread.unsampled = .zero
      thread.silentSince = thread.silentSince.map { _ in time }
    }
  }

  /// Gives the open events their stacks in the next segment.
  func moveStacks(_ carry: (StackID) -> StackID) {
    for thread in threads.values {
      thread.updateOpenRows { row in
        row.stack = carry(row.stack)
        guard row.kind == .waits, row.details[Slot.kernelStack] != .unknown else { return }
        row.details[Slot.kernelStack] = carry(StackID(Int(row.details[Slot.kernelStack]))).detail
      }
      thread.kernelStack = carry(thread.kernelStack)
      if let early = thread.earlyWake { thread.earlyWake?.waker.stack = carry(early.waker.stack) }
      for index in thread.pendingStacks.indices {
        thread.pendingStacks[index] = thread.pendingStacks[index].map {
          TracedThread.PendingStack(stack: carry($0.stack), time: $0.time, key: $0.key)
        }
      }
    }
  }
}
