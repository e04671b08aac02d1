import SharkAgents
import SharkAnalysis
import SharkCollector
import SharkConfig
import SharkModel
import SharkRemote
import SharkSystem

struct RecordCommand: Command {
  private var target = TargetFlags()
  private var configName: String?
  private var output: String?
  private var options = RecordingOptions()
  private var search = SymbolSearch()
  private var remote = RemoteRecording.Flags()
  private var push = PushOptions()

  static let name = "record"
  static let summary = "Sample a command or a running process into a session file"
  static let usage = [
    "[FLAGS] -- COMMAND…", "[FLAGS] --pid N | --name NAME",
    "[FLAGS] --all | --cgroup PATH | --cgroup-of PID [-- COMMAND…]",
  ]
  static let failureStatus: Int32 = 125
  static let takesCommandLine = true
  static let examples: [Example] = [
    ("shark record -- python3 script.py", "A command, with its children, until it exits"),
    ("shark record --pid 1234 --duration 10s", "A running process, which is left running"),
    ("shark record --config all-thread-states --pid 1234", "Where its threads wait, as well as where they run"),
    ("shark record --config system-trace -- make", "Every system call, fault and context switch, as root"),
    ("shark record --name redis-server --probe processCommand", "Each call of a function as a signpost, as root"),
    ("shark record --config malloc-trace -- ./job", "Who allocates, and who leaks"),
    ("shark record --config java-time-profile -- mvn test", "Java methods, in every JVM that the command starts"),
    ("shark record --config instruction-count -- ./job", "Exact counts of instructions, under valgrind"),
    ("shark record --event page-faults -- ./job", "A stack for every page fault"),
    ("shark record --counters cycles,instructions -- ./job", "A time profile, with counters over time and by function"),
    ("shark record --host me@prod --name api", "On another machine, through ssh"),
    ("shark record --all --frequency 99 --push http://localhost:4040", "For ever, to Pyroscope"),
    ("shark record --all --duration 5s", "The whole machine, as root"),
    ("shark record --pid 1234 --window 5s --on-stall 200ms", "Wait for a stall, and save the five seconds up to it"),
    (
      "shark record --name postgres --interval 250us -o db.shk",
      "By name, four times as often, into a file of your choice"
    ),
  ]
  static let notes = [
    "SIGUSR1, or the space bar when attached, starts and stops; SIGUSR2 saves a snapshot; see also 'shark control'.",
    "Ctrl-C ends a recording with a complete file. Shark exits with the command's status, or with 125 where Shark itself fails, 126 where the command cannot be run, and 127 where it is not found.",
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup("Target", TargetFlags.table, in: \.target),
    OptionGroup(
      "Files",
      [
        Option(
          "config", "NAME|FILE",
          "What to record: time-profile (the default), another of 'shark list configs', or a JSON5 file"
        ) {
          $0.configName = $1
        },
        Option(
          "output", letter: "o", "FILE", "The session file (the next session_001.shk); an old one is kept as FILE.old"
        ) { command, text throws(Failure) in
          command.output = try Parse.name(text)
        },
      ]),
    OptionGroup("Measurement", RecordingOptions.samplingTable, in: \.options),
    OptionGroup("Events and counters", RecordingOptions.eventTable, in: \.options),
    OptionGroup("Windows, batches and triggers", RecordingOptions.keepingTable, in: \.options),
    OptionGroup("Names", SymbolSearch.table, in: \.search),
    OptionGroup("Other machines", RemoteRecording.Flags.table, in: \.remote),
    OptionGroup("Pushing", PushOptions.table, in: \.push),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    _ = Console.copy
    var configured = Self()
    let config = try Config(checking: configName ?? self.options.impliedConfig)
    configured.options = config.recording
    let given = Set(invocation.flags.map(\.option.name))
    guard !given.isSuperset(of: ["period", "frequency"]) else {
      throw Failure("--period and --frequency set the same thing.", "Keep one of them.")
    }
    for name in given { configured.options.forgetList(named: name) }
    var options = try invocation.applied(to: configured).options
    try options.settleReportDefaults()
    if configName == nil && options.measure.replacesTimer { options.configName = "custom" }
    if case .samples(let count) = options.keeping.window, count < 100 {
      Console.warn(
        "--window \(count) keeps only \(count.counting("sample")). For a time, give a unit: --window \(count)s")
    }
    if let output, !options.keeping.isBatch { SessionFiles.warnIfNamedLikeReport(output) }
    if push.url != nil && !options.keeping.isBatch { options.keeping.every = options.keeping.every ?? .seconds(10) }
    if push.url == nil, let stray = PushOptions.table.first(where: { given.contains($0.name) }) {
      throw Failure("--\(stray.name) is for --push.", "Give --push URL too.")
    }
    if !remote.hosts.isEmpty || given.contains("remote-shark") {
      return try recordRemotely(invocation, config: config, options: options)
    }
    guard let chosen = try target.resolve(command: invocation.words, for: Self.self) else {
      throw Self.usageError("there is nothing to record.")
    }
    guard options.measure.probes.isEmpty || !(options.measure.isStatic || options.measure.countsInstructions) else {
      throw Failure(
        "--probe times calls, which a static analysis and an instruction count cannot.", "Choose another config.")
    }
    if options.measure.isStatic {
      try StaticRecording.write(chosen, options: options, search: search, to: output)
      return 0
    }
    if options.measure.countsInstructions {
      return try CountedRecording(options: options, search: search, output: output).record(chosen)
    }
    let fallback = try options.chooseSampler(for: chosen)
    let plan = try options.plan(isLaunched: chosen.isLaunched)
    guard
      options.embedded.isEmpty || plan.retention.isBatch
        || output.map({ $0 != "-" && FileStatus(path: $0)?.isRegular != false }) != false
    else {
      throw Failure(
        "--embed adds to a finished file, so it cannot write to a pipe or a device.", "Give a file with -o.")
    }

    // The recorder comes first, since it takes over the signals that a write can raise. Its command is still held.
    let toStandardOutput = output.map(OutputFile.isStandardOutput) ?? false
    let pusher = try push.pusher()
    let isRemote = RemoteEnd.isItsRecorder
    let agents = try Agents.sources(for: chosen, measure: plan.measure)
    let recorder = try Recorder(
      chosen, plan: plan, agents: agents, commandOutput: toStandardOutput ? .standardError : .untouched)
    let files = try RecordingFiles(output: output, retention: plan.retention, deliver: pusher?.add)
    try pusher?.start()
    defer { if let pusher { Console.say(pusher.finish()) } }
    let equations = try ReportDefaults(flags: options.reportDefaults).query.scope.equations
    if let fallback { Console.say(fallback) }
    do throws(Failure) {
      if !equations.isEmpty { try equations.check(against: try Survey.counterNames(of: plan.measure)) }
      try recorder.start(files: files, search: search) { Console.say($0) }
    } catch {
      let isFromConfig =
        recorder.launchFailureStatus == nil && given.isDisjoint(with: ["event", "counters", "equation"])
      Console.report(
        configName.flatMap {
          isFromConfig && !(options.measure.events + options.measure.sampling.counters + options.reportDefaults).isEmpty
            ? error.about("config \($0)") : nil
        } ?? error)
      return recorder.launchFailureStatus ?? Self.failureStatus
    }

    var ending: Ending
    do throws(Failure) {
      try files.begin()
      ending = record(with: recorder, plan: plan, isLaunched: chosen.isLaunched)
    } catch { ending = .failed(error) }
    if case .failed(let failure) = ending {
      let fate = files.isStreamed ? "what was written until then still opens" : "what was only in its memory is lost"
      Console.say(failure.message, more: ["The recording has stopped; \(fate)."] + failure.advice)
      _ = recorder.conclude(after: ending) { Console.say($0) }
      return Self.failureStatus
    }
    let status = recorder.conclude(after: ending) { Console.say($0) }
    do throws(Failure) {
      for path in options.embedded.isEmpty ? [] : files.saved + (files.main.map { [$0.name] } ?? []) {
        try SessionFiles.embed(options.embedded, inFileAt: path, search: search)
      }
    } catch {
      Console.report(error)
      return Self.failureStatus
    }
    if let shortfall = recorder.shortfall {
      Console.report(shortfall)
      return status == 0 ? Self.failureStatus : status
    }
    guard pusher == nil, !isRemote else { return status }
    do { try recorder.summarize(files) } catch { Console.warn(error.message) }
    return status
  }

  /// The flags that are about this machine's files stay here, and a config file goes along as flags.
  private func recordRemotely(_ invocation: Invocation<Self>, config: Config, options: RecordingOptions) throws(Failure)
    -> Int32
  {
    guard !remote.hosts.isEmpty else { throw Failure("--remote-shark is for --host.", "Give --host USER@HOST too.") }
    let (given, hasOwnConfig) = (
      invocation.flags.map { (name: $0.option.name, value: $0.value) },
      configName.map { ConfigFile.builtIn[$0] == nil } ?? false
    )
    let local = ["output", "host", "remote-shark"] + SymbolSearch.table.map(\.name) + (hasOwnConfig ? ["config"] : [])
    let inherited = (hasOwnConfig ? config.flags : []).filter { flag in
      !RecordingOptions.lists.contains(flag.name) || !given.contains { $0.name == flag.name }
    }
    let flags = (inherited + given.filter { !local.contains($0.name) }).map { "--\($0.name)=\($0.value)" }
    var options = options
    options.keeping.isBatch = try options.plan(isLaunched: !invocation.words.isEmpty).retention.isBatch
    return try RemoteRecording(options: options, hasOwnConfig: hasOwnConfig, search: search, output: output).run(
      remote, arguments: flags + ["--"] + invocation.words, isPushed: push.url != nil)
  }

  private func record(with recorder: Recorder, plan: RecordingPlan, isLaunched: Bool) -> Ending {
    let duration = plan.retention.isScheduled ? nil : plan.span.duration
    // The window has its own Stop.
    if !isLaunched && Console.copy == nil {
      let ends = [duration?.description, plan.span.limit?.counting("sample")].compactMap { $0 }
      Console.say(
        "recording " + recorder.subject
          + (ends.isEmpty ? " until Ctrl-C." : " for \(ends.joined(separator: " or ")); Ctrl-C stops sooner."))
    }
    // A launched command has the terminal's input for itself.
    let keyboard = isLaunched ? nil : Keyboard(takesSignalKeys: false)
    var line = StatusLine()
    defer { line.clear() }
    return recorder.record { progress in
      while let key = keyboard?.next() { if key == " " { recorder.toggle() } }
      line.show(
        progress.line(of: duration)
          + (keyboard == nil ? "" : " · space \(progress.state == .paused ? "starts" : "pauses")"))
      return true
    }
  }
}
