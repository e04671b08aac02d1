import SharkModel

/// Decides whether a thread was preempted right after its sample, with no code of its own in between. How long the kernel
/// takes from the one to the other depends on the machine, so it learns that from the quickest of the recent cases.
struct PreemptionJudge {
  private var recent: [Nanoseconds] = []
  private var oldest = 0

  /// No machine takes longer than this, so a longer delay teaches nothing.
  private static let longestDelay = Nanoseconds.microseconds(200)
  private static let memory = 32
  /// How many times the lower quartile a delay may be.
  private static let tolerance: Int64 = 3

  mutating func accepts(delay: Nanoseconds) -> Bool {
    guard delay >= .zero, delay <= Self.longestDelay else { return false }
    if recent.count < Self.memory {
      recent.append(delay)
    } else {
      recent[oldest] = delay
      oldest = (oldest + 1) % Self.memory
    }
    let quickerCount = recent.count { $0.count * Self.tolerance < delay.count }
    return quickerCount * 4 <= recent.count
  }
}
