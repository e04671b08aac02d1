import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// Why a recording ended.
package enum Ending {
  case targetEnded
  /// The duration or the limit was reached, or the user asked it to finish.
  case complete
  /// The launched command asked for the end, and has more to do.
  case finishedByCommand
  case interrupted(SignalQueue.Signal)
  case failed(Failure)
}

package struct Progress: Sendable {
  package enum State: String, Sendable {
    case waiting, paused, recording
  }

  package let elapsed: Nanoseconds
  package let samples: Int
  package let lost: Int64
  /// What `samples` counts.
  package let noun: String
  package let state: State
}

/// One recording from start to end: events in, session updates out.
final class Recording {
  private let target: any RecordingTarget
  private let options: RecordingOptions
  private let events: EventSet
  private let inspector: LiveInspector
  private let converter: Converter
  private let queue: RecordQueue
  private let drain: Drain
  private let flusher: Flusher
  private let origin: Nanoseconds
  private var director: Director?
  private var isSampling: Bool
  private(set) var run = Run()

  init(target: any RecordingTarget, options: RecordingOptions, search: SymbolSearch, sink: any SessionSink)
    throws(Failure)
  {
    (self.target, self.options, isSampling) = (target, options, options.delay == .zero)
    let events = try EventSet(options: options)
    self.events = events
    (origin, run.date) = (.now, .since1970)
    inspector = LiveInspector(events: events, storesArguments: options.storesArguments)
    let converter = Converter(
      origin: origin, period: events.period, sampled: events.series, options: options, inspector: inspector,
      search: search)
    self.converter = converter
    queue = RecordQueue(
      converter: converter, inspector: inspector, options: options, expectsDuplicates: target is AttachedProcesses)
    (drain, flusher) = try attempt("start the recorder's threads") { () throws(SystemError) in
      (
        try Drain(events: events, shortestPause: options.tracing == .threadStates ? .microseconds(300) : .zero),
        try Flusher(converter: converter, sink: sink, search: search, segmentLength: options.segmentLength)
      )
    }
    (run.host, run.subject) = (HostID(0), target.subject)
    (run.configName, run.sharkVersion) = (options.configName, sharkVersion)
    (run.excludesKernel, run.reportDefaults) = (!events.timer.includesKernel, options.reportDefaults)
    var inForce = options
    inForce.stackBytes = events.rings.stackBytes
    (run.settings, run.warnings) = (inForce.settings, events.notes)
    if let probes = events.probes { run.settings["wake-ups"] = String(probes.seesWakeUps) }
  }

  var sampleCount: Int { converter.sampleCount + converter.openEventCount }
  var joinAudit: JoinAudit? { converter.joinAudit }
  private var runLosses: Int64 { queue.anomalies.lostCount }

  /// Lets signals, scripts, the program and triggers steer the recording, and save parts of it into `files`.
  func acceptRequests(files: RecordingFiles, tell: @escaping (String) -> Void) {
    director = Director(files: files, options: options, period: events.period, targets: target.pids, tell: tell)
    queue.director = director
    if director?.isKeeping == false { converter.setKeeping(false, at: origin) }
  }

  func ask(_ action: Request.Action) { queue.add(Request(action: action)) }

  /// Writes the first chunks, and then lets the target run. If it throws, the target has not been touched.
  func start() throws(Failure) {
    try flusher.describe(run, host: Machine.host)
    try target.start(events: events, inspector: inspector, tasks: converter.tasks, samplesAtOnce: isSampling)
    if isSampling { queue.noteTracing(true, at: events.enabledAt) }
    queue.adoptSignposts()
    converter.chooseCounterOwner()
  }

  /// Records until something ends the recording, or `progress` returns false, and writes all of it.
  func record(signals: SignalQueue, progress: (Progress) -> Bool) -> Ending {
    defer { events.close() }
    do {
      let ending = try loop(signals: signals, progress: progress)
      try finish()
      return ending
    } catch {
      drain.stop()
      return .failed(error)
    }
  }

  private func loop(signals: SignalQueue, progress: (Progress) -> Bool) throws(Failure) -> Ending {
    let began = Nanoseconds.now
    let delayEnds = began + options.delay
    // On a schedule, the duration is that of each period.
    let deadline = options.every == nil ? options.duration.map { delayEnds + $0 } ?? .never : .never
    queue.end(at: deadline)
    while true {
      let next = min(
        flusher.nextFlush, deadline, .now < delayEnds ? delayEnds : .never, director?.nextDeadline ?? .never,
        inspector.quotas?.nextDeadline ?? .never)
      waitUntilReadable(
        [drain.harvests.descriptor, signals.descriptor] + (director?.descriptors ?? []), timeout: next - .now)
      try handleRecords()
      while let signal = signals.next() {
        if signal.number == SIGUSR1 || signal.number == SIGUSR2 {
          ask(signal.number == SIGUSR1 ? .toggle : .snapshot)
        } else if signal.number != SIGCHLD {
          return .interrupted(signal)
        }
      }
      let now = Nanoseconds.now
      if now >= deadline || converter.sampleCount >= options.limit ?? .max { return .complete }
      if let ending = director?.ending { return ending }
      if target.hasEnded(tasks: converter.tasks) { return .targetEnded }
      let requests = director?.poll(horizon: queue.horizon) { converter.tasks.liveThreads } ?? []
      for request in requests { queue.add(request) }
      // A paused recording goes on sampling, so that nothing of a region is missed; only a schedule can afford to stop.
      let isBetweenPeriods = options.every != nil && director?.isKeeping == false && !queue.hasRequests
      if isSampling != (now >= delayEnds && !isBetweenPeriods) {
        isSampling.toggle()
        try events.setSampling(isSampling)
        queue.noteTracing(isSampling, at: isSampling ? events.enabledAt : now)
      }
      if now >= flusher.nextFlush { try flusher.flush(runSoFar(at: queue.horizon)) }
      let state: Progress.State = now < delayEnds ? .waiting : director?.isKeeping == false ? .paused : .recording
      guard
        progress(
          Progress(
            elapsed: now - began, samples: sampleCount, lost: runLosses,
            noun: options.tracing == .none ? "sample" : "event", state: state))
      else { return .complete }
    }
  }

  private func handleRecords() throws(Failure) {
    let harvests = drain.take()
    inspector.quotas?.poll { converter.tasks.livePIDs }
    try queue.add(harvests) { request, time throws(Failure) in
      guard let director else { return }
      let wasKeeping = director.isKeeping
      try director.perform(request, origin: origin) { () throws(Failure) in try flusher.settle(runSoFar(at: time)) }
      guard director.isKeeping != wasKeeping || (options.isBatch && request.action == .start) else { return }
      converter.setKeeping(director.isKeeping, at: time)
    }
  }

  private func runSoFar(at time: Nanoseconds) -> Run {
    var soFar = run
    (soFar.duration, soFar.anomalies) = (max(.zero, min(time, .now, queue.deadline) - origin), queue.anomalies)
    soFar.marks = queue.trace?.marks(since: origin) ?? []
    soFar.warnings += queue.trace?.warnings ?? []
    return soFar
  }

  private func finish() throws(Failure) {
    let stop = Nanoseconds.now
    try events.setSampling(false)
    // The events of a trace are switched off one by one, and what follows the first would not pair.
    let end = events.probes == nil ? .now : stop
    queue.end(at: end)
    drain.stop()
    try handleRecords()
    run = runSoFar(at: end)
    try flusher.flush(run, isFinal: true)

    let totals = try events.totals(without: queue.inheritors)
    let lost =
      totals.lost + events.overflows.describe(in: &run, without: queue.inheritors, isWhole: !queue.hasDroppedOverflows)
    if lost > run.anomalies[.lostSamples] ?? 0 { run.anomalies[.lostSamples] = lost }
    if let lost = events.probes?.lostCount, lost > run.anomalies[.lostEvents] ?? 0 { run.anomalies[.lostEvents] = lost }
    // What ran during a pause, or after the limit was reached, is not part of the recording.
    run.cpuTime = max(.zero, totals.time - Nanoseconds(queue.surplus * events.period.count))
    target.describe(
      in: &run, wasSampledThroughout: options.delay == .zero && queue.surplus == 0 && !queue.hasDroppedOverflows)
    events.close()
    run.warnings += flusher.finishNames()
    try flusher.describe(run)
    try director?.finish()
  }
}
