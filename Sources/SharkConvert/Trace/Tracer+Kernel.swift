import SharkModel
import SharkPerf

/// System calls, page faults and interrupts.
extension Tracer {
  func call(number: Int64, of thread: TracedThread) -> KnownCall {
    let is32Bit = data(of: thread).is32Bit
    let key = is32Bit ? number ^ 1 << 40 : number
    if let known = knownCalls[key] { return known }
    let call = systemCalls?.call(number: number, is32Bit: is32Bit) ?? SystemCall(unlisted: "syscall_\(number)")
    let found = KnownCall(call, name: log.text(call.name))
    if knownCalls.count < Limits.traceTexts { knownCalls[key] = found }
    return found
  }

  func enterCall(_ thread: TracedThread, number: Int64, arguments: InlineArray<6, Int64>, at time: Nanoseconds) {
    abandonFault(thread)
    if let earlier = thread.call { log.add(earlier.cut(at: earlier.start + earlier.cpuTime + earlier.waitTime)) }
    if thread.endedCall != nil, let ended = thread.endedCall.take() { log.add(ended) }
    let known = call(number: number, of: thread)
    var row = thread.row(.syscalls, known.name, at: time)
    row.stack = thread.takeStack(.call, key: number, at: time)
    for index in 0..<6 { row.details[Slot.arguments + index] = known.call.argument(index, from: arguments[index]) }
    name(&row, as: known, in: thread)
    followDescriptors(through: row, as: known, in: thread, at: time)
    thread.knownCall = known
    thread.call = row
    thread.callNumber = number
    thread.hasEnteredCall = true
  }

  /// For a call that began before tracing did.
  func resumeCall(_ thread: TracedThread, number: Int64, arguments: [Int64], at time: Nanoseconds) {
    enterCall(thread, number: number, arguments: InlineArray { $0 < arguments.count ? arguments[$0] : 0 }, at: time)
    thread.call?.isCut = true
    if arguments.isEmpty { thread.call?.details = InlineArray(repeating: .unknown) }
  }

  func leaveCall(_ thread: TracedThread, number: Int64, result: Int64, at time: Nanoseconds) {
    abandonFault(thread)
    thread.dropStack(.call)
    // `rt_sigreturn` restores every register, and with that its own number becomes -1. An `exec` leaves as `execve`.
    let isSame = thread.callNumber.map { $0 == number || number == -1 || $0 == systemCalls?.execveat } ?? false
    if !isSame {
      // A seccomp filter refuses a call before its entry is traced.
      guard thread.hasEnteredCall, number >= 0 else { return }
      resumeCall(thread, number: number, arguments: [], at: time)
    }
    guard var row = thread.call.take() else { return }
    row.end = time
    row.details[Slot.result] = result
    thread.callNumber = nil
    if let known = thread.knownCall { followDescriptors(through: row, as: known, in: thread, at: time) }
    if naming == .byKernel && thread.knownCall?.hasLateNames == true { thread.endedCall = row } else { log.add(row) }
    // `mremap` is the one call that moves a mapping and does not report it.
    if number == systemCalls?.mremap && result > 0 && !row.isCut {
      data(of: thread).move(
        from: UInt64(bitPattern: row.details[Slot.arguments]), to: UInt64(result), size: row.details[Slot.arguments + 2]
      )
    }
  }

  func enterFault(
    _ thread: TracedThread, address: UInt64, access: FaultKind.Access,
    at time: Nanoseconds
  ) {
    // The copy of a stack at a switch ends in a fault of its own.
    if thread.leaving != nil && access.isInKernel { return }
    abandonFault(thread)
    var row = thread.row(.faults, .unknown, at: time)
    row.stack = thread.takeStack(.fault, key: Int64(bitPattern: address), at: time)
    if !row.stack.exists && access.isInKernel { row.stack = thread.call?.stack ?? .absent }
    // An address in the upper half is the kernel's, and is never stored.
    row.details[Slot.address] = Int64(exactly: address) ?? .unknown
    thread.fault = row
    thread.faultAccess = access
  }

  func leaveFault(_ thread: TracedThread, isMajor: Bool, at time: Nanoseconds) {
    guard var row = thread.fault.take() else { return }
    let mapping = data(of: thread)[RuntimeAddress(UInt64(bitPattern: row.details[Slot.address]))]
    let kind = FaultKind(in: mapping?.backing, isMajor: isMajor, access: thread.faultAccess)
    row.end = time
    row.name = log.text(kind.rawValue)
    row.details[Slot.mapping] = mapping?.name ?? .unknown
    log.add(row)
  }

  /// A fault that the kernel did not resolve has no end. In user code it led to a signal; in the kernel it was a try.
  private func abandonFault(_ thread: TracedThread) {
    guard thread.fault != nil, var row = thread.fault.take() else { return }
    thread.call?.cpuTime += row.cpuTime
    if thread.faultAccess.isInKernel { return }
    row.name = log.text(FaultKind.unresolved.rawValue)
    row.cpuTime = .zero
    row.waitTime = .zero
    row.isCut = true
    log.add(row)
  }

  func enterInterrupt(_ thread: TracedThread, name: String, at time: Nanoseconds) {
    var row = thread.row(.interrupts, log.text(name), at: time)
    row.stack = thread.takeStack(.interrupt, at: time)
    // Only a hard interrupt can land on a soft one, so anything deeper has lost its exit.
    if thread.interrupts.count == 2 { log.add(thread.interrupts.removeFirst().cut(at: time)) }
    thread.interrupts.append(row)
  }

  func leaveInterrupt(_ thread: TracedThread, at time: Nanoseconds) {
    guard var row = thread.interrupts.popLast() else { return }
    row.end = time
    log.add(row)
  }

  package func map(_ region: MappedRegion, in task: TaskID) {
    if let thread = thread(task) { data(of: thread).insert(region, name: log.text) }
  }

  /// A process from before the trace is looked up when it is first needed.
  func data(of thread: TracedThread) -> DataMap {
    if let known = thread.entry.process.data { return known }
    let map = DataMap()
    for region in inspector.regions(of: thread.entry.thread.task.pid) { map.insert(region, name: log.text) }
    thread.entry.process.data = map
    return map
  }
}
