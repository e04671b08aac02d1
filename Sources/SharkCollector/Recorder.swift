import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// Records a target into a sink. Make it before any other thread: it takes over the signals that end a recording.
package final class Recorder {
  private let plan: RecordingPlan
  private let signals: SignalQueue
  private let command: LaunchedCommand?
  private let target: any RecordingTarget
  private let agents: [SourceMaker]
  /// Where a launched command sends the messages of `shark.h`, if the ptrace sampler is to take them.
  private let mailbox: Mailbox?
  private let given: Target
  private var dotNetDumps: DotNetDumps?
  private var recording: Recording?

  /// `agents` are the sources that the plan needs beside the kernel's events.
  package init(_ target: Target, plan: RecordingPlan, agents: [SourceMaker], commandOutput: ChildProcess.Output)
    throws(Failure)
  {
    guard SampleFormat.native.canUnwind else {
      throw Failure(
        "cannot record on this machine: Shark cannot unwind the stacks of \(Machine.architecture).",
        "Sessions recorded elsewhere open here.")
    }
    let endings = [SIGINT, SIGTERM] + [SIGHUP, SIGQUIT].filter { !SignalQueue.isIgnored($0) }
    signals = try SignalQueue(endings + [SIGCHLD, SIGUSR1, SIGUSR2])
    let options = plan.launch
    mailbox = plan.measure.kernel?.sampler == .ptrace && target.isLaunched ? Mailbox.forLaunch() : nil
    let marker = mailbox.map { ChildProcess.Marker.mailbox($0.number) } ?? .recorder
    func launch(_ words: [String], signals: SignalQueue) throws(Failure) -> LaunchedCommand {
      if options.namesJITCode { JITSwitches.turnOn() }
      return try LaunchedCommand(
        words, storesArguments: options.storesArguments, signals: signals, output: commandOutput, marker: marker)
    }
    switch target {
    case .command(let words):
      let command = try launch(words, signals: signals)
      self.command = command
      self.target = command
    case .processes(let pids):
      command = nil
      self.target = try AttachedProcesses(pids, storesArguments: options.storesArguments)
    case .machine(let name, let words):
      guard !words.isEmpty || !options.namesJITCode else { throw DotNetDumps.refusal }
      let cgroup = try name.map(Cgroup.init(named:))
      command = words.isEmpty ? nil : try launch(words, signals: signals)
      self.target = WholeMachine(cgroup: cgroup, while: command)
    }
    given = target
    self.plan = plan
    self.agents = agents
    // Only now, so that a launched command keeps the limits that it would have had.
    Machine.raiseLimit(of: .openFiles)
    Machine.raiseLimit(of: .lockedMemory)
  }

  package var subject: String { target.subject }
  package var sampleCount: Int { recording?.sampleCount ?? 0 }
  package var joinAudit: JoinAudit? { recording?.joinAudit }
  package var run: Run { recording?.run ?? Run() }
  package var shortfall: Failure? { recording?.shortfall }
  /// After `start` has thrown: the shell's status for a command that could not be run.
  package var launchFailureStatus: Int32? { command?.failedStatus }

  package func start(sink: any SessionSink, search: SymbolSearch) throws(Failure) {
    try start(sink: sink, search: search) { _ in }
  }

  /// Starts a recording that takes requests and writes `files`. `tell` hears of each file and warning.
  package func start(files: RecordingFiles, search: SymbolSearch, tell: @escaping (String) -> Void) throws(Failure) {
    try start(sink: files.sink, search: search) { recording throws(Failure) in
      try recording.acceptRequests(files: files, tell: tell)
    }
  }

  private func start(sink: any SessionSink, search: SymbolSearch, prepare: (Recording) throws(Failure) -> Void)
    throws(Failure)
  {
    let probes = plan.probes.isEmpty ? nil : try ProbePlan(plan.probes, for: given, search: search)
    var sources = agents
    if let kernel = plan.measure.kernel, kernel.sampler == .ptrace {
      sources.append(try PtraceSource.maker(of: kernel, on: target.scope, mailbox: mailbox))
    } else if let kernel = plan.measure.kernel {
      let isSwitched = plan.span.delay > .zero || plan.retention.isScheduled
      sources.append(
        try PerfSource.maker(
          of: kernel, on: target.scope, isSwitched: isSwitched, namesFiles: plan.launch.storesArguments))
    }
    let recording = try Recording(target: target, plan: plan, search: search, sink: sink)
    try prepare(recording)
    if plan.launch.namesJITCode && command != nil {
      recording.jit.cleanUpAfterRuntimes(keepingLists: JITSwitches.wereOnAlready)
      recording.jit.warn(JITSwitches.warnings)
    }
    // If the start fails, letting go of this turns the dumps off again.
    let dumps = plan.launch.namesJITCode && command == nil ? try DotNetDumps(of: target.scope.pids) : nil
    recording.jit.warn(dumps?.warnings ?? [])
    try recording.start(sources: sources, probes: probes)
    dotNetDumps = dumps
    self.recording = recording
  }

  /// Starts or stops keeping samples, as SIGUSR1 does.
  package func toggle() { recording?.ask(.toggle) }

  package func record(progress: (Progress) -> Bool) -> Ending {
    defer { dotNetDumps?.finish() }
    return recording?.record(signals: signals, progress: progress) ?? .complete
  }

  /// Sees a launched command to its end, and returns the status for Shark to exit with.
  package func conclude(after ending: Ending, tell: (String) -> Void) -> Int32 {
    command?.conclude(after: ending, keepsRunning: plan.launch.keepsRunning, signals: signals, tell: tell) ?? 0
  }
}
