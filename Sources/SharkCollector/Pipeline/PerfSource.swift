import SharkConvert
import SharkModel
import SharkSystem

/// The events of perf_event_open: a timer, other events, counters and traces.
final class PerfSource: EventSource {
  let inspector: LiveInspector
  private let options: RecordingOptions
  private let events: EventSet
  private let drain: Drain
  private var queue: RecordQueue?

  init(options: RecordingOptions) throws(Failure) {
    let events = try EventSet(options: options)
    (self.options, self.events) = (options, events)
    inspector = LiveInspector(events: events, storesArguments: options.storesArguments)
    let shortest: Nanoseconds = options.tracing == .threadStates ? .microseconds(300) : .zero
    // At a slow rate, waking up costs the recorder more than the samples do.
    let isSlow = options.tracing == .none && options.interval >= .milliseconds(5)
    drain = try attempt("start the recorder's threads") { () throws(SystemError) in
      try Drain(events: events, shortestPause: shortest, longestWait: .milliseconds(isSlow ? 400 : 50))
    }
  }

  var series: [Series] { events.series }
  var period: Nanoseconds { events.period }
  var descriptors: [FileDescriptor] { [drain.harvests.descriptor] }
  var nextDeadline: Nanoseconds { inspector.quotas?.nextDeadline ?? .never }

  func start(_ target: any RecordingTarget, converter: Converter, agenda: Agenda, isOn: Bool) throws(Failure) {
    queue = RecordQueue(
      converter: converter, agenda: agenda, events: events, inspector: inspector, options: options,
      expectsDuplicates: target is AttachedProcesses)
    try (target as? any PerfTarget)?.start(
      events: events, inspector: inspector, tasks: converter.tasks, samplesAtOnce: isOn)
    if isOn { queue?.noteTracing(true, at: events.enabledAt) }
    converter.chooseCounterOwner()
  }

  func setOn(_ isOn: Bool) throws(Failure) {
    let now = Nanoseconds.now
    try events.setSampling(isOn)
    queue?.noteTracing(isOn, at: isOn ? events.enabledAt : now)
  }

  func receive() -> Nanoseconds? { queue?.receive(drain.take()) }
  func catchUp(to time: Nanoseconds) { queue?.catchUp(to: time) }

  func stop() throws(Failure) -> Nanoseconds {
    let stop = Nanoseconds.now
    try events.setSampling(false)
    // The events of a trace are switched off one by one, and what follows the first would not pair.
    let end = events.probes == nil ? .now : stop
    drain.stop()
    return end
  }

  func describe(in run: inout Run, origin: Nanoseconds) {
    run.excludesKernel = !events.timer.includesKernel
    run.settings["stack-bytes"] = String(events.rings.stackBytes)
    run.settings["wake-ups"] = events.probes.map { String($0.seesWakeUps) }
    run.anomalies.merge(queue?.anomalies ?? [:], uniquingKeysWith: +)
    run.marks += queue?.trace?.marks(since: origin) ?? []
    run.warnings += events.notes + (queue?.trace?.warnings ?? [])
  }

  func conclude(_ run: inout Run) throws(Failure) -> Bool {
    guard let queue else { return false }
    let totals = try events.totals(without: queue.inheritors)
    let lost =
      totals.lost + events.overflows.describe(in: &run, without: queue.inheritors, isWhole: !queue.hasDroppedOverflows)
    if lost > run.anomalies[.lostSamples] ?? 0 { run.anomalies[.lostSamples] = lost }
    if let lost = events.probes?.lostCount, lost > run.anomalies[.lostEvents] ?? 0 { run.anomalies[.lostEvents] = lost }
    // What ran during a pause, or after the limit was reached, is not part of the recording.
    run.cpuTime = max(.zero, totals.time - Nanoseconds(queue.surplus * events.period.count))
    return queue.surplus == 0 && !queue.hasDroppedOverflows
  }

  func close() {
    drain.stop()
    events.close()
  }
}
