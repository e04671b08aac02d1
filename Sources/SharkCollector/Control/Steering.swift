import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// All that lets a recording be steered while it runs, and parts of it be saved: the control socket, the director that
/// acts on requests, and the saver.
final class Steering {
  let director: Director
  private let saver: Saver
  private let files: RecordingFiles
  private let server: ControlServer?
  private let hasOwnTargets: Bool
  private let tell: (String) -> Void

  /// How long a recorder with no terminal waits for room on a full disk. A job that no one watches must end by itself.
  private static let unattendedPatience = Nanoseconds.seconds(30)
  private static let retryInterval = Nanoseconds.seconds(1)
  /// The most processes whose users are looked up for a stranger's request.
  private static let mostTargetUsers = 64

  init(
    plan: RecordingPlan, files: RecordingFiles, saver: Saver, admission: Admission, targets: [Int32],
    tell: @escaping (String) -> Void
  ) {
    self.files = files
    self.saver = saver
    self.tell = tell
    hasOwnTargets = !targets.isEmpty
    do { server = try ControlServer(targets: targets) } catch {
      server = nil
      tell("warning: 'shark control' cannot reach this recording (\(error)); signals still can.")
    }
    director = Director(
      plan: plan, keeper: saver, admission: admission, hasOwnTargets: hasOwnTargets, clock: .system, tell: tell)
  }

  var descriptors: [FileDescriptor] { (server?.descriptors ?? []) + [saver.descriptor] }

  /// The requests of scripts, the schedule and the triggers. `readable` are the descriptors that have something to say.
  func poll(readable: [Int32], horizon: Nanoseconds, tasks: TaskTracker) -> [Request] {
    if readable.contains(saver.descriptor.number) { saver.collect() }
    var requests: [Request] = []
    if let server, server.descriptors.contains(where: { readable.contains($0.number) }) {
      requests = server.takeRequests {
        tasks.livePIDs.prefix(hasOwnTargets ? Self.mostTargetUsers : 0).compactMap { LiveProcess($0).user }
      }
    }
    return requests + director.poll(horizon: horizon) { tasks.liveThreads }
  }

  /// Writes what is still in memory, once the sink has everything. On a full disk, it waits for the user to make room.
  func finish(_ run: Run, isRegionOpen: Bool, signals: SignalQueue) throws(Failure) {
    var replies = director.finish()
    if isRegionOpen { saver.saveLastRegion(of: run, label: director.label) }
    let isWatched = Terminal(.standardError) != nil
    var deadline = isWatched ? .never : Nanoseconds.now + Self.unattendedPatience
    let advice =
      "The recording is kept in memory. Free some space: Shark tries again every second"
      + (isWatched ? ", until Ctrl-C." : ", for \(Self.unattendedPatience).")
    var hasTold = false
    while let failure = tryToWrite() {
      let waits = failure.isDiskFull && .now < deadline && !files.isStreamed
      for reply in exchange(&replies, with: []) { reply(.failure(waits ? Failure(failure.message, advice) : failure)) }
      guard waits else { throw failure }
      if !exchange(&hasTold, with: true) { tell("\(failure.message) \(advice)") }
      waitUntilReadable([signals.descriptor] + (server?.descriptors ?? []), timeout: Self.retryInterval)
      while let signal = signals.next() {
        if ![SIGCHLD, SIGUSR1, SIGUSR2].contains(signal.number) { deadline = .zero }
      }
      replies = server?.takeRequests { [] }.compactMap(\.reply) ?? []
    }
    let path = (isRegionOpen ? saver.latestPath : files.main?.name).flatMap(Files.resolved) ?? ""
    for reply in replies { reply(.success(path)) }
  }

  /// The main file and the other parts do not depend on each other.
  private func tryToWrite() -> Failure? {
    var failure: Failure?
    do { try saver.finish() } catch { failure = error }
    do { try files.finish() } catch { failure = error }
    return failure
  }
}
