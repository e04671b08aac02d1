import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// A command that Shark starts, with all its descendants.
final class LaunchedCommand: RecordingTarget {
  private let command: [String]
  private let storesArguments: Bool
  private let child: ChildProcess
  /// 127 or 126, as a shell has it, where the command could not be run.
  private(set) var failedStatus: Int32?

  /// How long a command gets to act on a signal before Shark does anything more.
  private static let patience = Nanoseconds.seconds(5)

  init(
    _ command: [String], storesArguments: Bool, signals: SignalQueue, output: ChildProcess.Output,
    marker: ChildProcess.Marker
  ) throws(Failure) {
    self.command = command
    self.storesArguments = storesArguments
    child = try attempt("start a process") { () throws(SystemError) in
      try ChildProcess(command, signalMask: signals.originalMask, output: output, marker: marker)
    }
  }

  private var shownCommand: [String] { storesArguments ? command : [command[0]] }
  var scope: TargetScope { .command(pid: child.pid, name: command[0].baseName) }
  var subject: String { shownCommand.shellCommand }

  func release(inspector: LiveInspector, tasks: TaskTracker) throws(Failure) {
    if storesArguments { inspector.launched = (child.pid, command) }
    do { try child.start() } catch {
      let error = error.withoutClosedFolders(for: command[0])
      failedStatus = error.statusOfFailedLaunch
      throw error.failure(toRun: command[0])
    }
  }

  func hasEnded(tasks: TaskTracker) -> Bool {
    child.reap()
    return child.exitStatus != nil
  }

  func describeCommand(in run: inout Run) {
    run.command = shownCommand
    run.exitStatus = child.exitStatus.map(Int.init)
  }

  func describe(in run: inout Run, wasSampledThroughout: Bool) {
    describeCommand(in: &run)
    guard child.exitStatus != nil else { return }
    describeSurvivors(in: &run)
    guard wasSampledThroughout else { return }
    // The timers stop before a process has finished exiting, and never run in a set-user-ID program; this has it all.
    run.cpuTime = max(run.cpuTime ?? .zero, child.userTime + child.systemTime)
    run.systemTime = child.systemTime
    run.wallTime = child.wallTime
    run.peakMemory = child.peakMemory
  }

  /// The recording ends with the command, though a daemon that it started goes on. Shark has adopted any such orphan.
  private func describeSurvivors(in run: inout Run) {
    guard child.hasLiveFamily else { return }
    let survivors = LiveProcess.descendants(of: [LiveProcess.current.pid]).compactMap { process in
      process.summary.flatMap { $0.isExiting ? nil : "\($0.name) (\(process.pid))" }
    }
    guard !survivors.isEmpty else { return }
    let names = survivors.prefix(3).joined(separator: ", ") + (survivors.count > 3 ? " and others" : "")
    let cause =
      "The command ended, and left \(survivors.count.counting("process", "processes")) running in the background: "
      + "\(names). What they did later is not recorded. Keep a daemon in the foreground, or attach to it with --pid."
    // Time after the command's end is no part of its time. But a block that a survivor still holds shows as a leak.
    if run.settings["trace"] == Tracing.malloc.rawValue {
      run.ledger.add(Int64(survivors.count), of: .unfollowedTasks, because: cause)
    } else {
      run.warnings.append(cause)
    }
  }

  /// Sees the command to its end once the recording is over, and returns the status for Shark to exit with.
  func conclude(after ending: Ending, keepsRunning: Bool, signals: SignalQueue, tell: (String) -> Void) -> Int32 {
    switch ending {
    case .targetEnded: break
    case .finishedByCommand: _ = waitForExit(upTo: .never, signals: signals)
    case .interrupted(let signal): pass(signal, signals: signals, tell: tell)
    case .complete where !keepsRunning:
      terminate(signals: signals, tell: tell)
      return 0
    case .complete, .failed: waitPatiently(after: .zero, signals: signals, tell: tell)
    }
    return child.exitStatus ?? 0
  }

  /// A terminal has signalled the command too. Anyone else may have signalled only Shark, or the whole group.
  private func pass(_ signal: SignalQueue.Signal, signals: SignalQueue, tell: (String) -> Void) {
    if signal.isFromTerminal { return waitPatiently(after: .milliseconds(300), signals: signals, tell: tell) }
    if waitForExit(upTo: .milliseconds(100), signals: signals) { return }
    let ignored = LiveProcess(child.pid).status("SigIgn").flatMap { UInt64($0, radix: 16) } ?? 0
    child.send(signal.number)
    if ignored >> UInt64(signal.number - 1) & 1 != 0 || !waitForExit(upTo: .seconds(2), signals: signals) {
      terminate(signals: signals, tell: tell)
    }
  }

  private func waitPatiently(after silence: Nanoseconds, signals: SignalQueue, tell: (String) -> Void) {
    if waitForExit(upTo: silence, signals: signals) { return }
    tell("the recording has ended; waiting for the command to finish.")
    _ = waitForExit(upTo: .never, signals: signals)
  }

  /// A shell does not pass SIGTERM on, so the descendants that the command leaves behind get it from Shark.
  private func terminate(signals: SignalQueue, tell: (String) -> Void) {
    child.send(SIGTERM)
    _ = waitForExit(upTo: .seconds(1), signals: signals)
    func remaining() -> [LiveProcess] { LiveProcess.descendants(of: [LiveProcess.current.pid]) }
    for process in remaining() where process.pid != child.pid { kill(process.pid, SIGTERM) }
    let deadline = Nanoseconds.now + Self.patience
    while let survivor = remaining().first {
      guard .now < deadline else {
        return tell("process \(survivor.pid) is still running after SIGTERM, and is left alone.")
      }
      waitUntilReadable([signals.descriptor], timeout: .milliseconds(50))
      while signals.next() != nil {}
    }
    child.reap()
  }

  /// Passes on the signals that Shark gets meanwhile.
  private func waitForExit(upTo timeout: Nanoseconds, signals: SignalQueue) -> Bool {
    let deadline = Nanoseconds.now + timeout
    while true {
      child.reap()
      if child.exitStatus != nil { return true }
      if .now >= deadline { return false }
      waitUntilReadable([signals.descriptor], timeout: deadline - .now)
      while let signal = signals.next() {
        if ![SIGCHLD, SIGUSR1, SIGUSR2].contains(signal.number) && !signal.isFromTerminal { child.send(signal.number) }
      }
    }
  }
}
