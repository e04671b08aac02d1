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
    /// The events of a trace.
    let trace: RingBuffer?
    /// The stacks of switches and wake-ups; and in a system trace, those of the rest, whose floods must not crowd them out.
    let stacks: [RingBuffer]
    let overflows: [OverflowSet.Lane: RingBuffer]
  }

  let cpus: [PerCPU]
  /// The most stack that a sample may copy, so that a ring holds at least 16 samples.
  let stackBytes: Int

  private static let smallest = 32 << 10

  /// Takes the largest rings that the user may lock, up to 64 full samples or 64 ms of them, whichever is more.
  init(options: RecordingOptions, includesKernel: Bool = false, lanes: [OverflowSet.Lane] = []) throws(Failure) {
    let online = Machine.onlineCPUs
    let (isSystem, isTrace) = (options.tracing == .system, options.tracing != .none)
    let wanted =
      isSystem || !lanes.isEmpty
      ? Int.max : options.stackBytes * Int(max(64, Nanoseconds.milliseconds(64).count / options.interval.count))
    var size = Self.smallest
    while size < wanted && size < 32 << 20 && (size < 1 << 20 || size * online.count < 128 << 20) { size *= 2 }
    while true {
      let timerSize = !options.samplesTime ? Self.smallest : lanes.isEmpty ? size : min(size, 4 << 20)
      do throws(SystemError) {
        cpus = try online.map { cpu throws(SystemError) in
          PerCPU(
            cpu: cpu, samples: try RingBuffer(cpu: cpu, size: timerSize, watermark: timerSize / 4),
            tasks: try RingBuffer(cpu: cpu, size: min(size / 4, 512 << 10), watermark: 1),
            accounts: try RingBuffer(cpu: cpu, size: min(size / 8, 128 << 10), watermark: size),
            // Where stacks are read from blocked threads, each switch wakes the recorder.
            trace: isTrace ? try RingBuffer(cpu: cpu, size: size / 2, watermark: isSystem ? size / 16 : 1) : nil,
            stacks: try (isSystem ? [size / 4, size] : isTrace && includesKernel ? [size] : []).map {
              size throws(SystemError) in
              try RingBuffer(cpu: cpu, size: size, watermark: size / 16)
            },
            overflows: Dictionary(
              uniqueKeysWithValues: try lanes.map { lane throws(SystemError) in
                let size = lane == .occurrences ? size / 2 : size
                return (lane, try RingBuffer(cpu: cpu, size: size, watermark: size / 16))
              }))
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
