import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// One recording from start to end: events in, session updates out.
final class Recording {
  private(set) var run = Run()
  private let plan: RecordingPlan
  private let context: RecordingContext
  private let flusher: Flusher
  private var merger = Merger()
  private var signposts: SignpostSource?
  /// Nil where the recording only feeds a display.
  private var steering: Steering?
  private var isOn = false

  private var pipeline: Pipeline { context.pipeline }
  private var admission: Admission { context.pipeline.admission }
  private var agenda: Agenda { context.agenda }
  var jit: JITCatalog { context.pipeline.tasks.code.jit }

  init(target: any RecordingTarget, plan: RecordingPlan, search: SymbolSearch, sink: any SessionSink) throws(Failure) {
    self.plan = plan
    let inspector = LiveInspector(storesArguments: plan.launch.storesArguments, search: search)
    let admission = Admission(isOn: false, isPaused: plan.retention.startsPaused, limit: plan.span.limit)
    let pipeline = Pipeline(
      origin: .now, admission: admission, inspector: inspector, search: search,
      auditBytes: plan.measure.kernel?.options.auditBytes)
    context = RecordingContext(
      target: target, pipeline: pipeline, agenda: Agenda(admission: admission, clock: .system), inspector: inspector,
      startsAtOnce: plan.span.delay == .zero)
    flusher = try startingThreads { () throws(SystemError) in
      try Flusher(pipeline: pipeline, sink: sink, search: search, segmentLength: plan.retention.window?.segmentLength)
    }
    run.host = HostID(0)
    run.date = .since1970
    run.subject = target.subject
    run.configName = plan.configName
    run.settings = plan.settings
    run.reportDefaults = plan.reportDefaults
    run.reportQuery = plan.reportQuery
    run.sharkVersion = sharkVersion
    agenda.listener = self
  }

  var sampleCount: Int { pipeline.eventCount }
  var joinAudit: JoinAudit? { pipeline.stacks.joinAudit }
  var shortfall: Failure? { merger.sources.lazy.compactMap(\.shortfall).first }

  /// Lets signals, scripts, the program and triggers steer the recording, and save parts of it into `files`.
  func acceptRequests(files: RecordingFiles, tell: @escaping (String) -> Void) throws(Failure) {
    let saver = try startingThreads { () throws(SystemError) in
      try Saver(
        files: files, flusher: flusher, origin: pipeline.origin, runAt: { [unowned self] in runSoFar(at: $0) },
        tell: tell)
    }
    steering = Steering(
      plan: plan, files: files, saver: saver, admission: admission, targets: context.target.scope.pids, tell: tell)
  }

  func ask(_ action: Request.Action) { agenda.add(Request(action: action)) }

  /// Writes the first chunks, and then lets the target run. If it throws, the target is unharmed.
  func start(sources makers: [SourceMaker], probes: ProbePlan?) throws(Failure) {
    try flusher.describe(runSoFar(at: pipeline.origin), host: Machine.host)
    for make in makers { merger.add(try make(context)) }
    let signposts = SignpostSource(areEvents: plan.measure.kernel?.stackRate != nil, in: pipeline)
    signposts.didEndInterval = { [unowned self] name, task, times throws(Failure) in
      try steering?.director.handle(interval: name, of: task, during: times)
    }
    self.signposts = signposts
    if let probes {
      let hasTrigger = !plan.retention.triggers.slowLimits.isEmpty
      merger.add(try ProbeHitSource(probes, context: context, signposts: signposts, hasTrigger: hasTrigger))
    }
    merger.add(signposts)
    // The first period must be open before the target runs.
    for request in steering?.director.scheduledRequests() ?? [] { agenda.add(request) }
    try setOn(context.startsAtOnce)
    try context.target.release(inspector: context.inspector, tasks: pipeline.tasks)
  }

  /// Records until something ends the recording, or `progress` returns false, and writes all of it.
  func record(signals: SignalQueue, progress: (Progress) -> Bool) -> Ending {
    defer {
      closeSources()
      jit.sweep()
    }
    do {
      let ending = try loop(signals: signals, progress: progress)
      try finish(signals: signals)
      return ending
    } catch {
      return .failed(error)
    }
  }

  private func loop(signals: SignalQueue, progress: (Progress) -> Bool) throws(Failure) -> Ending {
    let began = Nanoseconds.now
    let delayEnds = began + plan.span.delay
    // On a schedule, the duration is that of each period.
    if let duration = plan.span.duration, !plan.retention.isScheduled { admission.setDeadline(delayEnds + duration) }
    var lost: Int64 = 0
    while true {
      let readable = wait(signals: signals, until: .now < delayEnds ? delayEnds : .never)
      try handleEvents()
      if let ending = ending(signals: signals) { return ending }
      for request in steering?.poll(readable: readable, horizon: agenda.horizon, tasks: pipeline.tasks) ?? [] {
        agenda.add(request)
      }
      let now = Nanoseconds.now
      // A paused recording goes on sampling, so that nothing of a region is missed; only a schedule can afford to stop.
      let isBetweenPeriods = plan.retention.isScheduled && admission.isPaused && !agenda.hasRequests
      try setOn(now >= delayEnds && !isBetweenPeriods)
      if flusher.isDue {
        let soFar = runSoFar(at: agenda.horizon)
        try flusher.flush(soFar)
        lost = soFar.ledger.lostCount
      }
      let state: Progress.State = now < delayEnds ? .waiting : admission.isPaused ? .paused : .recording
      let report = Progress(elapsed: now - began, samples: sampleCount, lost: lost, noun: run.noun, state: state)
      guard progress(report) else { return .complete }
    }
  }

  /// Returns the descriptors that have something to say.
  private func wait(signals: SignalQueue, until time: Nanoseconds) -> [Int32] {
    let next = min(
      time, flusher.nextFlush, admission.deadline, merger.nextDeadline, steering?.director.nextDeadline ?? .never)
    return waitUntilReadable(
      merger.descriptors + [signals.descriptor] + (steering?.descriptors ?? []), timeout: next - .now)
  }

  /// Nil where the recording goes on. A signal that does not end it becomes a request.
  private func ending(signals: SignalQueue) -> Ending? {
    while let signal = signals.next() {
      switch signal.number {
      case SIGUSR1: ask(.toggle)
      case SIGUSR2: ask(.snapshot)
      case SIGCHLD: break
      default: return .interrupted(signal)
      }
    }
    if .now >= admission.deadline || admission.hasReachedLimit { return .complete }
    return steering?.director.ending ?? (context.target.hasEnded(tasks: pipeline.tasks) ? .targetEnded : nil)
  }

  /// The admission is open for at least as long as the sources are on.
  private func setOn(_ isOn: Bool) throws(Failure) {
    guard exchange(&self.isOn, with: isOn) != isOn else { return }
    if isOn { agenda.setOn(true) }
    for source in merger.sources { try source.setOn(isOn) }
    if !isOn { agenda.setOn(false) }
  }

  private func handleEvents() throws(Failure) {
    let horizon = merger.receive()
    if horizon > agenda.horizon { context.inspector.round += 1 }
    try agenda.release(upTo: horizon) { time throws(Failure) in
      try merger.deliver(upTo: time)
      jit.pass(to: min(time, .now))
    }
  }

  private func runSoFar(at time: Nanoseconds) -> Run {
    var soFar = run
    describeSources(in: &soFar, at: time)
    flusher.naming.describe(in: &soFar)
    return soFar
  }

  private func describeSources(in run: inout Run, at time: Nanoseconds) {
    run.duration = max(.zero, min(time, .now, admission.deadline) - pipeline.origin)
    for source in merger.sources { source.describe(in: &run) }
    run.warnings += jit.warnings
  }

  private func finish(signals: SignalQueue) throws(Failure) {
    for request in steering?.director.lastRequests() ?? [] { agenda.add(request) }
    for source in merger.sources.reversed() { admission.setDeadline(try source.stop()) }
    try handleEvents()
    try flusher.flush(runSoFar(at: .never), isFinal: true)
    var isWhole = context.startsAtOnce
    for source in merger.sources where try !source.closeBooks(in: &run) { isWhole = false }
    describeSources(in: &run, at: .never)
    context.target.describe(in: &run, wasSampledThroughout: isWhole)
    closeSources()
    flusher.naming.finish()
    flusher.naming.describe(in: &run)
    run.enterGapsInLedger()
    try flusher.describe(run)
    try steering?.finish(run, isRegionOpen: plan.retention.isBatch && !admission.isPaused, signals: signals)
  }

  private func closeSources() { for source in merger.sources { source.close() } }
}

extension Recording: AgendaListener {
  func messageArrived(_ message: ProgramMessage, from task: TaskID) {
    if case .signpostRing = message { signposts?.open(task.pid) }
  }

  func handle(_ message: ProgramMessage, from task: TaskID, at time: Nanoseconds) throws(Failure) {
    if case .thread(let key) = message { signposts?.noteThread(task, key: key) }
    try steering?.director.handle(message, from: task, at: time)
  }

  func perform(_ request: Request, at time: Nanoseconds) throws(Failure) {
    try steering?.director.perform(request, at: time)
  }

  func noteTimerSample(at time: Nanoseconds) { steering?.director.noteTimerSample(at: time) }
}
