import Glibc
import SharkModel
import SharkSystem

/// Records a target into a sink. Make it before any other thread: it takes over the signals that end a recording.
package final class Recorder {
  private let options: RecordingOptions
  private let signals: SignalQueue
  private let command: LaunchedCommand?
  private let target: any RecordingTarget
  private var recording: Recording?

  /// `outputToStandardError` moves a launched command's output out of the way of a session on standard output.
  package init(_ target: Target, options: RecordingOptions, outputToStandardError: Bool) throws(Failure) {
    #if !arch(x86_64)
      throw Failure(
        "cannot record on this machine: Shark unwinds only x86-64 stacks.", "Sessions recorded elsewhere open here.")
    #endif
    let endings = [SIGINT, SIGTERM] + [SIGHUP, SIGQUIT].filter { !SignalQueue.isIgnored($0) }
    signals = try attempt("watch for signals") { () throws(SystemError) in
      try SignalQueue(endings + [SIGCHLD])
    }
    var options = options
    switch target {
    case .command(let words):
      let command = try LaunchedCommand(
        words, storesArguments: options.storesArguments, signals: signals, outputToStandardError: outputToStandardError)
      (self.command, self.target) = (command, command)
    case .processes(let pids):
      (command, self.target) = (nil, try AttachedProcesses(pids, storesArguments: options.storesArguments))
      options.duration = options.duration ?? RecordingOptions.attachedDuration
    }
    self.options = options
    // Only now, so that a launched command keeps the limits that it would have had.
    Machine.raiseLimit(of: .openFiles)
    Machine.raiseLimit(of: .lockedMemory)
  }

  package var subject: String { target.subject }
  package var duration: Nanoseconds? { options.duration }
  package var sampleCount: Int { recording?.sampleCount ?? 0 }
  package var run: Run { recording?.run ?? Run() }
  /// After `start` has thrown: the shell's status for a command that could not be run.
  package var launchFailureStatus: Int32? { command?.failedStatus }

  package func start(sink: any SessionSink, search: SymbolSearch) throws(Failure) {
    let recording = try Recording(target: target, options: options, search: search, sink: sink)
    try recording.start()
    self.recording = recording
  }

  package func record(progress: (Progress) -> Void) -> Ending {
    recording?.record(signals: signals, progress: progress) ?? .complete
  }

  /// Sees a launched command to its end, and returns the status for Shark to exit with.
  package func conclude(after ending: Ending, tell: (String) -> Void) -> Int32 {
    command?.conclude(after: ending, keepsRunning: options.keepsRunning, signals: signals, tell: tell) ?? 0
  }
}
