import SharkAgents
import SharkAnalysis
import SharkCollector
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

struct TopCommand: Command {
  private var target = TargetFlags()
  private var options = RecordingOptions()
  private var length = Nanoseconds.seconds(5)
  private var query = Query()
  private var layout = ViewOptions()
  private var format = Format.text
  private var search = SymbolSearch()

  static let name = "top"
  static let summary = "Show the hottest functions of the last few seconds, live"
  static let usage = ["[FLAGS] [--pid N | --name NAME | --all | --cgroup PATH | -- COMMAND…]"]
  static let takesCommandLine = true
  static let examples: [Example] = [
    ("shark top", "The whole machine, which needs root"),
    ("shark top --pid 1234 --charge-system", "One process's own code"),
    ("shark top --window 10s -- ./server", "A command, which ends when you quit"),
  ]
  static let notes = [
    "Keys: s saves what is shown as the next session_001.shk, space pauses the display, and q quits. A launched command has no input, and its output is discarded. Where the output is no terminal, a report is printed every second."
  ]

  private static let formats = Format.all.filter { !$0.isPicture && !$0.isOnlyForComparisons }

  static let groups: [OptionGroup<Self>] = [
    OptionGroup("Target", TargetFlags.table, in: \.target),
    OptionGroup(
      "View",
      [
        Option("window", "TIME", "How far back to look (5s)") { command, text throws(Failure) in
          command.length = try Parse.positiveDuration(text)
        },
        Option(
          "format", "FORMAT",
          Self.formats.map(\.name).joined(separator: ", ") + ". It applies where the output is no terminal"
        ) {
          command, text throws(Failure) in
          command.format = try Destination.format(
            named: text, among: Self.formats)
        },
      ] + ViewOptions.table.map { $0.within(\.layout) }),
    OptionGroup(
      "Measurement",
      RecordingOptions.samplingTable.filter {
        !["audit-joins", "stack-rate", "sample-bytes", "static", "embed"].contains($0.name)
      }
        + RecordingOptions.eventTable.filter { ["event", "period", "frequency"].contains($0.name) },
      in: \.options),
    OptionGroup("Scope", Query.scopeTable.filter { $0.name != "event" }, in: \.query),
    OptionGroup("Mining", Query.miningTable, in: \.query),
    OptionGroup("Names", SymbolSearch.table, in: \.search),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    var options = options
    options.configName = Config.defaultName
    options.keeping.window = .time(length)
    options.keeping.segmentLength = .seconds(1)
    options.reportDefaults = invocation.flags.filter { flag in
      Query.miningTable.contains { $0.name == flag.option.name }
    }.map { "--\($0.option.name)=\($0.value)" }
    try options.settleReportDefaults()
    for step in query.steps { try step.validate() }
    let chosen = try target.resolve(command: invocation.words, for: Self.self) ?? .machine(cgroup: nil, while: [])
    if let fallback = try options.chooseSampler(for: chosen) { Console.say(fallback) }
    let plan = try options.plan(isLaunched: chosen.isLaunched)
    let agents = try Agents.sources(for: chosen, measure: plan.measure)
    let recorder = try Recorder(chosen, plan: plan, agents: agents, commandOutput: .discarded)
    let window = Window(length: options.keeping.window)
    try recorder.start(sink: window, search: search)

    let screen = TopScreen(
      window: window, length: length, query: query, layout: layout, format: format,
      impliesSteps: format.name == Format.text.name && invocation.allowsImpliedSteps)
    var ending = recorder.record { _ in screen.update() }
    screen.close()
    if let failure = screen.failure { ending = .failed(failure) }
    if case .failed(let failure) = ending {
      _ = recorder.conclude(after: .complete) { Console.say($0) }
      throw failure
    }
    _ = recorder.conclude(after: ending) { Console.say($0) }
    return 0
  }
}
