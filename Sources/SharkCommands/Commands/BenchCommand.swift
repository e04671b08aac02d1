import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

struct BenchCommand: Command {
  private var flags = ComparisonFlags()
  private var runs = 10
  private var maximumRuns: Int?
  private var warmUps = 1
  private var recordFlags: [String] = []

  static let name = "bench"
  static let summary = "Run two commands in turn, many times, and compare them"
  static let usage = ["[FLAGS] 'COMMAND A' 'COMMAND B'", "[FLAGS] 'COMMAND' -o FILE"]
  static let examples: [Example] = [
    ("shark bench --runs 10 --fail-above 2% './old input' './new input'", "Fail if the new build is slower"),
    ("shark bench --max-runs 40 --fail-above 1% ./old ./new", "Go on while a verdict is unsure"),
    ("shark bench ./old -o baseline.shk", "Save the runs of one command, for 'shark diff'"),
  ]
  static let notes = [
    "Commands run with no input, and through sh -c unless each is a path with plain arguments. Its output is shown only if it fails, which is an error. Wall time is gated too.",
    "Without --config, --event names an event to sample, as it does for record.",
  ]

  static let groups: [OptionGroup<Self>] =
    [
      OptionGroup(
        "Runs",
        [
          Option("runs", "N", "Runs of each command (10)") { command, text throws(Failure) in
            command.runs = try Parse.integer(text, in: 1...10_000)
          },
          Option("max-runs", "N", "Go on up to N runs while a verdict is unsure") { command, text throws(Failure) in
            command.maximumRuns = try Parse.integer(text, in: 2...10_000)
          },
          Option("warmup", "N", "Runs of each command that are not counted (1)") { command, text throws(Failure) in
            command.warmUps = try Parse.integer(text, in: 0...1000)
          },
          Option("config", "NAME|FILE", "What to record: a built-in config or a JSON5 file") {
            $0.recordFlags.append("--config=" + $1)
          },
        ]
          + RecordingOptions.table.filter {
            [
              "interval", "period", "frequency", "counters", "sample-bytes", "include", "jit", "per-cpu",
              "no-arguments",
            ].contains(
              $0.name)
          }.map {
            option in
            Option(option.name, option.placeholder, option.help) { $0.recordFlags.append("--\(option.name)=\($1)") }
          })
    ] + ComparisonFlags.groups(in: \.flags)

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    let commands = invocation.words
    guard (1...2).contains(commands.count) else {
      throw Self.usageError("bench takes one or two commands, each in quotes, and got \(commands.count) words.")
    }
    guard !commands.contains(where: \.trimmed.isEmpty) else {
      throw Failure("a command is empty.", "If it comes from a shell variable, check that it is set.")
    }
    guard maximumRuns ?? runs >= runs else {
      throw Failure("--max-runs is less than --runs, which is \(runs).", "Lower --runs too.")
    }
    var (flags, recordFlags) = (flags, recordFlags)
    // Only a config can ask for a trace, so without one --event says what to sample.
    if !recordFlags.contains(where: { $0.hasPrefix("--config=") }) {
      recordFlags += exchange(&flags.query.scope.events, with: []).map { "--event=" + $0 }
    }
    recordFlags += flags.query.scope.equations.map { "--equation=\($0.name)=\($0.text)" }
    var runner = try BenchRunner(commands: commands, recordFlags: recordFlags)
    if commands.count == 1 { return try saveBaseline(&runner) }

    // The count doubles from one look at the verdicts to the next, and each look takes its part of the 5% for error.
    let limit = maximumRuns ?? runs
    let stages = Array(sequence(first: runs) { $0 < limit ? min($0 * 2, limit) : nil })
    flags.options.looks = stages.count
    _ = (try flags.checkOutput(), try OutputFile(flags.destination.path))
    try runner.warmUp(rounds: warmUps)
    for count in stages {
      try runner.run(upTo: count)
      // Under a malloc trace, much of the time is the tracer's.
      flags.options.gatesWallTime = runner.sessions[0].allocations == nil
      let comparison = try flags.compare(runner.sessions[0], runner.sessions[1])
      if comparison.isUnsure && count < limit { continue }
      return try flags.conclude(comparison, names: (commands[0], commands[1]), inputs: [], notices: [])
    }
    return 0
  }

  private func saveBaseline(_ runner: inout BenchRunner) throws(Failure) -> Int32 {
    guard !flags.options.gates else { throw Self.usageError("a gate needs two commands to compare.") }
    if let format = Format.forFile(flags.destination.path) {
      throw Failure(
        "with one command, -o saves a session, and that name is for \(format.name).",
        "End it in .shk, or give a second command.")
    }
    guard flags.destination.path != "-" else {
      throw Self.usageError(
        "with one command there is nothing to compare. Give a second, or save a baseline with -o FILE.")
    }
    let file = try OutputFile(flags.destination.path)
    try runner.warmUp(rounds: warmUps)
    try runner.run(upTo: runs)
    try SessionFiles.write(runner.sessions[0], to: file)
    Console.say(
      "wrote \(file.name): \(runs.counting("run")), \(runner.sessions[0].sampleCount.counting(runner.sessions[0].noun))."
    )
    return 0
  }
}
