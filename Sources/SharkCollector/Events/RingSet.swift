import Glibc
import SharkModel
import SharkPerf
import SharkSystem

/// The rings of each CPU. Samples wake the recorder in batches. Mappings, forks and exits wake it at once, and in a ring of
/// their own a flood of samples cannot crowd them out.
struct RingSet {
  struct PerCPU {
    let cpu: Int
    let samples: RingBuffer
    let tasks: RingBuffer
    /// The CPU time of tasks as they exit.
    let accounts: RingBuffer
  }

  let cpus: [PerCPU]
  /// The most stack that a sample may copy, so that a ring holds at least 16 samples.
  let stackBytes: Int

  private static let smallest = 32 << 10

  /// Takes the largest rings that the user may lock, up to about 64 ms of full samples.
  init(options: RecordingOptions) throws(Failure) {
    let online = Machine.onlineCPUs
    let wanted = options.stackBytes * Int(max(16, Nanoseconds.milliseconds(64).count / options.interval.count))
    var size = Self.smallest
    while size < wanted && size < 32 << 20 && (size < 1 << 20 || size * online.count < 128 << 20) { size *= 2 }
    while true {
      do throws(SystemError) {
        cpus = try online.map { cpu throws(SystemError) in
          PerCPU(
            cpu: cpu, samples: try RingBuffer(cpu: cpu, size: size, watermark: size / 4),
            tasks: try RingBuffer(cpu: cpu, size: min(size / 4, 512 << 10), watermark: 1),
            accounts: try RingBuffer(cpu: cpu, size: min(size / 8, 128 << 10), watermark: size))
        }
        stackBytes = min(options.stackBytes, size / 16)
        return
      } catch {
        guard error.operation == "mmap", error.code == EPERM || error.code == ENOMEM else {
          throw Refusal.explain(error, subject: .shark)
        }
        guard size > Self.smallest else { throw Refusal.lockedMemory }
        size /= 2
      }
    }
  }
}
