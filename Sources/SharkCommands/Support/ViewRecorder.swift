import Glibc
import SharkConfig
import SharkModel
import SharkSession
import SharkSystem
import SharkViewer

/// Runs `shark record` for the window, and reads its session as that grows.
final class ViewRecorder: WindowRecorder {
  private struct Recording {
    let path: String
    let child: ChildProcess
    /// It holds a copy of what the recorder says.
    let log: FileDescriptor
    var sizeWhenRead: Int64?
    var isFinallyRead = false
    var failure: Failure?
  }

  let subject: String
  let configs: [Offer]
  private let target: Target
  private let search: SymbolSearch
  private let signalMask: sigset_t
  /// When each process of the target started. A later one may get its ID.
  private let births: [Int32: Nanoseconds?]
  private var last: Recording?
  private var nextReading = Nanoseconds.zero

  /// In place of the 30 s for which an attached target is recorded.
  private static let longestRecording = "24h"
  /// The pause after reading a growing file, as a multiple of the time that this took.
  private static let restFactor: Int64 = 5
  private static let mostMessageBytes = 1 << 16

  init(_ target: Target, config: String?, search: SymbolSearch, signalMask: sigset_t) throws(Failure) {
    self.target = target
    self.search = search
    self.signalMask = signalMask
    let first = config ?? "time-profile"
    _ = try Config(checking: first)
    configs = [ListCommand.offer(first)] + ListCommand.configNames.map(ListCommand.offer).filter { $0.name != first }
    let pids = if case .processes(let pids) = target { pids } else { [Int32]() }
    births = Dictionary(pids.map { ($0, LiveProcess($0).summary?.birth) }) { first, _ in first }
    let names = try pids.map { pid throws(Failure) in
      guard let name = LiveProcess(pid).summary?.name else { throw Self.gone(pid) }
      return "\(name) (\(pid))"
    }
    switch target {
    case .command(let command): subject = command.shellCommand
    case .processes: subject = names.joined(separator: ", ")
    case .machine(let cgroup, _): subject = cgroup ?? "the whole machine"
    }
  }

  private static func gone(_ pid: Int32) -> Failure {
    Failure("process \(pid) is not running.", "Start 'shark view' with the ID of one that is.")
  }

  private var targetArguments: [String] {
    switch target {
    case .command(let command): ["--"] + command
    case .processes(let pids): pids.map { "--pid=\($0)" }
    case .machine(let cgroup, let command): [cgroup.map { "--cgroup=" + $0 } ?? "--all", "--"] + command
    }
  }

  var activePath: String? { last?.child.exitStatus == nil ? last?.path : nil }

  var messages: [String] {
    let said = (try? last?.log.read(upTo: Self.mostMessageBytes, at: 0)) ?? []
    let lines = String(decoding: said, as: UTF8.self).split(separator: "\n").map(\.trimmed)
    let own = lines.map { String($0.trimmingPrefix("shark: ")) }
    return own + (last?.failure.map { [$0.message] + $0.advice } ?? [])
  }

  func start(config: Offer) throws(Failure) {
    for (pid, birth) in births where LiveProcess(pid).summary?.birth != birth { throw Self.gone(pid) }
    let path = SessionNames.next()
    let isEndless = try Config(checking: config.name).recording.span.duration == nil && !target.isLaunched
    let command =
      [Machine.ownProgram, "record", "--config=" + config.name, "--output=" + path]
      + (isEndless ? ["--duration=" + Self.longestRecording] : []) + search.arguments + targetArguments
    last = try attempt("start recording") { () throws(SystemError) in
      let log = try FileDescriptor(namelessIn: Files.temporaryFolder)
      var surroundings = ChildProcess.Surroundings()
      surroundings.environment[Console.copyVariable] = "\(LiveProcess.current.path)/fd/\(log.number)"
      let child = try ChildProcess(command, signalMask: signalMask, output: .untouched, surroundings: surroundings)
      try child.start()
      return Recording(path: path, child: child, log: log)
    }
  }

  func stop() { last?.child.send(SIGTERM) }

  func reap() { last?.child.reap() }

  /// Returns once the session is complete.
  func finish() {
    stop()
    _ = last?.child.waitForExit()
  }

  func takeUpdate() -> Workbench.File? {
    let isGrowing = activePath != nil
    guard let recording = last, !recording.isFinallyRead, let size = FileStatus(path: recording.path)?.size,
      !isGrowing || (size != recording.sizeWhenRead && .now >= nextReading)
    else { return nil }
    last?.sizeWhenRead = size
    last?.isFinallyRead = !isGrowing
    let start = Nanoseconds.now
    defer { nextReading = .now + Nanoseconds((.now - start).count * Self.restFactor) }
    do throws(Failure) {
      let opened = try OpenedSession(recording.path, search: search, isGrowing: isGrowing)
      return isGrowing && opened.session.eventCount == 0 ? nil : try Workbench.File(opened)
    } catch {
      if !isGrowing { last?.failure = error }
      return nil
    }
  }
}
