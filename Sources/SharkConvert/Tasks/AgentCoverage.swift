import SharkModel

/// Which of a thread's time an agent samples, in place of the kernel's timer.
package enum AgentCoverage {
  case none, userTime, allTime

  package func includes(kernel isInKernel: Bool) -> Bool { self == .allTime || (self == .userTime && !isInKernel) }
}

/// The kernel's timer goes on sampling a thread that an agent covers, and those samples are dropped. So when the kernel
/// loses some, only the rest are a loss. This keeps what agents have sampled on each CPU since that timer was last heard.
package final class AgentSampleTally {
  private struct Stretch {
    var time = Nanoseconds.zero
    /// Of each thread's latest sample.
    var latestWeights: [ThreadID: Nanoseconds] = [:]
  }

  private var stretches: [Int32: Stretch] = [:]

  package init() {}

  package func noteAgentSample(of thread: ThreadID, weight: Nanoseconds, onCPU cpu: Int32) {
    stretches[cpu, default: Stretch()].time += weight
    stretches[cpu]?.latestWeights[thread] = weight
  }

  package func noteKernelSample(onCPU cpu: Int32) {
    if !stretches.isEmpty { stretches[cpu] = nil }
  }

  /// How many samples that the kernel has just lost there were of covered threads. The two timers are out of phase, so
  /// the kernel's may have fired once more in each thread.
  package func takeCoveredCount(onCPU cpu: Int32, period: Nanoseconds) -> Int64 {
    guard let stretch = stretches.removeValue(forKey: cpu), period > .zero else { return 0 }
    return stretch.latestWeights.values.reduce(stretch.time, +).count / period.count
  }
}
