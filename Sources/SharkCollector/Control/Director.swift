import SharkConvert
import SharkModel
import SharkSystem

/// Saves what a recording has kept.
protocol SessionKeeper: AnyObject {
  /// What has gone into a pipe cannot be read back.
  var canSave: Bool { get }
  /// Takes all up to `time`, and writes it in the background. The request's reply gets the outcome. With `endsRegion`,
  /// the next file starts from here.
  func save(_ request: Request, endsRegion: Bool, at time: Nanoseconds) throws(Failure)
  /// Has the next file start from `time`.
  func discard(upTo time: Nanoseconds) throws(Failure)
}

/// Decides which stretches of a recording are kept, and when they are saved. Requests reach it in time order with the
/// events, so a region holds exactly the events between its start and its stop.
final class Director {
  /// Set once it has been asked to finish.
  private(set) var ending: Ending?
  /// Of the region that is being kept.
  private(set) var label = ""
  private let keeper: any SessionKeeper
  private let admission: Admission
  private let retention: Retention
  private let clock: RecorderClock
  private let tell: (String) -> Void
  /// False where the target is a whole machine or cgroup, whose programs are not all to be obeyed.
  private let hasOwnTargets: Bool
  private var schedule: Schedule?
  private let stalls: StallTrigger?
  private var spikes: SpikeTrigger?
  private var programSnapshots = 0
  private var lastSlowEnd = Nanoseconds.zero
  /// The names of `--on-slow` that no interval has had yet.
  private var unseenIntervals: Set<String>
  private var finishReplies: [Request.Reply] = []

  init(
    plan: RecordingPlan, keeper: any SessionKeeper, admission: Admission, hasOwnTargets: Bool, clock: RecorderClock,
    tell: @escaping (String) -> Void
  ) {
    self.keeper = keeper
    self.admission = admission
    self.hasOwnTargets = hasOwnTargets
    self.clock = clock
    self.tell = tell
    retention = plan.retention
    unseenIntervals = Set(retention.triggers.slowLimits.keys)
    stalls = retention.triggers.stallLimit.map { StallTrigger(limit: $0, longest: plan.retention.longestStall) }
    spikes = retention.triggers.cpuLimit.map { SpikeTrigger(limit: $0, period: plan.measure.kernel?.period ?? .zero) }
    if case .scheduled(let every, let length) = retention.regions {
      schedule = Schedule(every: every, length: length, firstStart: clock.now + plan.span.delay)
    }
    if stalls?.isExact == false {
      tell(
        "without root, --on-stall can take a busy, healthy loop for a stalled one. Calling shark_heartbeat() from the loop avoids that."
      )
    }
  }

  var nextDeadline: Nanoseconds { min(schedule?.nextDeadline ?? .never, stalls?.nextLook ?? .never) }

  /// Whether the target's own `shark_start` and `shark_stop` count.
  private var obeysProgram: Bool { hasOwnTargets && (retention.startsPaused || retention.isBatch) && schedule == nil }

  func noteTimerSample(at time: Nanoseconds) { spikes?.noteSample(at: time) }

  /// Takes a message from `shark.h`, in its turn.
  func handle(_ message: ProgramMessage, from task: TaskID, at time: Nanoseconds) throws(Failure) {
    switch message {
    case .signpostRing, .thread: break
    case .heartbeat: stalls?.noteHeartbeat(of: task, at: time)
    case .request(let request) where request.action == .snapshot:
      if hasOwnTargets && allowsProgramSnapshot() { try perform(request, at: time) }
    case .request(let request): if obeysProgram { try perform(request, at: time) }
    }
  }

  /// Saves a snapshot for a signpost interval that has just ended, if it was slow. Of those that overlap, the first has one.
  func handle(interval name: String, of task: TaskID, during times: Range<Nanoseconds>) throws(Failure) {
    unseenIntervals.remove(name)
    let length = times.upperBound - times.lowerBound
    guard !admission.isPaused, let limit = retention.triggers.slowLimits[name], length >= limit,
      times.lowerBound >= lastSlowEnd
    else { return }
    lastSlowEnd = times.upperBound
    let mark = Mark(
      name: "slow interval", detail: "'\(name)' took \(length)", start: times.lowerBound, end: times.upperBound,
      tid: task.tid)
    try perform(Request(action: .snapshot, label: "slow", mark: mark), at: times.upperBound)
  }

  /// The requests of the schedule and the triggers. All events up to `horizon` have been handled.
  func poll(horizon: Nanoseconds, threads: () -> [TaskID]) -> [Request] {
    var marks = stalls?.check(horizon: horizon, threads: threads) ?? []
    if let spike = spikes?.check(at: horizon) { marks.append(spike) }
    return scheduledRequests() + snapshots(of: marks)
  }

  func scheduledRequests() -> [Request] { schedule?.takeDue(at: clock.now) ?? [] }

  /// The triggers' requests, as the recording ends.
  func lastRequests() -> [Request] { snapshots(of: stalls?.finish() ?? []) }

  private func snapshots(of marks: [Mark]) -> [Request] {
    admission.isPaused ? [] : marks.map { Request(action: .snapshot, label: $0.name, mark: $0) }
  }

  /// All events up to `time` have been handled, and no later one.
  func perform(_ request: Request, at time: Nanoseconds) throws(Failure) {
    switch request.action {
    case .toggle where admission.isPaused, .start: try start(request, at: time)
    case .toggle, .stop: try stop(request, at: time)
    case .snapshot: try snapshot(request, at: time)
    case .finish:
      ending = request.isFromCommand ? .finishedByCommand : .complete
      if !request.label.isEmpty { label = request.label }
      if let reply = request.reply { finishReplies.append(reply) }
    }
  }

  /// The recording is over. Returns those who wait to hear how it was saved.
  func finish() -> [Request.Reply] {
    for name in exchange(&unseenIntervals, with: []).sorted() {
      tell(
        "warning: --on-slow saw no signpost interval named '\(name)'. '--view signposts' lists those that there were.")
    }
    return exchange(&finishReplies, with: [])
  }

  private func start(_ request: Request, at time: Nanoseconds) throws(Failure) {
    // A start within a region ends that region.
    let endsRegion = retention.isBatch && !admission.isPaused
    if endsRegion {
      try keeper.save(request.labelled(label), endsRegion: true, at: time)
    } else if retention.isBatch {
      try keeper.discard(upTo: time)
    }
    if retention.isBatch || admission.isPaused { admission.setPaused(false, at: time) }
    label = request.label
    if !endsRegion { request.reply?(.success("")) }
  }

  private func stop(_ request: Request, at time: Nanoseconds) throws(Failure) {
    guard !admission.isPaused else {
      request.reply?(.failure(Failure("it is paused already.", "Start it with: shark control start")))
      return
    }
    if retention.isBatch {
      try keeper.save(request.label.isEmpty ? request.labelled(label) : request, endsRegion: true, at: time)
    }
    admission.setPaused(true, at: time)
    if !retention.isBatch { request.reply?(.success("")) }
  }

  private func snapshot(_ request: Request, at time: Nanoseconds) throws(Failure) {
    if retention.isBatch && admission.isPaused {
      request.reply?(.failure(Failure("it is paused, so there is nothing to save.")))
    } else if !keeper.canSave {
      let refusal = Failure(
        "cannot take a snapshot of a recording that goes to a pipe.", "Record with --window, or into a file.")
      if let reply = request.reply { reply(.failure(refusal)) } else { tell("warning: " + refusal.message) }
    } else {
      try keeper.save(request.label.isEmpty ? request.labelled("snapshot") : request, endsRegion: false, at: time)
    }
  }

  /// A program must not be able to fill the recorder's disk.
  private func allowsProgramSnapshot() -> Bool {
    if retention.keepCount == nil { programSnapshots += 1 }
    if programSnapshots == Limits.programSnapshots + 1 {
      tell(
        "warning: the program has asked for over \(Limits.programSnapshots) snapshots. Without --keep, the rest are ignored."
      )
    }
    return programSnapshots <= Limits.programSnapshots
  }
}
