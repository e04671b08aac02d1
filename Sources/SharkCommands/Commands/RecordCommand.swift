import SharkCollector
import SharkConfig
import SharkModel
import SharkSession
import SharkSystem

struct RecordCommand: Command {
  private var target = TargetFlags()
  private var configName = Config.defaultName
  private var output: String?
  private var options = RecordingOptions()
  private var search = SymbolSearch()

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
    ("shark record --all --duration 5s", "The whole machine, as root"),
    (
      "shark record --name postgres --interval 250us -o db.shk",
      "By name, four times as often, into a file of your choice"
    ),
  ]
  static let notes = [
    "Ctrl-C ends a recording with a complete file. Shark exits with the command's status, or with 125 where Shark itself fails, 126 where the command cannot be run, and 127 where it is not found."
  ]

  private static let eventOption = Option<RecordingOptions>(
    "event", "NAME", "What to sample on: cpu-clock, which needs no hardware counters"
  ) { _, name throws(Failure) in
    guard name != Series.cpuClockName else { return }
    let isHardware = ["cycles", "instructions", "cache-", "branch-", "cpu-cycles"].contains(where: name.hasPrefix)
    let cause =
      isHardware && !Machine.hasHardwareCounters
      ? "this machine has no hardware counters" : "this version of Shark samples only cpu-clock"
    throw Failure("cannot sample '\(name)': \(cause).", "Leave out --event for a time profile.")
  }

  static let groups: [OptionGroup<Self>] = [
    OptionGroup("Target", TargetFlags.table, in: \.target),
    OptionGroup(
      "Files",
      [
        Option("config", "NAME|FILE", "What to record: a built-in config (time-profile) or a JSON5 file") {
          $0.configName = $1
        },
        Option(
          "output", letter: "o", "FILE", "The session file (the next session_001.shk); an old one is kept as FILE.old"
        ) { command, text throws(Failure) in
          command.output = try Parse.name(text)
        },
      ]),
    OptionGroup("Measurement", RecordingOptions.table + [Self.eventOption], in: \.options),
    OptionGroup("Names", SymbolSearch.table, in: \.search),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    var configured = Self()
    configured.options = try Config(named: configName).recording
    do { _ = try ReportCommand(defaults: configured.options.reportDefaults) } catch {
      throw error.about("config \(configName)")
    }
    let options = try invocation.applied(to: configured).options
    guard let chosen = try target.resolve(command: invocation.words, for: Self.self) else {
      throw Self.usageError("there is nothing to record.")
    }

    let file = try OutputFile(output ?? SessionFiles.nextName())
    try file.refuseTerminal(for: "a session")
    let recorder = try Recorder(
      chosen, options: options, commandOutput: file.isStandardOutput ? .standardError : .untouched)
    let writer = try SessionWriter(file)
    do { try recorder.start(sink: writer, search: search) } catch {
      Console.report(error)
      return recorder.launchFailureStatus ?? Self.failureStatus
    }

    var (line, name) = (StatusLine(), file.name)
    var ending: Ending
    do throws(Failure) {
      if output == nil {
        name = try file.commit(asFirstFree: SessionFiles.nextName)
      } else {
        try file.commit(keepingOld: true)
      }
      if invocation.words.isEmpty {
        let limit = options.limit.map { " or \($0.counting("sample"))" } ?? ""
        Console.say("recording \(recorder.subject) for \(recorder.duration ?? .zero)\(limit); Ctrl-C stops sooner.")
      }
      ending = recorder.record { progress in
        line.show(progress.line(of: recorder.duration))
        return true
      }
      line.clear()
      if case .failed(let failure) = ending {
        throw Failure(
          failure.message,
          advice: ["The recording has stopped; what was written until then still opens."] + failure.advice)
      }
      try writer.finish()
    } catch {
      Console.report(error)
      _ = recorder.conclude(after: .failed(error)) { Console.say($0) }
      return Self.failureStatus
    }
    let status = recorder.conclude(after: ending) { Console.say($0) }
    do {
      try recorder.summarize(into: file, named: name, byteCount: writer.byteCount)
    } catch { Console.warn(error.message) }
    return status
  }
}
