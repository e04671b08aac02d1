import Glibc
import SharkAnalysis
import SharkCode
import SharkConfig
import SharkModel
import SharkReport
import SharkSession
import SharkSystem

struct BenchCommand: Command {
  private var benchmark = Benchmark()
  private var destination = Destination(for: .comparison)
  private var suitePath: String?
  private var names: [String] = []
  private var prepareSteps: [String] = []
  private var saveFolder: String?
  private var embedded: Set<Embedding> = []

  static let name = "bench"
  static let summary = "Run two commands in turn, many times, and compare them"
  static let usage = ["[FLAGS] 'COMMAND A' 'COMMAND B'", "[FLAGS] --suite FILE", "[FLAGS] 'COMMAND' -o FILE"]
  static let examples: [Example] = [
    ("shark bench --runs 10 --fail-above 2% './old input' './new input'", "Fail if the new build is slower"),
    ("shark bench --max-runs 40 --fail-above 1% ./old ./new", "Go on while a verdict is unsure"),
    ("shark bench --config instruction-count --fail-above 0.5% ./old ./new", "Exact counts, where time is too noisy"),
    ("shark bench --suite bench.json5 -o comment.md -o junit.xml --save runs", "Many benchmarks, with the evidence"),
    ("shark bench ./old -o baseline.shk", "Save the runs of one command, for 'shark diff'"),
  ]
  static let notes = [
    "Commands run with no input, and through sh -c unless each is a path with plain arguments. Its output is shown only if it fails, which is an error. Wall time is gated too.",
    "A short command is sampled faster, unless --interval is given. Without --config, --event names an event to sample, as it does for record.",
    "With --suite, --only picks benchmarks by name, and a benchmark's own keys override the flags.",
  ]

  /// The flags that are keys of a suite too.
  private static let benchmarkGroups: [OptionGroup<Self>] =
    [OptionGroup("Runs", Benchmark.table, in: \.benchmark)] + ComparisonFlags.groups(in: \.benchmark.flags)

  static let groups: [OptionGroup<Self>] =
    [
      OptionGroup(
        "Benchmarks",
        [
          Option("suite", "FILE", "Run and gate the named benchmarks of a JSON5 file") {
            command, text throws(Failure) in
            command.suitePath = try Parse.name(text)
          },
          Option("name", "NAME", "The benchmark's name; given twice, those of its sides") {
            command, text throws(Failure) in
            command.names.append(try Parse.name(text))
          },
          Option("prepare", "COMMAND", "Run this, untimed, before every run; given twice, one for each side") {
            command, text throws(Failure) in command.prepareSteps.append(try Parse.name(text))
          },
          Option("save", "DIR", "Keep both sides' sessions in this folder") { command, text throws(Failure) in
            command.saveFolder = try Parse.name(text)
          },
          Option("embed", "source,code", "Store these in the saved sessions, for 'shark annotate' elsewhere") {
            command, text throws(Failure) in command.embedded = try Parse.embedding(text)
          },
        ])
    ] + benchmarkGroups + [OptionGroup("Output", Destination.table(for: .comparison), in: \.destination)]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard names.count <= 2, prepareSteps.count <= 2 else {
      throw Self.usageError("--name and --prepare may each be given once, or once for each side.")
    }
    let benchmarks = if let suitePath { try suite(at: suitePath, invocation) } else { [try single(invocation.words)] }
    for benchmark in benchmarks {
      do { try benchmark.check() } catch { throw suitePath == nil ? error : error.about(benchmark.name) }
    }
    let signals = try SignalQueue([SIGCHLD, SIGINT, SIGTERM])
    if benchmarks[0].sides.count == 1 { return try saveBaseline(of: benchmarks[0], signals: signals) }

    if let saveFolder {
      try attempt("create the folder \(saveFolder)") { () throws(SystemError) in try Files.createFolder(saveFolder) }
      _ = try OutputFile(saveFolder + "/before.shk")
    }
    try destination.check()
    var results: [BenchmarkResult] = []
    var saved: Set<String> = []
    var savingFailure: Failure?
    for var benchmark in benchmarks {
      benchmark.flags.options.benchmarkCount = benchmarks.count
      var runner = benchmark.makeRunner(signals: signals)
      if results.last?.interruption != nil { runner.interrupt() }
      results.append(benchmark.run(with: &runner))
      do { try save(runner, as: benchmark.name, beside: &saved) } catch { savingFailure = error }
    }
    if results.count == 1, case .failure(let failure) = results[0].outcome { throw failure }
    let status = try destination.conclude(results, inputs: suitePath.map { [$0] } ?? [], notices: [])
    if let savingFailure { throw savingFailure }
    return status
  }

  private func single(_ commands: [String]) throws(Failure) -> Benchmark {
    guard (1...2).contains(commands.count) else {
      throw Self.usageError("bench takes one or two commands, each in quotes, and got \(commands.count) words.")
    }
    var benchmark = benchmark
    benchmark.sides = prepared(commands.map(SuiteFile.Side.init))
    if names.count == 2 { benchmark.titles = names } else { benchmark.name = names.first ?? "" }
    return benchmark
  }

  private func prepared(_ sides: [SuiteFile.Side]) -> [SuiteFile.Side] {
    sides.enumerated().map { index, side in
      var side = side
      side.prepare = side.prepare ?? (index == 0 ? prepareSteps.first : prepareSteps.last)
      return side
    }
  }

  /// A benchmark's own keys override the command line, and that the keys at the top of the file.
  private func suite(at path: String, _ invocation: Invocation<Self>) throws(Failure) -> [Benchmark] {
    guard invocation.words.isEmpty, names.isEmpty else {
      throw Self.usageError("a suite has its commands and names in its file, so --suite takes no others.")
    }
    let options = Dictionary(Self.benchmarkGroups.flatMap(\.options).map { ($0.name, $0) }) { first, _ in first }
    let file = try SuiteFile(path: path, flags: options.mapValues { $0.placeholder == nil })
    func apply(_ flags: [SuiteFile.Flag], to command: inout Self) throws(Failure) {
      for flag in flags {
        do { try options[flag.name]?.apply(&command, flag.value) } catch {
          throw error.about("\(flag.place): key '\(flag.key)'")
        }
      }
    }
    var shared = Self()
    try apply(file.flags, to: &shared)
    // Here --only picks benchmarks. As a key, it is still the mining step.
    for (option, value) in invocation.flags where option.name != "only" { try option.apply(&shared, value) }
    let benchmarks = try file.entries.map { entry throws(Failure) in
      var command = shared
      try apply(entry.flags, to: &command)
      command.benchmark.name = entry.name
      command.benchmark.sides = prepared(entry.sides)
      command.benchmark.flags.options.isGate = true
      return command.benchmark
    }
    return try Self.choose(invocation.flags.filter { $0.option.name == "only" }.map(\.value), among: benchmarks)
  }

  private static func choose(_ given: [String], among benchmarks: [Benchmark]) throws(Failure) -> [Benchmark] {
    let known = benchmarks.map { $0.name.lowercased() }
    let wanted = given.flatMap {
      known.contains($0.lowercased()) ? [$0] : $0.split(separator: ",", omittingEmptySubsequences: false).map(\.trimmed)
    }
    for name in wanted where !known.contains(name.lowercased()) {
      throw Failure(
        "--only: the suite has no benchmark '\(name)'." + suggestion(for: name, among: benchmarks.map(\.name)),
        "It has: " + benchmarks.map(\.name).joined(separator: ", "))
    }
    return benchmarks.filter { benchmark in
      wanted.isEmpty || wanted.contains { $0.lowercased() == benchmark.name.lowercased() }
    }
  }

  /// A suite has a folder for each side, which `diff` can compare again. `taken` has the file names so far.
  private func save(_ runner: BenchRunner, as name: String, beside taken: inout Set<String>) throws(Failure) {
    guard let saveFolder, runner.roundCount > 0 else { return }
    var stem = SessionNames.safe(name)
    while !taken.insert(stem).inserted { stem += "_" }
    for (session, side) in zip(runner.sessions, ["before", "after"]) {
      let path = "\(saveFolder)/\(side)" + (suitePath == nil ? "" : "/" + stem) + ".shk"
      try attempt("create the folder of \(path)") { () throws(SystemError) in try Files.createFolder(path.directoryName)
      }
      try write(session, to: try OutputFile(path))
    }
  }

  private func write(_ recorded: Session, to file: OutputFile) throws(Failure) {
    var session = recorded
    for problem in embedded.isEmpty ? [] : session.embed(embedded, search: SymbolSearch()) { Console.warn(problem) }
    try SessionFiles.write(session, to: file)
    Console.say(
      "wrote \(file.name): \(session.runs.count.counting("run")), \(session.sampleCount.counting(session.noun)).")
  }

  private func saveBaseline(of given: Benchmark, signals: SignalQueue) throws(Failure) -> Int32 {
    guard !given.flags.options.gates else { throw Self.usageError("a gate needs two commands to compare.") }
    guard destination.path != "-", saveFolder == nil else {
      throw Self.usageError(
        "with one command there is nothing to compare. Give a second, or save a baseline with -o FILE.")
    }
    let files = try destination.each.map { one throws(Failure) in
      if let format = Format.forFile(one.path) {
        throw Failure(
          "with one command, -o saves a session, and that name is for \(format.name).",
          "End it in .shk, or give a second command.")
      }
      return try OutputFile(one.path)
    }
    var benchmark = given
    var runner = benchmark.makeRunner(signals: signals)
    try runner.warmUp(rounds: benchmark.warmUpCount)
    try runner.run(upTo: benchmark.runCount)
    guard runner.roundCount > 0 else { throw BenchRunner.interruption }
    for file in files { try write(runner.sessions[0], to: file) }
    if runner.isInterrupted {
      throw Failure("bench was interrupted, so the baseline has fewer runs than were asked for.")
    }
    return 0
  }
}
