import CLinux
import SharkModel

/// Keeps Shark's threads off the CPUs that its target is using, while there are others. The scheduler by itself often
/// wakes the recorder on the very CPU whose sample woke it, which stops the target meanwhile.
package struct Placement {
  /// Bit masks of CPUs, as sched_setaffinity(2) takes them.
  private var allowed = [UInt64](repeating: 0, count: 128)
  private var current: [UInt64]

  private var lastUse: [Int32: Nanoseconds] = [:]

  /// Rings are emptied in batches, so a busy CPU does not have samples in each.
  private static let memory = Nanoseconds.milliseconds(100)

  package init() {
    _ = shark_get_affinity(&allowed, allowed.count * 8)
    current = allowed
  }

  /// Notes that the target has just used these CPUs.
  package mutating func noteUse(of cpus: Set<Int32>) {
    let now = Nanoseconds.now
    for cpu in cpus { lastUse[cpu] = now }
    avoid(lastUse.filter { now - $0.value < Self.memory }.keys)
  }

  package mutating func useAllCPUs() { avoid([]) }

  private mutating func avoid(_ busy: some Sequence<Int32>) {
    var mask = allowed
    for cpu in busy where mask.indices.contains(Int(cpu) >> 6) { mask[Int(cpu) >> 6] &= ~(1 << UInt64(cpu & 63)) }
    if mask.allSatisfy({ $0 == 0 }) { mask = allowed }
    guard mask != current else { return }
    current = mask
    // It is only a preference, so a refusal changes nothing.
    for thread in LiveProcess.current.threads { _ = shark_set_affinity(thread, mask, mask.count * 8) }
  }
}
