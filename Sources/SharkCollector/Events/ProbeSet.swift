import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The events of a trace. Each occurrence is recorded without a stack, on a ring that nothing else can fill. Its stack
/// comes from a second event on another ring, which can be switched off or overflow with no loss of counts or times.
final class ProbeSet {
  private struct Source {
    /// Nil for the event that reports switches and mappings.
    let probe: Probe?
    let attributes: EventAttributes
    var hasStack = false
    /// The allowance that switches it; nil for one that is always on.
    var limited: StackKind?
    /// Whether it is opened for each CPU and not for each thread, so that it sees what is outside the target.
    var isCPUWide = false
    var isOfNames = false
    /// Whether the stacks of its event come with this source's ID.
    var lendsIdentifier = false
  }

  let limiter: StackLimiter
  let traceLayout = EventAttributes.switches(withMappings: false).layout
  let stackLayout: RecordLayout
  /// Nil unless it is a system trace that may store paths.
  private(set) var namer: Result<FileNamer, Failure>?
  /// Whether all its events are open on whole CPUs.
  private(set) var isCPUWide = false
  private var sources: [Source] = []
  private var byIdentifier = IndexMap()
  private var steady: [PerfEvent] = []
  private var exact: [PerfEvent] = []
  private var cpuWide: [PerfEvent] = []
  /// An event of each tracepoint, never enabled. The first to be opened and the last to be closed can take a second,
  /// which must not be part of the recording.
  private var anchors: [PerfEvent] = []

  /// Even under a flood, this often an event has a stack. A round number would fall in step with a loop.
  private static let steadyPeriod: UInt64 = 1009

  init(_ plan: KernelPlan, timer: Timer, namesFiles: Bool) throws(Failure) {
    limiter = StackLimiter(rate: plan.stackRate ?? 0)
    // The size of the copy is set once the rings are known.
    let registers = SampleFormat.native.registerMask
    func stacked(_ probe: Probe, period: UInt64 = 1) -> EventAttributes {
      probe.attributes(period: period).withUserStack(registers: registers, andKernelStack: probe.kind == .contextSwitch)
    }
    stackLayout = EventAttributes.switches(withMappings: false).withUserStack(registers: registers).layout
    let isSystem = plan.tracing == .system
    let files = Self.tracefs(timer: timer)
    if isSystem, case .failure(let error) = files { throw Refusal.systemTrace(error) }
    var probes: [Probe] = []
    if case .success(let files) = files { probes = try Self.probes(in: files, isSystem: isSystem) }

    func counted(_ attributes: EventAttributes) -> EventAttributes {
      timer.countsLosses ? attributes.countingLosses : attributes
    }
    sources = [Source(probe: nil, attributes: counted(.switches(withMappings: isSystem)))]
    sources += probes.map {
      Source(
        probe: $0, attributes: counted($0.attributes()), isCPUWide: plan.options.isPerCPU != false && $0.kind == .waking
      )
    }
    // The kernel runs the newest event of a tracepoint first. So a stack comes just before its event, and the time
    // that it takes to copy is not part of that event.
    for probe in probes + (timer.includesKernel ? [Probe(.contextSwitch)] : []) {
      guard let kind = Self.stackKind(of: probe) else { continue }
      sources.append(Source(probe: probe, attributes: stacked(probe), hasStack: true, limited: kind))
      guard kind != .interrupt && kind != .wakeUp else { continue }
      sources.append(
        Source(probe: probe, attributes: stacked(probe, period: Self.steadyPeriod), hasStack: true))
    }
    if let place = sources.firstIndex(where: { $0.probe?.kind == .plainFaultEntry }), SoftwareEvents.shareSamples {
      var faults = sources.remove(at: place)
      faults.lendsIdentifier = true
      sources.append(faults)
    }
    do throws(SystemError) {
      for probe in probes {
        anchors.append(try PerfEvent(probe.attributes().disabled(inherited: false), on: .thread(0), cpu: nil))
      }
    } catch { throw Refusal.explain(error, subject: .shark) }
    guard isSystem && namesFiles else { return }
    namer = Result { () throws(Failure) in try FileNamer() }
    guard case .success = namer else { return }
    sources.append(Source(probe: nil, attributes: counted(.programOutput), isCPUWide: true, isOfNames: true))
  }

  /// tracefs, if this user may also open tracepoints with their fields.
  static func tracefs(timer: Timer) -> Result<TraceFileSystem, SystemError> {
    guard timer.includesKernel else { return .failure(SystemError("perf_event_open", code: EACCES)) }
    return Result { () throws(SystemError) in
      let files = try TraceFileSystem()
      guard files.format(of: "sched/sched_switch") != nil else { throw SystemError("open", code: EACCES) }
      // The fields are kernel data, which takes the same right as a CPU-wide event.
      _ = try PerfEvent(timer.attributes.disabled(inherited: false), on: .everything, cpu: Machine.onlineCPUs[0])
      return files
    }
  }

  private static func probes(in files: TraceFileSystem, isSystem: Bool) throws(Failure) -> [Probe] {
    var needed: [(Probe.Kind, String)] = [(.leaving, "sched/sched_switch"), (.waking, "sched/sched_waking")]
    guard isSystem else { return needed.compactMap { Probe($0, at: $1, in: files) } }
    guard let own = Machine.architecture.tracepoints else {
      throw Failure("cannot record a system trace on \(Machine.architecture).", Refusal.withoutRoot)
    }
    if let faults = own.faults { needed += faults.names.map { (.faultEntry(faults.bits), $0) } }
    needed += [
      (.callEntry, "raw_syscalls/sys_enter"), (.callExit, "raw_syscalls/sys_exit"),
      (.deviceEntry, "irq/irq_handler_entry"), (.interruptExit, "irq/irq_handler_exit"),
      (.softEntry, "irq/softirq_entry"), (.interruptExit, "irq/softirq_exit"),
    ]
    // A kernel for one CPU lacks some of these.
    for (stem, name) in own.vectors where files.format(of: stem + "_entry") != nil {
      needed += [(.vectorEntry(name), stem + "_entry"), (.interruptExit, stem + "_exit")]
    }
    let found = try needed.map { kind, name throws(Failure) in
      guard let probe = Probe(kind, at: name, in: files) else {
        throw Failure("cannot record a system trace: this kernel lacks the tracepoint \(name).", Refusal.withoutRoot)
      }
      return probe
    }
    return found + (own.faults == nil ? [Probe(.plainFaultEntry)] : []) + [Probe(.minorFault), Probe(.majorFault)]
  }

  private static func stackKind(of probe: Probe) -> StackKind? {
    switch probe.kind {
    case .callEntry: .call
    case .faultEntry, .plainFaultEntry: .fault
    case .deviceEntry, .softEntry, .vectorEntry: .interrupt
    case .contextSwitch: .contextSwitch
    case .waking: .wakeUp
    default: nil
    }
  }

  var eventsPerCPU: Int { sources.count { !$0.isCPUWide } }
  var tracepointsWithStacks: [String] { sources.filter(\.hasStack).compactMap(\.probe?.tracepointName) }
  var seesWakeUps: Bool { sources.contains { $0.probe?.kind == .waking } }
  var seesAllWakeUps: Bool { isCPUWide || sources.contains { $0.isCPUWide && !$0.isOfNames } }

  /// Which source wrote a record, and its probe.
  func source(of record: PerfRecord) -> (index: Int, probe: Probe?)? {
    byIdentifier[record.eventID].map { (Int($0), sources[Int($0)].probe) }
  }

  func isCPUWide(source index: Int) -> Bool { sources[index].isCPUWide }
  func isOfNames(source index: Int) -> Bool { sources[index].isOfNames }

  /// Opens the events, disabled. `onlyWakeUps` is for the part of a per-thread trace that covers whole CPUs.
  func watch(_ subject: PerfEvent.Subject, rings: RingSet, onlyWakeUps: Bool = false, fromExec: Bool = false)
    throws(SystemError)
  {
    var isThread = false
    if case .thread = subject { isThread = true }
    isCPUWide = !isThread && !onlyWakeUps
    // Taking in a stack makes the recorder fault, so stacks of its own faults would feed on themselves.
    let notOfRecorder =
      LiveProcess.current.isInFirstPIDNamespace
      ? LiveProcess.current.threads.map { "common_pid != \($0)" }.joined(separator: " && ") : "!(comm ~ \"shark*\")"
    for (index, source) in sources.enumerated() where isThread ? !source.isCPUWide : source.isCPUWide || !onlyWakeUps {
      // A software event takes no such filter.
      if source.hasStack && !isThread && source.probe?.kind == .plainFaultEntry { continue }
      for cpu in rings.cpus {
        let isOfWait = source.probe?.kind == .contextSwitch || source.probe?.kind == .waking
        let exactRing: RingKind = source.isCPUWide && isOfWait ? .wakeUps : .trace
        let ring: RingKind = !source.hasStack ? exactRing : isOfWait ? .waitStacks : .otherStacks
        let attributes = source.attributes.copying(stackBytes: source.hasStack ? rings.stackBytes : 0)
        let event = try rings.open(
          attributes.disabled(inherited: isThread, untilExec: fromExec), on: subject, into: ring, cpu: cpu)
        if source.hasStack && !isThread && !isOfWait { try event.setFilter(notOfRecorder) }
        if source.isOfNames, case .success(let namer) = namer {
          try namer.write(to: event, onCPU: cpu, seesAllTasks: !onlyWakeUps)
        }
        let identifier = try event.identifier()
        _ = byIdentifier.insert(identifier, orUse: UInt32(index))
        if source.lendsIdentifier { limiter.chargeStacks(with: identifier, to: .fault) }
        if let kind = source.limited {
          limiter.add(event, identifier: identifier, kind: kind, isOn: fromExec)
        } else if source.hasStack {
          steady.append(event)
        } else {
          exact.append(event)
          if onlyWakeUps { cpuWide.append(event) }
        }
      }
    }
  }

  /// For a command whose own events its `exec` will switch on.
  func enableCPUWideEvents() throws(SystemError) {
    if case .success(let namer) = namer { try namer.begin() }
    for event in cpuWide { try event.enable() }
  }

  func setRecording(_ isOn: Bool) throws(SystemError) {
    if isOn, case .success(let namer) = namer { try namer.begin() }
    for event in exact + steady { try isOn ? event.enable() : event.disable() }
    limiter.setRecording(isOn)
  }

  /// Since Linux 6.0, this includes those that no record has told of yet.
  func lostCount() throws(SystemError) -> Int64 {
    var count: Int64 = 0
    for event in exact { count += try event.read().lost }
    return count
  }

  func close() {
    // The recording is over, and closing stops an event that cannot be switched.
    try? setRecording(false)
    if case .success(let namer) = namer { namer.detach() }
    // Closing the last event of a tracepoint waits out an RCU grace period, which for all of them takes over a second.
    withExtendedLifetime(BackgroundCloser(anchors.map(\.file))) {
      limiter.close()
      exact = []
      steady = []
      cpuWide = []
      anchors = []
    }
  }
}
