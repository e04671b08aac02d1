import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// A named event that the kernel has accepted from this user, on Shark itself.
struct WorkingEvent {
  let event: NamedEvent
  private let level: NamedEvent.Level
  /// Kept open, since the last close of a tracepoint takes the kernel some 40 ms.
  let trials: [PerfEvent]

  /// An event with no `:u` or `:k` leaves the kernel out where `includesKernel` says that it must.
  init(_ event: NamedEvent, includesKernel: Bool) throws(Failure) {
    let needsKernel = event.isOfKernel || event.level == .kernel || event.kind == .device
    if event.isOfKernel && event.level == .user {
      throw Failure("it occurs only in the kernel, so with :u it would count nothing.", "Leave out :u.")
    }
    if needsKernel && !includesKernel { throw Self.needsRoot(event) }
    let level = includesKernel ? event.level : .user
    var accepted = event
    do throws(SystemError) {
      trials = try accepted.keepKindsOfCore { encoding throws(SystemError) in
        try Self.open(EventAttributes(encoding, level: level), of: event, encoding)
      }
    } catch { throw Self.refusal(of: event, error) }
    self.event = accepted
    self.level = level
  }

  private static func open(_ attributes: EventAttributes, of event: NamedEvent, _ encoding: NamedEvent.Encoding)
    throws(SystemError) -> PerfEvent
  {
    try PerfEvent(
      attributes.disabled(inherited: !event.isCPUWide), on: event.isCPUWide ? .everything : .thread(0),
      cpu: encoding.cpus?.first)
  }

  func counting(_ encoding: NamedEvent.Encoding) -> EventAttributes { EventAttributes(encoding, level: level) }

  /// Whether the kernel reports each occurrence as it happens, with no register to overflow.
  var isExact: Bool { event.kind == .software || event.kind == .tracepoint }

  /// For each encoding, the most precise way to sample it; nil where it can only count.
  func sampling(at rate: SamplingRate) -> [EventAttributes]? {
    guard !event.isCPUWide else { return nil }
    let forms = event.encodings.compactMap { encoding in
      (0...(event.kind == .hardware ? event.mostPrecision : 0)).reversed().lazy.map {
        counting(encoding).sampling(at: rate, precision: $0, registers: SampleFormat.native.registerMask)
      }.first { (try? Self.open($0, of: event, encoding)) != nil }
    }
    return forms.count == event.encodings.count ? forms : nil
  }

  private static func needsRoot(_ event: NamedEvent) -> Failure {
    let paranoia = event.isCPUWide ? 0 : 1
    return Failure(
      "it needs root, since it counts \(event.isCPUWide ? "the whole machine" : "in the kernel").",
      advice: ["Run with sudo, or allow it with: sudo sysctl kernel.perf_event_paranoid=\(paranoia)"]
        + (event.isOfKernel && event.kind == .software ? [Refusal.withoutRoot] : []))
  }

  private static func refusal(of event: NamedEvent, _ error: SystemError) -> Failure {
    if error.code == EACCES || error.code == EPERM { return needsRoot(event) }
    if event.kind == .device && event.level != .both {
      return Failure("it cannot tell user code from the kernel.", "Leave out the u or k.")
    }
    guard event.kind == .hardware else { return Failure("the kernel refuses it (\(error.reason)).") }
    return Machine.hasHardwareCounters
      ? Failure("this CPU does not have it.")
      : Failure(
        "this machine has no hardware counters.", "In a virtual machine, turn on the PMU: qemu -cpu host,pmu=on")
  }
}
