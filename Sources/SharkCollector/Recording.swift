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
  private let source: any EventSource
  private let converter: Converter
  private let agenda: Agenda
  private let flusher: Flusher
  private let origin: Nanoseconds
  private var director: Director? { agenda.director }
  private var isSampling: Bool
  private(set) var run = Run()

  init(
    target: any RecordingTarget, source: any EventSource, options: RecordingOptions, search: SymbolSearch,
    sink: any SessionSink
  ) throws(Failure) {
    (self.target, self.source, self.options, isSampling) = (target, source, options, options.delay == .zero)
    (origin, run.date) = (.now, .since1970)
    let converter = Converter(
      origin: origin, period: source.period, sampled: source.series, options: options, inspector: source.inspector,
      search: search)
    (self.converter, agenda) = (converter, Agenda(converter: converter))
    flusher = try attempt("start the recorder's threads") { () throws(SystemError) in
      try Flusher(converter: converter, sink: sink, search: search, segmentLength: options.segmentLength)
    }
    (run.host, run.subject, run.settings) = (HostID(0), target.subject, options.settings)
    (run.configName, run.sharkVersion, run.reportDefaults) = (options.configName, sharkVersion, options.reportDefaults)
    agenda.perform = { [unowned self] request, time throws(Failure) in try perform(request, at: time) }
  }

  var sampleCount: Int { converter.sampleCount + converter.openEventCount }
  var joinAudit: JoinAudit? { converter.joinAudit }

  /// Lets signals, scripts, the program and triggers steer the recording, and save parts of it into `files`.
  func acceptRequests(files: RecordingFiles, tell: @escaping (String) -> Void) {
    agenda.director = Director(files: files, options: options, period: source.period, targets: target.pids, tell: tell)
    if director?.isKeeping == false { converter.setKeeping(false, at: origin) }
  }

  func ask(_ action: Request.Action) { agenda.add(Request(action: action)) }

  /// Writes the first chunks, and then lets the target run. If it throws, the target has not been touched.
  func start() throws(Failure) {
    try flusher.describe(runSoFar(at: origin), host: Machine.host)
    try source.start(target, converter: converter, agenda: agenda, isOn: isSampling)
    agenda.adoptSignposts()
  }

  /// Records until something ends the recording, or `progress` returns false, and writes all of it.
  func record(signals: SignalQueue, progress: (Progress) -> Bool) -> Ending {
    defer { source.close() }
    do {
      let ending = try loop(signals: signals, progress: progress)
      try finish()
      return ending
    } catch {
      return .failed(error)
    }
  }

  private func loop(signals: SignalQueue, progress: (Progress) -> Bool) throws(Failure) -> Ending {
    let began = Nanoseconds.now
    let delayEnds = began + options.delay
    // On a schedule, the duration is that of each period.
    let deadline = options.every == nil ? options.duration.map { delayEnds + $0 } ?? .never : .never
    agenda.end(at: deadline)
    var lost: Int64 = 0
    while true {
      let next = min(
        flusher.nextFlush, deadline, .now < delayEnds ? delayEnds : .never, director?.nextDeadline ?? .never,
        source.nextDeadline)
      waitUntilReadable(source.descriptors + [signals.descriptor] + (director?.descriptors ?? []), timeout: next - .now)
      try handleEvents()
      while let signal = signals.next() {
        if signal.number == SIGUSR1 || signal.number == SIGUSR2 {
          ask(signal.number == SIGUSR1 ? .toggle : .snapshot)
        } else if signal.number != SIGCHLD {
          return .interrupted(signal)
        }
      }
      let now = Nanoseconds.now
      if now >= deadline || converter.limitedCount >= options.limit ?? .max { return .complete }
      if let ending = director?.ending { return ending }
      if target.hasEnded(tasks: converter.tasks) { return .targetEnded }
      let requests = director?.poll(horizon: agenda.horizon) { converter.tasks.liveThreads } ?? []
      for request in requests { agenda.add(request) }
      // A paused recording goes on sampling, so that nothing of a region is missed; only a schedule can afford to stop.
      let isBetweenPeriods = options.every != nil && director?.isKeeping == false && !agenda.hasRequests
      if isSampling != (now >= delayEnds && !isBetweenPeriods) {
        isSampling.toggle()
        try source.setOn(isSampling)
      }
      if now >= flusher.nextFlush || (converter.isFull && options.segmentLength == nil) {
        let soFar = runSoFar(at: agenda.horizon)
        try flusher.flush(soFar)
        lost = soFar.anomalies.lostCount
      }
      let state: Progress.State = now < delayEnds ? .waiting : director?.isKeeping == false ? .paused : .recording
      guard progress(Progress(elapsed: now - began, samples: sampleCount, lost: lost, noun: run.noun, state: state))
      else { return .complete }
    }
  }

  private func handleEvents() throws(Failure) {
    if let horizon = source.receive() { try agenda.release(upTo: horizon, among: source) }
  }

  private func perform(_ request: Request, at time: Nanoseconds) throws(Failure) {
    guard let director else { return }
    let wasKeeping = director.isKeeping
    try director.perform(request, origin: origin) { () throws(Failure) in try flusher.settle(runSoFar(at: time)) }
    guard director.isKeeping != wasKeeping || (options.isBatch && request.action == .start) else { return }
    converter.setKeeping(director.isKeeping && time <= agenda.deadline, at: time)
  }

  private func runSoFar(at time: Nanoseconds) -> Run {
    var soFar = run
    (soFar.duration, soFar.anomalies) = (max(.zero, min(time, .now, agenda.deadline) - origin), agenda.anomalies)
    source.describe(in: &soFar, origin: origin)
    return soFar
  }

  private func finish() throws(Failure) {
    let end = try source.stop()
    agenda.end(at: end)
    try handleEvents()
    run = runSoFar(at: end)
    try flusher.flush(run, isFinal: true)
    let isWhole = try source.conclude(&run)
    target.describe(in: &run, wasSampledThroughout: options.delay == .zero && isWhole)
    source.close()
    run.warnings += flusher.finishNames()
    try flusher.describe(run)
    try director?.finish()
  }
}
