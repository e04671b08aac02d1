import SharkModel

/// What a sampler saw of a thread at one of its looks.
package struct ThreadLook: Sendable {
  package let task: TaskID
  package let state: ThreadState
  package let cpu: Int32
  /// Whether it has come onto a CPU since it was last seen, and how long it waited for that.
  package var hasRun = false
  package var waitForCPU = Nanoseconds.zero

  package init(task: TaskID, state: ThreadState, cpu: Int32) {
    self.task = task
    self.state = state
    self.cpu = cpu
  }
}

/// Thread states from looks at random times, where the kernel reports no switches. A state lasts from the look that saw
/// it to the next, so the totals are right on average, and an interval shorter than a look may be missed.
extension Tracer {
  /// A new thread counts as what its first look finds.
  package func awaitLook(at task: TaskID, from time: Nanoseconds) {
    if let thread = thread(task), thread.state == nil { thread.silentSince = time }
  }

  package func add(_ look: ThreadLook, at time: Nanoseconds) {
    guard let thread = thread(look.task) else { return }
    guard thread.state != nil else { return begin(thread, with: look, at: time) }
    // No look can see that a sleeping thread has been woken, but the kernel has counted its wait for a CPU.
    if thread.state == .blocked && (look.hasRun || look.state != .blocked) {
      endWait(of: thread, by: Waker(name: .unknown), at: max(thread.charged, time - look.waitForCPU))
    }
    switch look.state {
    case .running:
      if thread.state != .running { switchIn(thread, cpu: look.cpu, at: time) }
    case .runnable:
      if thread.state == .running { leaveCPU(thread, isPreempted: true, at: time) }
    case .blocked:
      // That count also says how long ago a runnable thread may have gone to sleep.
      let waitEnd = thread.state == .runnable ? thread.absence.map { $0.start + look.waitForCPU } : nil
      let start = max(thread.charged, min(time, waitEnd ?? time))
      if thread.state == .runnable { switchIn(thread, cpu: look.cpu, at: start) }
      if thread.state == .running { leaveCPU(thread, isPreempted: false, at: start) }
    }
  }

  /// A sample that was asked for at a look, and may have come much later.
  package func add(lookedSample stack: StackID, weight: Nanoseconds, of task: TaskID, at time: Nanoseconds) {
    if let thread = thread(task) { logRunning(thread, stack: stack, weight: weight, at: time) }
  }

  private func begin(_ thread: TracedThread, with look: ThreadLook, at time: Nanoseconds) {
    guard look.state != .running else { return noteRunning(thread, cpu: look.cpu, at: time) }
    let name = log.text(look.state == .blocked ? WaitCause.unknown.rawValue : "new")
    leave(thread, as: look.state, name, at: thread.silentSince.take() ?? time)
    thread.absence?.isCut = true
  }

  private func leaveCPU(_ thread: TracedThread, isPreempted: Bool, at time: Nanoseconds) {
    thread.advance(to: time)
    switchOut(thread, isPreempted: isPreempted, at: time)
  }
}
