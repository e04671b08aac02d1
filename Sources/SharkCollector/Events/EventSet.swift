import Glibc
import SharkModel
import SharkPerf
import SharkSystem

/// Every perf event of a recording, and the rings that they write to.
final class EventSet: ThreadClocks {
  /// The events on one thread, or on all CPUs.
  private struct Watch {
    /// Those that are switched: the timers that sample, or one that only counts.
    var timers: [PerfEvent] = []
    var trackers: [PerfEvent] = []
    /// The thread's own CPU time. On kernels before 6.12 this event, which is not inherited, also keeps the kernel
    /// from swapping the thread's timers with those of its children.
    var clock: PerfEvent?
    let since = Nanoseconds.now
  }

  let plan: KernelPlan
  let layout: EventLayout
  let period: Nanoseconds
  let timer: Timer
  private(set) var rings: RingSet
  /// Nil where the plan reads no runtime's frames. It is loaded for any target, since only the events that a child
  /// inherits later get its program.
  let kernelWalker: Result<KernelWalker, Failure>?
  /// Nil unless the recording is a trace.
  let probes: ProbeSet?
  let overflows: OverflowSet
  /// Nil unless there are counters to read.
  let counters: CounterReader?
  /// The series that are not a trace's.
  let series: [Series]
  private var named: EventPlan?
  private let circumstances: EventLayout.Circumstances
  private var threads: [Int32: Watch] = [:]
  private var cpus = Watch()
  private var accounts: [PerfEvent] = []
  /// Watched threads that also inherited their parent's events, which cover them already.
  private var inheritors: Set<Int32> = []
  /// Set while the threads' events wait for their `exec` to switch them on.
  private var isArmed = false

  /// `isSwitched` says that sampling will be off for some of the recording.
  init(_ plan: KernelPlan, scope: TargetScope, isSwitched: Bool, namesFiles: Bool = false) throws(Failure) {
    self.plan = plan
    period = try Timer.period(for: plan)
    timer = try Timer(period: period)
    let named = try EventPlan(plan, period: period, includesKernel: timer.includesKernel)
    self.named = named
    series = named.series
    overflows = OverflowSet(named.sampled, countsLosses: timer.countsLosses)
    probes = plan.tracing == .none ? nil : try ProbeSet(plan, timer: timer, namesFiles: namesFiles)
    circumstances = EventLayout.Circumstances(
      cpuCount: Machine.onlineCPUs.count, threadCount: scope.threadCount,
      descriptorLimit: Machine.limit(of: .openFiles),
      otherEventsPerCPU: (probes?.eventsPerCPU ?? 0) + overflows.eventsPerCPU, mayWatchCPUs: timer.mayWatchCPUs,
      hasSteadyTimer: plan.samplesTime && !isSwitched, isPerCPU: plan.options.isPerCPU)
    layout = scope.isOfProcesses ? EventLayout(for: circumstances) : .machine
    rings = try RingSet(
      plan, timer: timer, layout: layout, probes: probes, overflows: overflows.layouts,
      keepsAccounts: layout.keepsAccounts(circumstances))
    counters = try startingThreads { () throws(SystemError) in
      named.counters.isEmpty ? nil : try CounterReader(named.counters, interval: plan.options.interval)
    }
    let isFlooded = plan.tracing == .system || !named.sampled.isEmpty
    kernelWalker = plan.readsRuntimeFrames ? KernelWalker.load(for: timer, isFlooded: isFlooded) : nil
    rings.stackProgram = try? kernelWalker?.get().sampleProgram
  }

  var samplingTimers: [(cpu: Int32, timer: PerfEvent)] {
    guard plan.samplesTime else { return [] }
    let watches = layout.hasCPUWideTimers ? [cpus] : Array(threads.values)
    return watches.flatMap { zip(rings.cpus.map(Int32.init), $0.timers).map { ($0, $1) } }
  }

  /// Those of a CPU whose periods may be varied, by the threads that they were opened on.
  func variableTimers(onCPU cpu: Int32) -> [Int32: PerfEvent] {
    guard plan.samplesTime, plan.options.fuzz, !layout.hasCPUWideTimers, timer.attributes.isBoundToItsTask,
      let index = rings.cpus.firstIndex(of: Int(cpu))
    else { return [:] }
    return threads.mapValues { $0.timers[index] }
  }

  /// The kernel's own names for the tracepoints at which stacks are taken.
  var tracepointsWithStacks: Set<String> {
    let sampled = named?.sampled.map(\.source.event).filter { $0.kind == .tracepoint }.map(\.name) ?? []
    return Set(((probes?.tracepointsWithStacks ?? []) + sampled).compactMap(KernelWalker.rawTracepoint))
  }

  var notes: [String] { named?.notes ?? [] }
  var areAllTimers: Bool { circumstances.otherEventsPerCPU == 0 && counters == nil }

  /// Whether no event that feeds a series depends on a thread keeping it.
  var areAllCPUWide: Bool {
    switch layout {
    case .perThread, .perThreadTimerOnly: false
    case .timersPerCPU: areAllTimers
    case .allPerCPU: counters == nil
    case .machine: true
    }
  }

  /// With every descriptor taken, Shark could read neither `/proc` nor any binary.
  func checkDescriptors(forThreads count: Int) throws(Failure) {
    var given = circumstances
    given.threadCount = count
    let needed = layout.descriptorCount(given) + count * (counters?.eventsPerThread ?? 0) + rings.all.count
    guard needed - EventLayout.otherDescriptors * 7 / 8 > given.descriptorLimit else { return }
    let alternative = given.mayWatchCPUs ? [] : ["Or run with sudo, which needs only a few for each thread."]
    throw Failure(
      "cannot sample \(count.counting("thread")): that takes about \(needed.grouped) open files, and the limit is \(given.descriptorLimit.grouped).",
      advice: ["Raise it with: ulimit -n \(needed)"] + alternative)
  }

  /// Opens the events that the layout has on whole CPUs, if any. All but the trackers stay off until `setSampling`.
  func watchCPUs(of subject: PerfEvent.Subject) throws(SystemError) {
    try probes?.watch(subject, rings: rings, onlyWakeUps: layout != .allPerCPU && layout != .machine)
    guard layout.hasCPUWideTimers else { return }
    var sampler = timer.attributes.copying(stackBytes: rings.stackBytes)
    if layout.seesStrangers { sampler = sampler.withoutIdleTime }
    for cpu in rings.cpus {
      cpus.trackers.append(try tracker(on: subject, cpu: cpu, inherited: false))
      if plan.samplesTime {
        cpus.timers.append(try rings.open(sampler.disabled(inherited: false), on: subject, into: .samples, cpu: cpu))
      } else if layout == .machine {
        cpus.timers.append(try PerfEvent(EventAttributes.cpuTime.disabled(inherited: false), on: subject, cpu: cpu))
      }
    }
    if layout != .timersPerCPU { try overflows.watch(subject, rings: rings) }
    if layout == .machine { try counters?.watch(subject) }
  }

  /// Follows a thread and all that it starts from now on. Its timers stay off until `setSampling`, or its `exec`.
  func watch(_ tid: Int32, fromExec: Bool = false) throws(SystemError) {
    let subject = PerfEvent.Subject.thread(tid)
    var watch = Watch()
    for cpu in rings.cpus where layout == .perThread {
      watch.trackers.append(try tracker(on: subject, cpu: cpu, inherited: true))
    }
    watch.timers = try timers(on: subject, fromExec: fromExec)
    watch.clock = try PerfEvent(.cpuTime, on: subject, cpu: nil)
    // An exiting thread writes its count from whichever CPU it is on, and the kernel serialises that only among the
    // copies of one event. So one thread's descendants report, and the CPU time of any others is unknown.
    if layout.keepsAccounts(circumstances) && accounts.isEmpty {
      accounts = try rings.cpus.map { cpu throws(SystemError) in
        try rings.open(.cpuTimeOfDescendants, on: subject, into: .accounts, cpu: cpu)
      }
    }
    if layout != .allPerCPU {
      try probes?.watch(subject, rings: rings, fromExec: fromExec)
      try overflows.watch(subject, rings: rings, fromExec: fromExec)
    }
    try counters?.watch(subject, fromExec: fromExec)
    threads[tid] = watch
    isArmed = fromExec
  }

  func setSampling(_ isOn: Bool) throws(Failure) {
    let waitsForExec = exchange(&isArmed, with: false) && isOn
    try attempt("switch sampling \(isOn ? "on" : "off")") { () throws(SystemError) in
      if waitsForExec {
        try probes?.enableCPUWideEvents()
      } else {
        try probes?.setRecording(isOn)
        try overflows.setSampling(isOn)
        try counters?.setCounting(isOn)
      }
      for event in cpus.timers + (waitsForExec ? [] : threads.values.flatMap(\.timers)) {
        try isOn ? event.enable() : event.disable()
      }
    }
  }

  /// Returns whether the new thread has two sets of events: its own, and those that it inherited.
  func noteFork(of tid: Int32, by parent: Int32, at time: Nanoseconds) -> Bool {
    // A CPU-wide tracker also reports the forks of a thread that was not watched yet.
    guard threads[tid] != nil, threads[parent].map({ $0.since < time }) ?? true else { return false }
    inheritors.insert(tid)
    counters?.forget(tid)
    return true
  }

  func isWatched(_ tid: Int32) -> Bool { threads[tid] != nil }

  /// A clock that cannot be read leaves the thread's time unknown, which is how it shows.
  func takeCPUTime(of tid: Int32) -> Nanoseconds? {
    threads[tid]?.clock.take().flatMap { try? $0.read() }.map { Nanoseconds($0.count) }
  }

  /// By the kernel's own counts: the target's CPU time while sampling was on, and the records that it dropped.
  func totals() throws(Failure) -> (time: Nanoseconds, lost: Ledger) {
    try attempt("read the kernel's counts") { () throws(SystemError) in
      var time = Nanoseconds.zero
      var lost = Ledger()
      func add(_ watch: Watch, countsTime: Bool) throws(SystemError) {
        for event in watch.timers {
          let reading = try event.read()
          if countsTime { time += Nanoseconds(reading.count) }
          lost.add(reading.lost, of: .lostSamples)
        }
        for event in watch.trackers { lost.add(try event.read().lost, of: .lostTaskRecords) }
      }
      try add(cpus, countsTime: layout == .machine)
      for (tid, watch) in threads { try add(watch, countsTime: !inheritors.contains(tid)) }
      lost.add(try overflows.lostCount(), of: .lostSamples)
      lost.add(try probes?.lostCount() ?? 0, of: .lostEvents)
      return (time, lost)
    }
  }

  /// `isWhole` says that the samples cover all the time for which their events were on.
  func describeOverflows(in run: inout Run, isWhole: Bool) throws(Failure) {
    try attempt("read the kernel's counts") { () throws(SystemError) in
      try overflows.describe(in: &run, without: inheritors, isWhole: isWhole && layout != .allPerCPU)
    }
  }

  /// Lets go of the target, which then runs as if Shark were not there.
  func close() {
    threads = [:]
    cpus = Watch()
    accounts = []
    probes?.close()
    withExtendedLifetime(BackgroundCloser(named?.anchors.map(\.file) ?? [])) {
      overflows.close()
      counters?.close()
      named = nil
    }
  }

  private func tracker(on subject: PerfEvent.Subject, cpu: Int, inherited: Bool) throws(SystemError) -> PerfEvent {
    let attributes = timer.countsLosses ? EventAttributes.tracker.countingLosses : .tracker
    let tracker = try rings.open(attributes.disabled(inherited: inherited), on: subject, into: .tasks, cpu: cpu)
    try tracker.enable()
    return tracker
  }

  private func timers(on subject: PerfEvent.Subject, fromExec: Bool) throws(SystemError) -> [PerfEvent] {
    // A timer that only counts needs no ring, so one serves for all CPUs.
    guard plan.samplesTime && !layout.seesStrangers else {
      return [
        try PerfEvent(EventAttributes.cpuTime.disabled(inherited: true, untilExec: fromExec), on: subject, cpu: nil)
      ]
    }
    let isTracker = layout == .perThreadTimerOnly
    let plain = timer.attributes.copying(stackBytes: rings.stackBytes).disabled(inherited: true, untilExec: fromExec)
    return try rings.cpus.map { cpu throws(SystemError) in
      let event = try rings.open(isTracker ? plain.trackingTasks : plain, on: subject, into: .samples, cpu: cpu)
      if isTracker && !fromExec { try event.enable() }
      return event
    }
  }
}
