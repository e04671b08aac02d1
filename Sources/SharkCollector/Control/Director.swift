import SharkModel
import SharkPerf
import SharkSystem

/// Decides which stretches of a recording are kept, and when they are saved. Requests reach it in time order with the
/// samples, so a region holds exactly the samples between its start and its stop.
final class Director {
  private let files: RecordingFiles
  private let options: RecordingOptions
  private let server: ControlServer?
  private let tell: (String) -> Void
  private let stalls: StallTrigger?
  private var spikes: SpikeTrigger?
  /// Whether the target's own `shark_start` and `shark_stop` count.
  private let obeysProgram: Bool
  /// False where the target is a whole machine or cgroup, whose programs and users are not all to be obeyed.
  private let hasOwnTargets: Bool
  private var label = ""
  private var programSnapshots = 0
  private var lastSlowEnd = Nanoseconds.zero
  /// The names of `--on-slow` that no interval has had yet.
  private var unseenIntervals: Set<String>
  private var scheduled = (start: Nanoseconds.never, stop: Nanoseconds.never)
  private var finishReplies: [(Result<String, Failure>) -> Void] = []

  private(set) var isKeeping: Bool
  /// Set once it has been asked to finish.
  private(set) var ending: Ending?

  init(
    files: RecordingFiles, options: RecordingOptions, period: Nanoseconds, targets: [Int32],
    tell: @escaping (String) -> Void
  ) {
    (self.files, self.options, self.tell) = (files, options, tell)
    isKeeping = !options.isPaused && options.every == nil
    obeysProgram = (options.isPaused || options.isBatch) && options.every == nil
    unseenIntervals = Set(options.slowLimits.keys)
    hasOwnTargets = !targets.isEmpty
    stalls = options.stallLimit.map(StallTrigger.init)
    spikes = options.cpuLimit.map { SpikeTrigger(limit: $0, period: period) }
    if options.every != nil { scheduled.start = .now + options.delay }
    do { server = try ControlServer(targets: targets) } catch {
      server = nil
      tell("warning: 'shark control' cannot reach this recording (\(error)); signals still can.")
    }
    if stalls?.isExact == false {
      tell(
        "without root, --on-stall can take a busy, healthy loop for a stalled one. Calling shark_heartbeat() from the loop avoids that."
      )
    }
  }

  var descriptors: [FileDescriptor] { server?.descriptors ?? [] }
  var nextDeadline: Nanoseconds {
    min(scheduled.start, scheduled.stop, stalls?.nextLook ?? .never)
  }

  /// Whether a sample at this time is kept.
  func keepsSample(at time: Nanoseconds) -> Bool {
    if isKeeping { spikes?.noteSample(at: time) }
    return isKeeping
  }

  /// The request in a message from `shark.h`, if there is one to act on.
  func request(from message: ProgramMessage, of task: TaskID, at time: Nanoseconds) -> Request? {
    switch message {
    case .signpostRing, .thread: break
    case .heartbeat: stalls?.noteHeartbeat(of: task, at: time)
    case .request(let request) where request.action == .snapshot && hasOwnTargets:
      // A program must not be able to fill the recorder's disk.
      programSnapshots += options.keepCount == nil ? 1 : 0
      if programSnapshots <= Limits.programSnapshots { return request }
      if programSnapshots == Limits.programSnapshots + 1 {
        tell(
          "warning: the program has asked for over \(Limits.programSnapshots) snapshots. Without --keep, the rest are ignored."
        )
      }
    case .request(let request): if hasOwnTargets && obeysProgram { return request }
    }
    return nil
  }

  /// The snapshot for a signpost interval that has just ended, if it was slow. Of those that overlap, the first has one.
  func request(forInterval name: String, of task: TaskID, from start: Nanoseconds, to end: Nanoseconds) -> Request? {
    unseenIntervals.remove(name)
    guard isKeeping, let limit = options.slowLimits[name], end - start >= limit, start >= lastSlowEnd else {
      return nil
    }
    lastSlowEnd = end
    let mark = Mark(
      name: "slow interval", detail: "'\(name)' took \(end - start)", start: start, end: end, tid: task.tid)
    return Request(action: .snapshot, label: "slow", mark: mark)
  }

  /// The requests of scripts, the schedule and the triggers. All records up to `horizon` have been handled.
  func poll(horizon: Nanoseconds, threads: () -> [TaskID]) -> [Request] {
    var requests =
      server?.takeRequests {
        Set(threads().map(\.pid)).prefix(hasOwnTargets ? 64 : 0).compactMap { LiveProcess($0).user }
      } ?? []
    if .now >= scheduled.stop {
      scheduled.stop = .never
      requests.append(Request(action: .stop))
    }
    if let every = options.every, .now >= scheduled.start {
      let length = options.duration ?? every
      // After a long hold-up, the periods that were missed are skipped.
      let start = max(scheduled.start, .now - Nanoseconds(length.count / 2))
      scheduled = (start + every, start + length)
      requests.append(Request(action: .start))
    }
    let marks =
      (stalls?.check(horizon: horizon, threads: threads) ?? []) + (spikes?.check(at: horizon).map { [$0] } ?? [])
    return requests + marks.filter { _ in isKeeping }.map { Request(action: .snapshot, label: $0.name, mark: $0) }
  }

  /// `settle` brings the sink up to the time of the request, with all names. A failed write ends the recording.
  func perform(_ request: Request, origin: Nanoseconds, settle: () throws(Failure) -> Void) throws(Failure) {
    func save(_ label: String) throws(Failure) -> String {
      try settle()
      let mark = request.mark?.shifted(by: .zero - origin)
      guard let path = try files.save(label: label, mark: mark, endsRegion: request.action != .snapshot) else {
        return ""
      }
      tell("wrote \(path)" + (mark.map { ": \($0.detail)" } ?? "") + ".")
      return Files.resolved(path) ?? path
    }
    var path = ""
    do throws(Failure) {
      switch request.action == .toggle ? (isKeeping ? .stop : .start) : request.action {
      case .start:
        // A start within a region ends that region.
        if options.isBatch && isKeeping { path = try save(label) } else if options.isBatch { try settle() }
        files.clear()
        (isKeeping, label) = (true, request.label)
      case .stop where !isKeeping:
        return request.reply?(.failure(Failure("it is paused already.", "Start it with: shark control start"))) ?? ()
      case .stop:
        if options.isBatch { path = try save(request.label.isEmpty ? label : request.label) }
        files.clear()
        isKeeping = false
      case .snapshot where options.isBatch && !isKeeping:
        return request.reply?(.failure(Failure("it is paused, so there is nothing to save."))) ?? ()
      case .snapshot where !files.canSave:
        let refusal = Failure(
          "cannot take a snapshot of a recording that goes to a pipe.", "Record with --window, or into a file.")
        return request.reply?(.failure(refusal)) ?? tell("warning: " + refusal.message)
      case .snapshot: path = try save(request.label.isEmpty ? "snapshot" : request.label)
      case .finish, .toggle:
        ending = request.isFromCommand ? .finishedByCommand : .complete
        if !request.label.isEmpty { label = request.label }
        finishReplies += request.reply.map { [$0] } ?? []
        return
      }
    } catch {
      request.reply?(.failure(error))
      throw error
    }
    request.reply?(.success(path))
  }

  /// Writes what is still open, once the sink has everything.
  func finish() throws(Failure) {
    for name in unseenIntervals.sorted() {
      tell(
        "warning: --on-slow saw no signpost interval named '\(name)'. '--view signposts' lists those that there were.")
    }
    var outcome = Result<String, Failure>.success("")
    defer { for reply in finishReplies { reply(outcome) } }
    do throws(Failure) {
      let last = options.isBatch && isKeeping ? try files.save(label: label, mark: nil, endsRegion: true) : nil
      if let last { tell("wrote \(last).") }
      try files.finish()
      outcome = .success((last ?? files.main?.name).flatMap(Files.resolved) ?? "")
    } catch {
      outcome = .failure(error)
      throw error
    }
  }
}
