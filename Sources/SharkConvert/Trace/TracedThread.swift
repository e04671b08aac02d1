import SharkModel

/// What one thread is in the middle of.
final class TracedThread {
  /// A stack arrives on another ring than its event, just before it.
  struct PendingStack {
    let stack: StackID
    let time: Nanoseconds
    /// What tells its event from others of the kind: an address, or a thread's ID.
    let key: Int64
  }

  let entry: TaskEntry
  /// Nil before the thread's first record, and after a loss.
  var state: ThreadState?
  /// Set while nothing has been heard of the thread since tracing began, at that time.
  var silentSince: Nanoseconds?
  var wasRunnableAtFirst = false
  /// The time up to which the open events have been charged.
  var charged = Nanoseconds.zero
  var lastCPU: Int32 = -1
  var globalID: Int32?

  /// The current run interval; off the CPU, the last one, which learns how long the thread stays away.
  var run: TraceRow?
  /// The wait for a wake-up or for a CPU.
  var absence: TraceRow?
  var call: TraceRow?
  var callNumber: Int64?
  /// What `call`, or else `endedCall`, is.
  var knownCall: KnownCall?
  /// A call that has returned, and whose names may still follow.
  var endedCall: TraceRow?
  /// The texts of its descriptors, as the kernel last described them.
  var descriptors = DescriptorTexts()
  /// An exit with no entry is a call of its own only once the thread's calls are being followed.
  var hasEnteredCall = false
  var fault: TraceRow?
  var faultAccess: FaultKind.Access = (nil, nil, false)
  var interrupts: [TraceRow] = []

  var leaving: (state: Int64, priority: Int64)?
  /// A wake-up can come a moment before the switch that it undoes.
  var earlyWake: (time: Nanoseconds, waker: Waker)?
  var pendingStacks = InlineArray<5, PendingStack?>(repeating: nil)
  /// That of the switch that is about to come.
  var kernelStack = StackID.absent
  var unsplitWaits = UnsplitWaits()
  /// Time on the CPU that no timer sample stands for yet.
  var unsampled = Nanoseconds.zero

  private static let oldestPendingStack = Nanoseconds.milliseconds(5)

  init(_ entry: TaskEntry) { self.entry = entry }

  var isIdleTask: Bool { entry.thread.task.tid == 0 }

  func row(_ kind: TraceSeries, _ name: Int64, at time: Nanoseconds) -> TraceRow {
    var row = TraceRow(kind, name, thread: entry.thread.id, start: time)
    row.cpu = lastCPU
    return row
  }

  /// Charges the time since the last record: on the CPU to the innermost open event, and off it to all that wait.
  func advance(to time: Nanoseconds) {
    let elapsed = max(.zero, time - charged)
    charged += elapsed
    guard let state else { return }
    guard state == .running else {
      absence?.waitTime += elapsed
      call?.waitTime += elapsed
      fault?.waitTime += elapsed
      return
    }
    run?.cpuTime += elapsed
    unsampled += elapsed
    if !interrupts.isEmpty {
      interrupts[interrupts.count - 1].cpuTime += elapsed
    } else if fault != nil {
      fault?.cpuTime += elapsed
    } else {
      call?.cpuTime += elapsed
    }
  }

  func takeStack(_ kind: StackKind, key: Int64 = 0, at time: Nanoseconds) -> StackID {
    guard let pending = pendingStacks[kind.rawValue].take(), pending.key == key else { return .absent }
    // A virtual machine can be paused between a stack and its event. The stack of a call or switch is dropped as that
    // ends, so it needs no age limit.
    let isFresh = kind == .call || kind == .contextSwitch || time - pending.time < Self.oldestPendingStack
    return isFresh ? pending.stack : .absent
  }

  func dropStack(_ kind: StackKind) { pendingStacks[kind.rawValue] = nil }

  /// Changes each event that is under way.
  func updateOpenRows(_ change: (inout TraceRow) -> Void) {
    func update(_ row: inout TraceRow?) {
      guard var open = row else { return }
      change(&open)
      row = open
    }
    update(&run)
    update(&absence)
    update(&call)
    update(&fault)
    update(&endedCall)
    for index in interrupts.indices { change(&interrupts[index]) }
    unsplitWaits.updateRows(change)
  }
}

/// A system call, with what each of its events needs.
final class KnownCall {
  let call: SystemCall
  let name: Int64
  let cause: WaitCause
  let isFutex: Bool
  /// Whether the kernel may have more to say of it as it returns.
  let hasLateNames: Bool

  init(_ call: SystemCall, name: Int64) {
    self.call = call
    self.name = name
    cause = WaitCause(call: call.name)
    isFutex = call.name == FutexOperation.call
    hasLateNames = call.shape.givesDescriptor || call.shape.named.contains { $0.role == .path || $0.role == .address }
  }
}

struct Waker {
  let name: Int64
  var tid = Int64.unknown
  var stack = StackID.absent
}

/// The kinds of event that have stacks. Each has an allowance of its own, so that a flood of one starves no other.
package enum StackKind: Int, CaseIterable, Sendable { case call, fault, interrupt, contextSwitch, wakeUp }
