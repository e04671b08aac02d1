import CLinux

/// Keeps Shark's threads off the CPUs that its target is using, while there are others. The scheduler by itself often
/// wakes the recorder on the very CPU whose sample woke it, which stops the target meanwhile.
package struct Placement {
  /// Bit masks of CPUs, as sched_setaffinity(2) takes them.
  private var allowed = [UInt64](repeating: 0, count: 128)
  private var current: [UInt64]

  package init() {
    _ = shark_get_affinity(&allowed, allowed.count * 8)
    current = allowed
  }

  package mutating func avoid(_ busy: Set<Int32>) {
    var mask = allowed
    for cpu in busy where mask.indices.contains(Int(cpu) >> 6) { mask[Int(cpu) >> 6] &= ~(1 << UInt64(cpu & 63)) }
    if mask.allSatisfy({ $0 == 0 }) { mask = allowed }
    guard mask != current else { return }
    current = mask
    // It is only a preference, so a refusal changes nothing.
    for thread in LiveProcess.current.threads { _ = shark_set_affinity(thread, mask, mask.count * 8) }
  }
}
