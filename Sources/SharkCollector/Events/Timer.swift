import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The sampling event, in the fullest form that this kernel and this user allow.
struct Timer {
  let attributes: EventAttributes
  let includesKernel: Bool
  var countsLosses: Bool { attributes.countsLosses }

  /// Whether this user may open events on whole CPUs.
  var mayWatchCPUs: Bool {
    includesKernel
      && (try? PerfEvent(attributes.disabled(inherited: false), on: .everything, cpu: Machine.onlineCPUs[0])) != nil
  }

  /// The time between samples, if the kernel allows it.
  static func period(for plan: KernelPlan) throws(Failure) -> Nanoseconds {
    let shortest = Machine.shortestInterval
    let options = plan.options
    guard options.interval >= shortest else {
      throw Failure(
        "cannot sample every \(options.interval): the shortest interval that the kernel allows is \(shortest) (kernel.perf_event_max_sample_rate).",
        "Choose a longer --interval.")
    }
    return max(shortest, plan.period)
  }

  /// Tries the forms on Shark itself, so that a later refusal can only be about the target.
  init(period: Nanoseconds) throws(Failure) {
    var refusal = SystemError("perf_event_open", code: EINVAL)
    for includesKernel in [true, false] {
      let plain = EventAttributes.timer(
        period: period, registers: SampleFormat.native.registerMask, includesKernel: includesKernel)
      for attributes in [plain.countingLosses.boundToItsTask, plain.countingLosses, plain] {
        do {
          _ = try PerfEvent(attributes.disabled(inherited: true), on: .thread(0), cpu: Machine.onlineCPUs[0])
          self.attributes = attributes
          self.includesKernel = includesKernel
          return
        } catch {
          refusal = error
          if error.code != EINVAL { break }
        }
      }
    }
    throw Refusal.explain(refusal, subject: .shark)
  }
}
