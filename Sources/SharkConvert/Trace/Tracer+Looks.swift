import SharkModel

/// What a sampler saw of a thread at one of its looks.
package struct ThreadLook: Sendable {
  package enum State: Sendable {
    case running
    case runnable
    /// The reading is nil where the thread woke while it was read.
    case blocked(ThreadReading?)
  }

  package let task: TaskID
  package let state: State
  package let cpu: Int32
  /// Whether it has come onto a CPU since it was last seen, and how long it waited for that.
  package var hasRun = false
  package var waitForCPU = Nanoseconds.zero

  package init(task: TaskID, state: State, cpu: Int32) {
    self.task = task
    self.state = state
    self.cpu = cpu
  }
}

/// Thread states from looks at random times, where the kernel reports no switches. A state lasts from the look that saw
/// it to the next, so the totals are right on average, and an interval shorter than a look may be missed.
extension Tracer {
  package func add(_ look: ThreadLook, at time: Nanoseconds) {
    guard let thread = thread(look.task) else { return }
    if thread.state == nil && !(thread.silentSince != nil && look.state.reading != nil) {
      noteRunning(thread, cpu: look.cpu, at: time)
    }
    // No look can see that a sleeping thread has been woken, but the kernel has counted its wait for a CPU.
    if thread.state == .blocked && (look.hasRun || !look.state.isBlocked) {
      endWait(of: thread, by: Waker(name: .unknown), at: max(thread.charged, time - look.waitForCPU))
    }
    switch look.state {
    case .running:
      if thread.state != .running { switchIn(thread, cpu: look.cpu, at: time) }
    case .runnable:
      if thread.state == .running { leaveCPU(thread, isPreempted: true, at: time) }
    case .blocked(let reading):
      if thread.state == .runnable { switchIn(thread, cpu: look.cpu, at: time) }
      if thread.state == .running { leaveCPU(thread, isPreempted: false, at: time) }
      if let reading { add(reading) }
    }
  }

  /// A sample that was asked for at a look, and may have come much later.
  package func add(lookedSample stack: StackID, weight: Nanoseconds, of task: TaskID, at time: Nanoseconds) {
    if let thread = thread(task) { logRunning(thread, stack: stack, weight: weight, at: time) }
  }

  private func leaveCPU(_ thread: TracedThread, isPreempted: Bool, at time: Nanoseconds) {
    thread.advance(to: time)
    switchOut(thread, isPreempted: isPreempted, at: time)
  }
}

extension ThreadLook.State {
  fileprivate var isBlocked: Bool { if case .blocked = self { true } else { false } }
  fileprivate var reading: ThreadReading? { if case .blocked(let reading) = self { reading } else { nil } }
}
