import SharkConfig
import SharkModel
import SharkSystem

struct ImportCommand: Command {
  private var output: String?
  private var search = SymbolSearch()

  static let name = "import"
  static let summary = "Make a session from another profiler's file"
  static let readsSessions = true
  static let usage = ["FILE -o FILE [--symbols DIR]"]
  static let examples: [Example] = [
    ("shark import perf.data -o a.shk --symbols build/", "With the binaries of another machine"),
    ("perf record -g -o - ./job | shark import - -o a.shk", "From standard input"),
    ("shark import cpu.pb.gz -o a.shk", "From Go, or anything else that writes pprof"),
  ]
  static let notes = [
    "It reads perf.data, the text of 'perf script', pprof, folded stacks, callgrind, gperftools, .cpuprofile, speedscope and Java Flight Recorder.",
    "The format is known by the content, also gzipped. 'shark report', 'diff' and 'view' read the same files directly.",
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup("Flags", [Option("output", letter: "o", "FILE", "The session to write") { $0.output = $1 }]),
    OptionGroup("Names", SymbolSearch.table.filter { $0.name != "source-map" }, in: \.search),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard let path = try invocation.onlyWord() else { throw Self.usageError("there is no file to import.") }
    guard let output else { throw Self.usageError("import needs a file to write: -o FILE") }
    let file = try OutputFile(output, sparing: [path])
    SessionFiles.warnIfNamedLikeReport(output)
    let input = try InputFile.read(path, search: search, trustsName: false)
    let session = input.detachedSession
    for warning in session.runs[0].allWarnings { Console.warn(warning) }
    let lost = session.runs[0].ledger.lostCount
    try SessionFiles.write(session, to: file)
    Console.say(
      "wrote \(file.name): \(session.sampleCount.counting(session.noun))\(lost > 0 ? "; \(lost.grouped) had been lost" : "")."
    )
    return 0
  }
}
