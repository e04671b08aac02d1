import SharkModel

/// Weighs one thread's samples, so that together they come to the CPU time that the kernel accounted to it.
///
/// Giving each sample just the time since the last would slight the start of every burst of work, and short threads.
/// So a sample weighs the time between two looks, and settles a part of the difference.
struct CPUDebt {
  /// Accounted time that no sample stands for yet. Nil before the first sample.
  private var owed: Nanoseconds?
  private var early = Nanoseconds.zero

  /// A difference is settled over about this many samples.
  private static let settlingSamples: Int64 = 8
  /// No sample is off its usual weight by more than this factor. Time that would need more stays unseen.
  private static let largestFactor: Int64 = 4

  mutating func add(_ time: Nanoseconds) {
    if let known = owed { owed = known + time } else { early += time }
  }

  /// The weight of `count` samples at one place, where looks are `gap` apart.
  mutating func takeWeight(ofSamples count: Int, gap: Nanoseconds) -> Nanoseconds {
    let usual = gap.count * Int64(count)
    // The first sample comes after half a gap, on average, and as much is left after the last.
    let bound = usual + gap.count * Self.settlingSamples * Self.largestFactor
    let due = min(owed?.count ?? early.count + gap.count / 2, bound)
    let correction = (due - usual) * min(Int64(count), Self.settlingSamples) / Self.settlingSamples
    let weight = min(max(usual + correction, usual / Self.largestFactor), usual * Self.largestFactor)
    owed = Nanoseconds(due - weight)
    return Nanoseconds(weight)
  }
}
