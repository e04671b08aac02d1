import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// Records a target into a sink. Make it before any other thread: it takes over the signals that end a recording.
package final class Recorder {
  private let options: RecordingOptions
  private let signals: SignalQueue
  private let command: LaunchedCommand?
  private let target: any RecordingTarget
  private let source: (any EventSource)?
  private var recording: Recording?

  /// `options` must have been settled. With no `source`, the events are the kernel's.
  package init(
    _ target: Target, options: RecordingOptions, source: (any EventSource)? = nil, commandOutput: ChildProcess.Output
  ) throws(Failure) {
    #if !arch(x86_64)
      throw Failure(
        "cannot record on this machine: Shark unwinds only x86-64 stacks.", "Sessions recorded elsewhere open here.")
    #endif
    let endings = [SIGINT, SIGTERM] + [SIGHUP, SIGQUIT].filter { !SignalQueue.isIgnored($0) }
    signals = try SignalQueue(endings + [SIGCHLD, SIGUSR1, SIGUSR2])
    var options = options
    func launch(_ words: [String], signals: SignalQueue) throws(Failure) -> LaunchedCommand {
      if options.namesJITCode { JITSwitches.turnOn() }
      return try LaunchedCommand(
        words, storesArguments: options.storesArguments, signals: signals, output: commandOutput)
    }
    switch target {
    case .command(let words):
      let command = try launch(words, signals: signals)
      (self.command, self.target) = (command, command)
    case .processes(let pids):
      (command, self.target) = (nil, try AttachedProcesses(pids, storesArguments: options.storesArguments))
    case .machine(let name, let words):
      let cgroup = try name.map(Cgroup.init(named:))
      command = words.isEmpty ? nil : try launch(words, signals: signals)
      self.target = WholeMachine(cgroup: cgroup, while: command)
      options.isPerCPU = false
    }
    (self.options, self.source) = (options, source)
    // Only now, so that a launched command keeps the limits that it would have had.
    Machine.raiseLimit(of: .openFiles)
    Machine.raiseLimit(of: .lockedMemory)
  }

  package var subject: String { target.subject }
  package var sampleCount: Int { recording?.sampleCount ?? 0 }
  package var joinAudit: JoinAudit? { recording?.joinAudit }
  package var run: Run { recording?.run ?? Run() }
  package var shortfall: Failure? { source?.shortfall }
  /// After `start` has thrown: the shell's status for a command that could not be run.
  package var launchFailureStatus: Int32? { command?.failedStatus }

  package func start(sink: any SessionSink, search: SymbolSearch) throws(Failure) {
    let recording = try makeRecording(sink: sink, search: search)
    try recording.start()
    self.recording = recording
  }

  /// Starts a recording that takes requests and writes `files`. `tell` hears of each file and warning.
  package func start(files: RecordingFiles, search: SymbolSearch, tell: @escaping (String) -> Void) throws(Failure) {
    let recording = try makeRecording(sink: files.sink, search: search)
    recording.acceptRequests(files: files, tell: tell)
    try recording.start()
    self.recording = recording
  }

  private func makeRecording(sink: any SessionSink, search: SymbolSearch) throws(Failure) -> Recording {
    let source = if let source { source } else { try options.kernelSource() }
    try source.open()
    return try Recording(target: target, source: source, options: options, search: search, sink: sink)
  }

  /// Starts or stops keeping samples, as SIGUSR1 does.
  package func toggle() { recording?.ask(.toggle) }

  package func record(progress: (Progress) -> Bool) -> Ending {
    recording?.record(signals: signals, progress: progress) ?? .complete
  }

  /// Sees a launched command to its end, and returns the status for Shark to exit with.
  package func conclude(after ending: Ending, tell: (String) -> Void) -> Int32 {
    command?.conclude(after: ending, keepsRunning: options.keepsRunning, signals: signals, tell: tell) ?? 0
  }
}
