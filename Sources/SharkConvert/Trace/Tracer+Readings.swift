import SharkModel
import SharkRuntimes

/// A look at a thread from outside, which holds only if the thread did not run between `time` and its turn in the records.
package struct ThreadReading: Sendable {
  package let task: TaskID
  package let time: Nanoseconds
  package let status: ThreadStatus
  /// The bytes from a blocked thread's stack pointer up.
  package let stack: [UInt8]
  package var runtime: RuntimeReading?
  /// What is behind the first descriptor of its call.
  package var file: String?
  /// From the leaf.
  package var kernelStack: [String] = []

  package init(task: TaskID, time: Nanoseconds, status: ThreadStatus, stack: [UInt8]) {
    self.task = task
    self.time = time
    self.status = status
    self.stack = stack
  }
}

/// What `/proc` adds to the records.
extension Tracer {
  package func add(_ reading: ThreadReading) {
    guard let thread = thread(reading.task) else { return }
    if case .runnable = reading.status {
      thread.wasRunnableAtFirst = true
      return
    }
    let isFirst = thread.silentSince != nil
    if let start = thread.silentSince.take() {
      leave(thread, as: .blocked, .unknown, at: start)
      thread.absence?.isCut = true
    }
    guard thread.state == .blocked, var wait = thread.absence, isFirst || wait.start <= reading.time else { return }
    var cause = WaitCause.other
    if case .blocked(let words, _, _) = reading.status {
      if !wait.stack.exists { wait.stack = stacks.stack(of: reading, in: thread.entry) }
      if let number = words.first {
        let call = call(number: number, of: thread)
        cause = stacks.isWaitForGIL(wait.stack) ? .interpreterLock : call.cause
        wait.details[Slot.call] = call.name
        let file = reading.file.map(log.argumentText)
        if let file, call.cause != .eventWait { wait.details[Slot.fileOfWait] = file }
        if isFirst && tracing == .system {
          resumeCall(thread, number: number, arguments: Array(words.dropFirst()), at: wait.start)
          thread.call?.stack = wait.stack
          if let file {
            thread.call?.details[Slot.texts] = file
            thread.call?.details[Slot.file] = wait.details[Slot.fileOfWait]
          }
        }
      }
    } else if case .blockedInKernel(let function, _) = reading.status {
      cause = function.isEmpty ? .unknown : WaitCause(kernelFunction: function)
      wait.details[Slot.call] = function.isEmpty ? .unknown : log.text(function)
    }
    if isFirst { wait.details[Slot.kernelStack] = stacks.stack(ofKernelFunctions: reading.kernelStack).detail }
    if isFirst || wait.name == log.text(WaitCause.unknown.rawValue) { wait.name = log.text(cause.rawValue) }
    thread.absence = wait
    thread.run?.name = wait.name
    thread.run?.stack = wait.stack
  }

  /// Keeps a wait that has just ended, with the run interval before it, until the kernel's total is next read.
  func holdWait(of thread: TracedThread) {
    guard var wait = thread.absence.take() else { return }
    wait.end = wait.start + wait.waitTime
    thread.run?.details[Slot.blocked] = wait.waitTime.count
    if thread.unsplitWaits.waits.count == UnsplitWaits.mostWaits { logUnsplitWaits(of: thread) }
    thread.unsplitWaits.add((wait, thread.run.take()))
  }

  /// Takes the kernel's total of a thread's waits for a CPU.
  package func add(waitingForCPU total: Nanoseconds, of task: TaskID) {
    // A thread that moves to another CPU's queue has a part of its wait counted early.
    guard let thread = thread(task), thread.state != .runnable else { return }
    guard let parts = thread.unsplitWaits.split(total: total) else {
      logUnsplitWaits(of: thread)
      _ = thread.unsplitWaits.split(total: total)
      return
    }
    for case ((var wait, var run), let part) in parts {
      wait.waitTime -= part
      wait.end = wait.start + wait.waitTime
      run?.details[Slot.blocked] = wait.waitTime.count
      run?.details[Slot.runnable] = part.count
      var woken = TraceRow(.runnable, log.text("woken"), thread: wait.thread, start: wait.start + wait.waitTime)
      woken.end = woken.start + part
      woken.waitTime = part
      woken.stack = wait.stack
      for row in [run, wait, part == .zero ? nil : woken].compactMap({ $0 }).flatMap(absenceRows) { log.add(row) }
    }
  }

  private func logUnsplitWaits(of thread: TracedThread) {
    for row in thread.unsplitWaits.rows.flatMap(absenceRows) { log.add(row) }
    thread.unsplitWaits.giveUp()
  }
}
