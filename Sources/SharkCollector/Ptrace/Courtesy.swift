import SharkModel

/// Says when a thread must not be stopped. A thread can have only one tracer, so a stop at the wrong moment would fail
/// the target's own call of ptrace, or cost a set-user-ID program its privileges.
enum Courtesy {
  enum Reason {
    /// It is over in a moment, and is no gap.
    case passing
    case debugger(String)
  }

  /// In this much CPU time after its `fork`, a child has asked to be traced, or has called `exec`.
  private static let forkGrace = Nanoseconds.milliseconds(2)
  /// A debugger attaches as it starts, or as its child does.
  private static let debuggerGrace = Nanoseconds.seconds(1)
  /// A debugger that has not run for this long is not about to attach.
  private static let debuggerIdleness = Nanoseconds.milliseconds(10)

  static func reasonToLeave(_ thread: WatchedThread, debuggers: [Int32: WatchedProcess], at now: Nanoseconds) -> Reason?
  {
    let process = thread.process
    let isJustForked = process.isForked && thread.task.tid == process.pid && thread.times.onCPU < forkGrace
    let isInExec = thread.execRepeatedAt.map { thread.times.onCPU - $0 < forkGrace } ?? false
    let hasNewHelper = process.helpers.values.contains { now - $0 < debuggerGrace }
    if process.isHeld || isJustForked || isInExec || hasNewHelper { return .passing }
    if let parent = process.parent, parent.isDebugger, now - process.start < debuggerGrace {
      return .debugger(parent.name)
    }
    let starting = debuggers.values.first { debugger in
      debugger !== process && now - debugger.start < debuggerGrace
        && debugger.threads.values.contains { $0.state != .blocked || now - $0.lastChange < debuggerIdleness }
    }
    return starting.map { .debugger($0.name) }
  }
}
