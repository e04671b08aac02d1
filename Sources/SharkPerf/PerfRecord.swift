import SharkModel

/// A record from the kernel. A sample points into the bytes that it was decoded from.
package struct PerfRecord {
  package enum Body {
    case sample(PerfSample)
    case task(TaskEvent)
    case contextSwitch(isOut: Bool, isPreempted: Bool)
    case lost(Int64)
    /// The user's call chain of the thread's earlier samples that have this cookie.
    case deferredChain(cookie: UInt64, UnsafeBufferPointer<UInt64>)
    case throttle
    case other
  }

  /// The thread that was running.
  package var task = TaskID(pid: 0, tid: 0)
  package var time = Nanoseconds.zero
  package var cpu: Int32 = -1
  /// The event that wrote it. Inherited copies of an event share its ID.
  package var eventID: UInt64 = 0
  package var body = Body.other

  package init() {}
}

/// A change in the life of a process or thread.
package enum TaskEvent: Equatable, Sendable {
  case fork(TaskID, parent: TaskID)
  case exec(TaskID, name: String)
  case rename(TaskID, name: String)
  case map(TaskID, MappedRegion)
  case exit(TaskID)
  /// The final count of a task's inherited event, which for Shark's own is its CPU time.
  case count(TaskID, Int64)
}

package struct PerfSample {
  package var address = RuntimeAddress(0)
  package var isInKernel = false
  /// That of a fault, where the event asks for it.
  package var dataAddress: UInt64 = 0
  /// How many occurrences it stands for, where the event says.
  package var period: Int64?
  /// The kernel's stack, leaf first.
  package var kernelChain = UnsafeBufferPointer<UInt64>(start: nil, count: 0)
  /// The user's program counter, and then the return addresses that frame pointers lead to.
  package var userChain = UnsafeBufferPointer<UInt64>(start: nil, count: 0)
  /// Set where the kernel put that off until the thread left it, as `perf record --call-graph fp,defer` asks.
  package var deferralCookie: UInt64?
  /// Empty for a kernel thread, and for a process that has given up its memory on its way out.
  package var registers = UnsafeRawBufferPointer(start: nil, count: 0)
  package var registerMask: UInt64 = 0
  package var is32Bit = false
  /// The counts of a group's events, and the last branches as three words each. Only imports have them.
  package var groupValues = UnsafeBufferPointer<UInt64>(start: nil, count: 0)
  package var branches = UnsafeBufferPointer<UInt64>(start: nil, count: 0)
  /// A tracepoint's own fields.
  package var raw = UnsafeRawBufferPointer(start: nil, count: 0)
  /// The bytes from the stack pointer up that the kernel could copy.
  package var stack = UnsafeRawBufferPointer(start: nil, count: 0)

  package init() {}
}
