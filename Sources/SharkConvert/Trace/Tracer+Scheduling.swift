import SharkModel
import SharkPerf

/// Running, runnable and blocked.
extension Tracer {
  /// Any record of a thread's own shows that it is on a CPU.
  func noteRunning(_ thread: TracedThread, cpu: Int32, at time: Nanoseconds) {
    if thread.state != .running {
      let start = thread.silentSince ?? time
      // Its switch onto the CPU went unseen, so when its absence ended is not known.
      if thread.state != nil { close(thread, at: thread.charged) }
      thread.state = .running
      thread.silentSince = nil
      thread.charged = start
      thread.lastCPU = cpu
      thread.run = thread.row(.running, .unknown, at: start)
      thread.run?.isCut = true
    }
    if thread.lastCPU < 0 {
      thread.lastCPU = cpu
      thread.run?.cpu = cpu
    }
    thread.advance(to: time)
  }

  func switchOut(_ thread: TracedThread, isPreempted: Bool, at time: Nanoseconds) {
    let leaving = thread.leaving.take()
    let stack = thread.takeStack(.contextSwitch, at: time)
    let kernelStack = exchange(&thread.kernelStack, with: .absent)
    logUnsampledTime(of: thread, at: time, keeping: period)
    // The low byte of `prev_state` has a bit for each way to sleep; 4 and 8 are those for a stop.
    let isRunnable = leaving.map { $0.state & 0xFF == 0 } ?? isPreempted
    let call = thread.callNumber.map { self.call(number: $0, of: thread) }
    var cause = call?.cause ?? (tracing == .system ? .other : .unknown)
    if thread.fault != nil && !thread.faultAccess.isInKernel { cause = .pageFault }
    // In the kernel the user's stack stands still, so a call and a switch within it can share one.
    let shared = stack.exists ? stack : thread.fault?.stack ?? thread.call?.stack ?? .absent
    if stacks.isWaitForGIL(shared) { cause = .interpreterLock }
    if (leaving?.state ?? 0) & 0xC != 0 { cause = .stopped }
    let name = log.text(isRunnable ? (call?.call.name == "sched_yield" ? "yielded" : "preempted") : cause.rawValue)
    if thread.call?.stack.exists == false { thread.call?.stack = shared }
    if thread.fault?.stack.exists == false { thread.fault?.stack = shared }
    thread.run?.end = time
    thread.run?.name = name
    thread.run?.stack = shared
    // The kernel's numbers are 100 more than those of `ps` and `top`.
    thread.run?.details[Slot.priority] = leaving.map { $0.priority - 100 } ?? .unknown
    if thread.isIdleTask || time < blindUntil { return close(thread, at: time) }
    thread.run?.details[Slot.blocked] = 0
    thread.run?.details[Slot.runnable] = 0
    leave(thread, as: isRunnable ? .runnable : .blocked, name, at: time)
    thread.absence?.stack = shared
    guard !isRunnable else { return }
    thread.absence?.details[Slot.call] = call?.name ?? .unknown
    thread.absence?.details[Slot.kernelStack] = kernelStack.detail
    thread.absence?.details[Slot.fileOfWait] = fileOfWait(of: thread, isForFault: cause == .pageFault)
  }

  private func fileOfWait(of thread: TracedThread, isForFault: Bool) -> Int64 {
    guard isForFault, let address = thread.fault?.details[Slot.address] else {
      let file = thread.call?.details[Slot.file] ?? .unknown
      return tracing == .system && file != unnamedFile ? file : .unknown
    }
    let mapping = data(of: thread)[RuntimeAddress(UInt64(bitPattern: address))]
    return mapping.flatMap { $0.backing == .anonymous ? nil : $0.name } ?? .unknown
  }

  func leave(_ thread: TracedThread, as state: ThreadState, _ name: Int64, at time: Nanoseconds) {
    thread.state = state
    thread.charged = time
    thread.absence = thread.row(state == .blocked ? .waits : .runnable, name, at: time)
  }

  func switchIn(_ thread: TracedThread, cpu: Int32, at time: Nanoseconds) {
    if thread.state == .running { close(thread, at: thread.charged) }
    thread.dropStack(.contextSwitch)
    thread.kernelStack = .absent
    if let start = thread.silentSince.take() {
      let state: ThreadState = thread.wasRunnableAtFirst ? .runnable : .blocked
      leave(thread, as: state, log.text(WaitCause.unknown.rawValue), at: start)
      thread.absence?.isCut = true
    }
    if let early = thread.earlyWake.take(), let start = thread.absence?.start, start - early.time < .microseconds(50) {
      endWait(of: thread, by: early.waker, at: start)
    }
    thread.advance(to: time)
    if let absence = thread.absence, thread.state == .runnable,
      inspector.wasThrottled(thread.entry.thread.task.pid, during: min(absence.start, time)..<time)
    {
      if thread.run?.name == absence.name { thread.run?.name = log.text("throttled") }
      thread.absence?.name = log.text("throttled")
    }
    if !seesWakeUps && thread.state == .blocked { holdWait(of: thread) }
    endAbsence(of: thread, at: time)
    if let run = thread.run { log.add(run) }
    let hasMigrated = thread.lastCPU >= 0 && thread.lastCPU != cpu
    thread.state = .running
    thread.charged = time
    thread.lastCPU = cpu
    thread.run = thread.row(.running, .unknown, at: time)
    thread.run?.details[Slot.migrated] = hasMigrated ? 1 : 0
  }

  /// `source` is nil for a waker outside the target.
  func wake(
    _ id: Int32, name: String, by source: TracedThread?, task: TaskID, isFromInterrupt: Bool, at time: Nanoseconds
  ) {
    let woken = byGlobalID[id] ?? (inspector.seesGlobalIDs ? knownThread(id) : nil)
    guard woken != nil || source != nil else { return }
    let stack = source?.takeStack(.wakeUp, key: Int64(id), at: time) ?? .absent
    // A release of a lock is the call that wakes, so one stack serves both.
    if source?.call?.stack.exists == false && !isFromInterrupt { source?.call?.stack = stack }
    // An interrupt only borrows the thread that it lands on.
    let waker =
      isFromInterrupt || task.tid == 0
      ? Waker(name: log.text(isFromInterrupt ? "[interrupt]" : "[idle or outside the container]"))
      : Waker(
        name: log.text(
          (source?.entry ?? tasks.table.liveOrJustEnded(task))?.thread.record.name ?? inspector.name(of: task)
            ?? "[ended]"),
        tid: task.tid < 0 ? .unknown : Int64(task.tid), stack: stack)
    if let source, !isFromInterrupt {
      var row = source.row(.wakeups, log.text(name), at: time)
      row.stack = stack
      row.details[Slot.wokenTID] =
        (woken?.entry.thread.task.tid ?? (inspector.seesGlobalIDs ? id : nil)).map(Int64.init) ?? .unknown
      log.add(row)
    }
    guard let woken else { return }
    if let start = woken.silentSince.take(), !woken.wasRunnableAtFirst {
      leave(woken, as: .blocked, log.text(WaitCause.unknown.rawValue), at: start)
      woken.absence?.isCut = true
    }
    woken.earlyWake = woken.state == .running ? (time, waker) : nil
    endWait(of: woken, by: waker, at: time)
  }

  func endWait(of thread: TracedThread, by waker: Waker, at time: Nanoseconds) {
    guard thread.state == .blocked, let stack = thread.absence?.stack else { return }
    thread.advance(to: time)
    thread.absence?.details[Slot.waker] = waker.name
    thread.absence?.details[Slot.wakerTID] = waker.tid
    thread.run?.details[Slot.waker] = waker.name
    thread.run?.details[Slot.wakerTID] = waker.tid
    thread.absence?.details[Slot.wakerStack] = waker.stack.detail
    endAbsence(of: thread, at: time)
    leave(thread, as: .runnable, log.text("woken"), at: max(time, thread.charged))
    thread.absence?.stack = stack
  }

  private func endAbsence(of thread: TracedThread, at time: Nanoseconds) {
    guard var absence = thread.absence.take() else { return }
    absence.end = absence.start + absence.waitTime
    thread.run?.details[absence.kind == .waits ? Slot.blocked : Slot.runnable] = absence.waitTime.count
    if absence.kind == .runnable { thread.unsplitWaits.addSeenWait(absence.waitTime) }
    for row in absenceRows(absence) { log.add(row) }
  }

  /// The row, and its like in the series that has all states together.
  func absenceRows(_ row: TraceRow) -> [TraceRow] {
    guard tracing == .threadStates, row.kind != .running else { return [row] }
    let state: ThreadState = row.kind == .waits ? .blocked : .runnable
    var copy = TraceRow(.threadStates, log.text(state.rawValue), thread: row.thread, start: row.start)
    copy.end = row.end
    copy.cpu = row.cpu
    copy.stack = row.stack
    copy.waitTime = row.waitTime
    copy.isCut = row.isCut
    return [row, copy]
  }

  package func add(timerSample stack: StackID, weight: Nanoseconds, of task: TaskID, cpu: Int32, at time: Nanoseconds) {
    guard let thread = thread(task, cpu: cpu) else { return }
    noteRunning(thread, cpu: cpu, at: time)
    thread.unsampled -= weight
    logRunning(thread, stack: stack, weight: weight, at: time)
    logUnsampledTime(of: thread, at: time, keeping: period)
  }

  /// Time on the CPU that the timer missed, as in the kernel without root, still counts, with no stack. `reserve` is
  /// what the next sample may yet stand for.
  func logUnsampledTime(of thread: TracedThread, at time: Nanoseconds, keeping reserve: Nanoseconds) {
    guard tracing == .threadStates, logsUnsampledTime, thread.unsampled > reserve + reserve else { return }
    logRunning(thread, stack: .absent, weight: thread.unsampled - reserve, at: time)
    thread.unsampled = reserve
  }

  func logRunning(_ thread: TracedThread, stack: StackID, weight: Nanoseconds, at time: Nanoseconds) {
    var row = thread.row(.threadStates, log.text(ThreadState.running.rawValue), at: time)
    row.stack = stack
    row.cpuTime = weight
    log.add(row)
  }
}
