/// How a run's Python frames, or its Swift tasks, were read.
package enum ReadingMethod: String, Sendable {
  /// In the kernel, as each sample was taken.
  case bpf
  /// By a thread that preempts the sampled one. That it did so in time is evidence, and not proof.
  case checked = "checked-read"
  /// While the ptrace sampler had the thread stopped.
  case stopped
  /// By the heap agent, in the thread itself.
  case agent
}
