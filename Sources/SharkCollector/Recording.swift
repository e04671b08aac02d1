import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// Why a recording ended.
package enum Ending {
  case targetEnded
  /// The duration or the limit was reached.
  case complete
  case interrupted(SignalQueue.Signal)
  case failed(Failure)
}

package struct Progress: Sendable {
  package let elapsed: Nanoseconds
  package let samples: Int
  package let lost: Int64
  /// Whether `--delay` is still running.
  package let isWaiting: Bool
}

/// One recording from start to end: events in, session updates out.
final class Recording {
  private let target: any RecordingTarget
  private let options: RecordingOptions
  private let sink: any SessionSink
  private let events: EventSet
  private let inspector: LiveInspector
  private let converter: Converter
  private let queue: RecordQueue
  private let drain: Drain
  private let naming: NamingThread
  private let origin: Nanoseconds
  private(set) var run = Run()
  private var segment: Int?

  /// With the drain's 50 ms and the time to write, a killed recorder loses less than a second.
  private static let flushInterval = Nanoseconds.milliseconds(850)

  init(target: any RecordingTarget, options: RecordingOptions, search: SymbolSearch, sink: any SessionSink)
    throws(Failure)
  {
    (self.target, self.options, self.sink) = (target, options, sink)
    let events = try EventSet(options: options)
    self.events = events
    (origin, run.date) = (.now, .since1970)
    inspector = LiveInspector(events: events, storesArguments: options.storesArguments)
    converter = Converter(origin: origin, period: events.period, options: options, inspector: inspector, search: search)
    queue = RecordQueue(converter: converter, inspector: inspector, expectsDuplicates: target is AttachedProcesses)
    queue.limit = options.limit ?? .max
    (drain, naming) = try attempt("start the recorder's threads") { () throws(SystemError) in
      (
        try Drain(rings: events.rings.cpus, sampleLayout: events.sampleAttributes.layout),
        try NamingThread(sink: sink, search: search)
      )
    }
    (run.host, run.subject, run.configName, run.sharkVersion) = (
      HostID(0), target.subject, options.configName, sharkVersion
    )
    (run.excludesKernel, run.reportDefaults) = (!events.timer.includesKernel, options.reportDefaults)
    var inForce = options
    inForce.stackBytes = events.rings.stackBytes
    run.settings = inForce.settings
  }

  var sampleCount: Int { converter.sampleCount }
  var joinAudit: JoinAudit? { converter.joinAudit }

  /// Writes the first chunks, and then lets the target run. If it throws, the target has not been touched.
  func start() throws(Failure) {
    var update = SessionUpdate()
    (update.hosts, update.runs) = ([(run.host, Machine.host)], [(RunID(0), run)])
    try sink.write(update)
    try target.start(
      events: events, inspector: inspector, tasks: converter.tasks, samplesAtOnce: options.delay == .zero)
  }

  /// Records until something ends the recording, or `progress` returns false, and writes all of it.
  func record(signals: SignalQueue, progress: (Progress) -> Bool) -> Ending {
    defer { events.close() }
    do {
      let ending = try loop(signals: signals, progress: progress)
      try finish(isWhole: options.delay == .zero)
      return ending
    } catch {
      drain.stop()
      return .failed(error)
    }
  }

  private func loop(signals: SignalQueue, progress: (Progress) -> Bool) throws(Failure) -> Ending {
    let began = Nanoseconds.now
    var samplingStarts = options.delay == .zero ? Nanoseconds.never : began + options.delay
    let deadline = options.duration.map { began + options.delay + $0 } ?? .never
    // Early flushes let the naming thread load its tables while the target still runs.
    var (nextFlush, pause) = (
      began + (options.isWindowed ? Window.segmentLength : .milliseconds(50)), Nanoseconds.milliseconds(200)
    )
    while true {
      waitUntilReadable(
        [drain.harvests.descriptor, signals.descriptor], timeout: min(nextFlush, samplingStarts, deadline) - .now)
      queue.add(drain.take())
      while let signal = signals.next() {
        if signal.number != SIGCHLD { return .interrupted(signal) }
      }
      let now = Nanoseconds.now
      if now >= deadline || converter.sampleCount >= queue.limit { return .complete }
      if target.hasEnded(tasks: converter.tasks) { return .targetEnded }
      if now >= samplingStarts {
        try events.setSampling(true)
        samplingStarts = .never
      }
      if now >= nextFlush {
        try flush(isFinal: false)
        (nextFlush, pause) = (now + pause, min(pause + pause, Self.flushInterval))
        if options.isWindowed { nextFlush = now + Window.segmentLength }
      }
      let lost = queue.anomalies[.lostSamples] ?? 0
      guard
        progress(Progress(elapsed: now - began, samples: sampleCount, lost: lost, isWaiting: samplingStarts != .never))
      else { return .complete }
    }
  }

  private func flush(isFinal: Bool) throws(Failure) {
    var output = converter.takeOutput(isFinal: isFinal)
    if !isFinal && run.anomalies != queue.anomalies {
      run.anomalies = queue.anomalies
      output.update.runs = [(RunID(0), run)]
    }
    let number = if let segment { segment } else { try sink.beginSegment() }
    try sink.write(output.update)
    naming.add(NamingThread.Job(segment: number, requests: output.origins, endsSegment: output.endsSegment))
    segment = output.endsSegment ? nil : number
  }

  private func finish(isWhole: Bool) throws(Failure) {
    try events.setSampling(false)
    run.duration = .now - origin
    drain.stop()
    queue.add(drain.take())
    try flush(isFinal: true)

    let totals = try events.totals(without: queue.inheritors)
    run.anomalies = queue.anomalies
    if totals.lost > run.anomalies[.lostSamples] ?? 0 { run.anomalies[.lostSamples] = totals.lost }
    // What ran after the limit was reached is not part of the recording.
    run.cpuTime = max(.zero, totals.time - Nanoseconds(queue.surplus * events.period.count))
    target.describe(in: &run, wasSampledThroughout: isWhole && queue.surplus == 0)
    events.close()
    run.warnings += naming.finish()
    var update = SessionUpdate()
    update.runs = [(RunID(0), run)]
    try sink.write(update)
  }
}
