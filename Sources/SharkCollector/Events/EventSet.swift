import Glibc
import SharkModel
import SharkPerf
import SharkSystem

/// Every perf event of a recording, and the rings that they write to.
final class EventSet {
  private struct Watch {
    var timers: [PerfEvent] = []
    var others: [PerfEvent] = []
    /// The thread's own CPU time. On kernels before 6.12 this event, which is not inherited, also keeps the kernel
    /// from swapping the thread's timers with those of its children.
    var clock: PerfEvent?
  }

  let period: Nanoseconds
  let timer: Timer
  let rings: RingSet
  /// Nil unless the recording is a trace.
  let probes: ProbeSet?
  let overflows: OverflowSet
  /// Nil unless there are counters to read.
  let counters: CounterReader?
  /// The series that are not a trace's.
  let series: [Series]
  private var plan: EventPlan?
  /// When the events were last switched on.
  private(set) var enabledAt = Nanoseconds.now
  private let samplesTime: Bool
  /// Whether the timers are CPU-wide though the target is not, so that their samples need filtering.
  let samplesOthers: Bool
  /// By thread; CPU-wide events are under `everything`.
  private var watches: [Int32: Watch] = [:]

  private static let everything: Int32 = -1
  /// Room for rings, images and the like.
  static let otherDescriptors = 512

  init(options: RecordingOptions) throws(Failure) {
    period = try Timer.period(for: options)
    timer = try Timer(period: period)
    let plan = try EventPlan(options: options, period: period, includesKernel: timer.includesKernel)
    (self.plan, series) = (plan, plan.series)
    overflows = OverflowSet(plan.sampled, countsLosses: timer.countsLosses)
    rings = try RingSet(options: options, includesKernel: timer.includesKernel, lanes: Array(overflows.layouts.keys))
    probes = options.tracing == .none ? nil : try ProbeSet(options: options, timer: timer, stackBytes: rings.stackBytes)
    counters = try attempt("start the recorder's threads") { () throws(SystemError) in
      plan.counters.isEmpty ? nil : try CounterReader(plan.counters, interval: options.interval)
    }
    samplesTime = options.samplesTime
    samplesOthers = options.isPerCPU
    guard samplesOthers else { return }
    do {
      watches[Self.everything] = try cpuWideWatch(.everything, tracksTasks: false)
      try probes?.watch(.everything, rings: rings, onlyCPUWide: true)
    } catch {
      throw Refusal.explain(error, subject: .cpus)
    }
  }

  static func descriptorsPerThread(cpuCount: Int) -> Int { 2 * cpuCount + 1 }

  var descriptorsPerThread: Int {
    Self.descriptorsPerThread(cpuCount: rings.cpus.count) + rings.cpus.count
      * ((probes?.eventsPerCPU ?? 0) + overflows.eventsPerCPU) + (counters?.eventsPerThread ?? 0)
  }

  var notes: [String] { plan?.notes ?? [] }

  /// Where nothing is sampled by time, the timers only count.
  var sampleAttributes: EventAttributes {
    samplesTime ? timer.attributes.copying(stackBytes: rings.stackBytes) : .cpuTime
  }

  /// Follows all that runs on any CPU, or only that in `cgroup`. The timers stay off until `setSampling`.
  func watchEverything(in cgroup: Cgroup?) throws(SystemError) {
    let subject: PerfEvent.Subject = cgroup.map { .cgroup($0.folder) } ?? .everything
    watches[Self.everything] = try cpuWideWatch(subject, tracksTasks: true)
    try probes?.watch(subject, rings: rings)
    try overflows.watch(subject, rings: rings)
    try counters?.watch(subject)
  }

  private func cpuWideWatch(_ subject: PerfEvent.Subject, tracksTasks: Bool) throws(SystemError) -> Watch {
    var watch = Watch()
    for ring in rings.cpus {
      if tracksTasks { watch.others.append(try tracker(on: subject, writingTo: ring, inherited: false)) }
      let sampler = try PerfEvent(sampleAttributes.disabled(inherited: false), on: subject, cpu: ring.cpu)
      try sampler.write(to: ring.samples)
      watch.timers.append(sampler)
    }
    return watch
  }

  private func tracker(on subject: PerfEvent.Subject, writingTo ring: RingSet.PerCPU, inherited: Bool)
    throws(SystemError) -> PerfEvent
  {
    let tracker = try PerfEvent(EventAttributes.tracker.disabled(inherited: inherited), on: subject, cpu: ring.cpu)
    try tracker.write(to: ring.tasks)
    try tracker.enable()
    return tracker
  }

  /// Follows a thread and all that it starts from now on. Its timers stay off until `setSampling`, or its `exec`.
  func watch(_ task: TaskID, samplingFromExec: Bool = false) throws(SystemError) {
    var watch = Watch()
    // Beside CPU-wide timers, the thread's own only count its time.
    let attributes = (samplesOthers ? .cpuTime : sampleAttributes).disabled(
      inherited: true, untilExec: samplingFromExec)
    for ring in rings.cpus {
      watch.others.append(try tracker(on: .thread(task.tid), writingTo: ring, inherited: true))
      let sampler = try PerfEvent(attributes, on: .thread(task.tid), cpu: ring.cpu)
      if !samplesOthers { try sampler.write(to: ring.samples) }
      watch.timers.append(sampler)
      // An exiting task writes its counts from whichever CPU it is on, and the kernel serialises that only among the
      // copies of one event. So one thread's descendants report, and the CPU time of any others is unknown.
      guard watches.count == (samplesOthers ? 1 : 0) else { continue }
      let accounts = try PerfEvent(.cpuTimeOfDescendants, on: .thread(task.tid), cpu: ring.cpu)
      try accounts.write(to: ring.accounts)
      watch.others.append(accounts)
    }
    watch.clock = try PerfEvent(.cpuTime, on: .thread(task.tid), cpu: nil)
    try probes?.watch(.thread(task.tid), rings: rings, fromExec: samplingFromExec)
    try overflows.watch(.thread(task.tid), rings: rings, fromExec: samplingFromExec)
    try counters?.watch(.thread(task.tid), fromExec: samplingFromExec)
    (watches[task.tid], enabledAt) = (watch, .now)
    if samplingFromExec { for event in watches[Self.everything]?.timers ?? [] { try event.enable() } }
  }

  func setSampling(_ isOn: Bool) throws(Failure) {
    try attempt("switch sampling \(isOn ? "on" : "off")") { () throws(SystemError) in
      if isOn { enabledAt = .now }
      try probes?.setRecording(isOn)
      try overflows.setSampling(isOn)
      try counters?.setCounting(isOn)
      for watch in watches.values {
        for event in watch.timers { try isOn ? event.enable() : event.disable() }
      }
    }
  }

  /// The CPU time of a watched thread. It is given once, because a later thread may have the same ID.
  func takeCPUTime(of tid: Int32) -> Nanoseconds? {
    watches[tid]?.clock.take().flatMap { try? $0.read() }.map { Nanoseconds($0.count) }
  }

  /// The time for which the timers ran, and the samples that they lost. The `inheritors` are threads that were
  /// watched although they had inherited events, which cover them already.
  func totals(without inheritors: Set<Int32>) throws(Failure) -> (time: Nanoseconds, lost: Int64) {
    try attempt("read the timers") { () throws(SystemError) in
      var totals = (time: Nanoseconds.zero, lost: Int64(0))
      for (tid, watch) in watches where !inheritors.contains(tid) {
        for event in watch.timers {
          let reading = try event.read()
          totals.time += Nanoseconds(samplesOthers && tid == Self.everything ? 0 : reading.count)
          totals.lost += reading.lost
        }
      }
      return totals
    }
  }

  func isWatched(_ tid: Int32) -> Bool { watches[tid] != nil }

  /// Lets go of the target, which then runs as if Shark were not there.
  func close() {
    watches = [:]
    probes?.close()
    withExtendedLifetime(BackgroundCloser(plan?.anchors.map(\.file) ?? [])) {
      overflows.close()
      counters?.close()
      plan = nil
    }
  }
}
