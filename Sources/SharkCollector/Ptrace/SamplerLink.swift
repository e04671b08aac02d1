import SharkConvert
import SharkModel
import SharkSystem
import Synchronization

/// What the main thread and the sampler's thread share.
final class SamplerLink: RuntimeWatcher, Sendable {
  let batches: Channel<SightingLog.Batch>
  let isOn = Atomic(false)
  let isStopping = Atomic(false)
  let hasEnded = Atomic(false)
  /// Of the stack copies that the main thread has yet to unwind.
  let waitingBytes = Atomic(0)
  let pythonSalt = Atomic<UInt64>(0)
  /// The threads that the sampler has seized.
  let seized = Mutex(Set<Tracee>())
  /// The threads that an agent samples.
  let covered = Mutex(Set<Int32>())
  let runtimes = Mutex([Int32: MappedRuntime]())

  init() throws(SystemError) { batches = try Channel() }

  func note(_ runtime: MappedRuntime, in task: TaskID) {
    runtimes.withLock { $0[task.pid] = runtime.replacing($0[task.pid]) }
  }
  func forget(process pid: Int32) { runtimes.withLock { $0[pid] = nil } }
}
