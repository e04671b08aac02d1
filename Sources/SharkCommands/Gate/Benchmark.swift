import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

/// One benchmark of `bench`: what to run, how often, and how to judge it.
struct Benchmark {
  var name = ""
  var sides: [SuiteFile.Side] = []
  /// What the report calls the sides, where that is not their commands.
  var titles: [String]?
  var flags = ComparisonFlags()
  private var runs: Int?
  private var maximumRuns: Int?
  private var warmUps: Int?
  private var configName: String?
  private var recordFlags: [String] = []

  private static let defaultRuns = 10
  private static let passedOn = [
    "interval", "period", "frequency", "counters", "sample-bytes", "include", "jit", "per-cpu", "no-arguments",
    "paused", "probe", "sampler",
  ]
  private static let rateFlags = ["interval", "period", "frequency", "counters", "event"]

  static let table: [Option<Self>] =
    [
      Option("runs", "N", "Runs of each command (10; of an instruction count, 1)") { benchmark, text throws(Failure) in
        benchmark.runs = try Parse.integer(text, in: 1...10_000)
      },
      Option("max-runs", "N", "Go on up to N runs while a regression is neither shown nor ruled out") {
        benchmark, text throws(Failure) in benchmark.maximumRuns = try Parse.integer(text, in: 2...10_000)
      },
      Option("warmup", "N", "Runs of each command that are not counted (1; of an instruction count, 0)") {
        benchmark, text throws(Failure) in benchmark.warmUps = try Parse.integer(text, in: 0...1000)
      },
      Option("config", "NAME|FILE", "What to record: a built-in config or a JSON5 file") {
        benchmark, text throws(Failure) in
        _ = try Config(checking: text)
        // The recorder may run in another folder.
        benchmark.configName = try ConfigFile(named: text).path.flatMap(Files.resolved) ?? text
      },
    ]
    + RecordingOptions.table.filter { passedOn.contains($0.name) }.map { option in
      Option(option.name, option.placeholder, option.help) { benchmark, text throws(Failure) in
        var scratch = RecordingOptions()
        try option.apply(&scratch, text)
        benchmark.recordFlags.append("--\(option.name)=\(text)")
      }
    }

  private var countsInstructions: Bool {
    configName.flatMap { try? Config(named: $0) }?.recording.measure.countsInstructions == true
  }

  /// Whether more runs are needed shows only from the second on.
  var runCount: Int {
    runs ?? (countsInstructions ? (maximumRuns == nil ? 1 : 2) : min(Self.defaultRuns, maximumRuns ?? .max))
  }

  var warmUpCount: Int { warmUps ?? (countsInstructions ? 0 : 1) }

  /// Finds what would keep it from a result, before any time is spent on its runs.
  func check() throws(Failure) {
    guard !sides.contains(where: \.command.trimmed.isEmpty) else {
      throw Failure("a command is empty.", "If it comes from a shell variable, check that it is set.")
    }
    guard maximumRuns ?? runCount >= runCount else {
      throw Failure("--max-runs is less than --runs, which is \(runCount).", "Lower --runs too.")
    }
    for folder in sides.compactMap(\.surroundings.folder) where FileStatus(path: folder)?.isDirectory != true {
      throw Failure("there is no folder \(folder).", "A suite's folders count from that of its file.")
    }
    if countsInstructions, let obstacle = Callgrind.obstacle { throw obstacle }
    try flags.checkLayout()
  }

  /// Only a config can ask for a trace, so without one `--event` says what to sample.
  mutating func makeRunner(signals: SignalQueue) -> BenchRunner {
    var words =
      configName.map { ["--config=" + $0] } ?? exchange(&flags.query.scope.events, with: []).map { "--event=" + $0 }
    words += recordFlags + flags.query.scope.equations.map { "--equation=\($0.name)=\($0.text)" }
    // A saved baseline keeps the usual interval, since it will be compared with other recordings.
    let picksInterval =
      sides.count > 1 && (configName ?? Config.defaultName).lowercased() == Config.defaultName
      && flags.query.weight == nil
      && !Self.rateFlags.contains { name in words.contains { $0.hasPrefix("--\(name)=") } }
    return BenchRunner(name: name, sides: sides, recordFlags: words, picksInterval: picksInterval, signals: signals)
  }

  /// Runs and compares the two sides. A failure, or a signal, is part of the result.
  mutating func run(with runner: inout BenchRunner) -> BenchmarkResult {
    let outcome = Result { () throws(Failure) in try compare(with: &runner) }
    let titles =
      titles
      ?? sides.map { side in
        let isAmbiguous =
          sides[0].command == sides[1].command && sides[0].surroundings.folder != sides[1].surroundings.folder
        return isAmbiguous ? "\(side.command) in \(side.surroundings.folder?.baseName ?? ".")" : side.command
      }
    var result = flags.result(outcome, name: name, sides: (titles[0], titles[1]))
    result.notices = runner.notices
    if runner.isInterrupted { result.interruption = "after \(runner.roundCount.counting("round"))" }
    return result
  }

  private mutating func compare(with runner: inout BenchRunner) throws(Failure) -> Comparison {
    // The count doubles from one look at the verdicts to the next, and each look takes its part of the 5% for error.
    let limit = maximumRuns ?? runCount
    var count = runCount
    flags.options.looks = sequence(first: count) { $0 < limit ? $0 * 2 : nil }.count { _ in true }
    try runner.warmUp(rounds: warmUpCount)
    while true {
      try runner.run(upTo: count)
      // One run a side shows nothing of the variation between runs.
      guard !runner.isInterrupted || runner.roundCount > 1 else { throw BenchRunner.interruption }
      // Under a malloc trace, much of the time is the tracer's.
      flags.options.gatesWallTime = runner.sessions[0].allocations == nil
      let comparison = try flags.compare(runner.sessions[0], runner.sessions[1])
      let isCertain = flags.options.gates && !comparison.regressions.isEmpty
      if isCertain || !comparison.isUnsure || count == limit || runner.isInterrupted { return comparison }
      count = min(count * 2, limit)
    }
  }
}
