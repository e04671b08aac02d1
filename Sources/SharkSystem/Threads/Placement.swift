import CLinux
import SharkModel
import Synchronization

/// Keeps Shark's threads off the CPUs that its target is using, while enough others are left. The scheduler by itself
/// often wakes the recorder on the very CPU whose sample woke it, which stops the target meanwhile.
package struct Placement {
  private let allowed = Set(Self.allowedCPUs)
  private var current: Set<Int32>
  private var lastUse: [Int32: Nanoseconds] = [:]

  /// Rings are emptied in batches, so a busy CPU does not have samples in each.
  private static let memory = Nanoseconds.milliseconds(100)
  /// The recorder confines itself only to a set with one CPU for this many that the target uses.
  private static let busyCPUsForEachOwn = 4
  private static let maskWords = 128
  /// Threads that have a CPU of their own to stay on.
  private static let pinnedThreads = Mutex(Set<Int32>())

  package init() { current = allowed }

  /// The CPUs that the calling thread may run on.
  package static var allowedCPUs: [Int32] {
    var mask = [UInt64](repeating: 0, count: maskWords)
    _ = shark_get_affinity(&mask, mask.count * 8)
    return (0..<Int32(maskWords * 64)).filter { mask[Int($0) / 64] >> UInt64($0 % 64) & 1 != 0 }
  }

  package static var currentCPU: Int32 { shark_current_cpu() }

  /// Where the recorder should run.
  package static func choose(among allowed: Set<Int32>, busy: Set<Int32>) -> Set<Int32> {
    let free = allowed.subtracting(busy)
    return free.count * busyCPUsForEachOwn >= max(1, busy.count) ? free : allowed
  }

  /// Notes that the target has just used these CPUs.
  package mutating func noteUse(of cpus: Set<Int32>, at now: Nanoseconds) {
    for cpu in cpus { lastUse[cpu] = now }
    let busy = lastUse.filter { now - $0.value < Self.memory }.keys
    move(to: Self.choose(among: allowed, busy: Set(busy)))
  }

  package mutating func useAllCPUs() { move(to: allowed) }

  private mutating func move(to cpus: Set<Int32>) {
    guard cpus != current else { return }
    current = cpus
    Self.pinnedThreads.withLock { pinned in
      // It is only a preference, so a refusal changes nothing.
      for thread in LiveProcess.current.threads where !pinned.contains(thread) { _ = Self.confine(thread, to: cpus) }
    }
  }

  /// Keeps the calling thread on that CPU, and returns its ID. Nil where it may not run there.
  package static func pinCurrentThread(to cpu: Int32) -> Int32? {
    let thread = shark_gettid()
    pinnedThreads.withLock { _ = $0.insert(thread) }
    return confine(thread, to: [cpu]) ? thread : nil
  }

  /// Has the calling thread run where the main one does.
  package static func unpinCurrentThread() {
    let thread = shark_gettid()
    pinnedThreads.withLock { pinned in
      pinned.remove(thread)
      let list = LiveProcess.current.status("Cpus_allowed_list") ?? ""
      _ = confine(thread, to: Set(Machine.cpuList(list).map(Int32.init)))
    }
  }

  private static func confine(_ thread: Int32, to cpus: Set<Int32>) -> Bool {
    var mask = [UInt64](repeating: 0, count: maskWords)
    for cpu in cpus { mask[Int(cpu) / 64] |= 1 << UInt64(cpu % 64) }
    return shark_set_affinity(thread, mask, mask.count * 8) == 0
  }
}
