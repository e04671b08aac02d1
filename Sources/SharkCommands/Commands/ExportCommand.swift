import SharkAnalysis
import SharkConfig
import SharkExchange
import SharkModel
import SharkReport
import SharkSystem

struct ExportCommand: Command {
  private var output: String?
  private var query = Query()
  private var search = SymbolSearch()

  static let name = "export"
  static let summary = "Write a session in another tool's format"
  static let usage = ["[FILE] --format pprof -o FILE [FLAGS]"]
  static let examples: [Example] = [
    ("shark export session_001.shk --format pprof -o cpu.pb.gz", "For go tool pprof"),
    ("shark export --format pprof --focus parse -o parse.pb.gz", "After scopes and mining"),
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Output",
      [
        Option("format", "FORMAT", "pprof. Folded stacks come from 'shark report --format folded'") {
          _, text throws(Failure) in _ = try Parse.choice(text, among: ["pprof"])
        },
        Option("output", letter: "o", "FILE", "The file to write") { $0.output = $1 },
      ]),
    OptionGroup("Scope", Query.scopeTable, in: \.query), OptionGroup("Mining", Query.miningTable, in: \.query),
    OptionGroup("Names", SymbolSearch.table, in: \.search),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard let output else { throw Self.usageError("export needs a file to write: -o FILE") }
    if let format = Format.forFile(output), !invocation.flags.contains(where: { $0.option.name == "format" }) {
      throw Failure(
        "export writes pprof, and \(output) is named like \(format.name).",
        "For that format, run: shark report -o \(output.shellQuoted)")
    }
    let opened = try OpenedSession(try invocation.onlyWord(), search: search)
    let file = try OutputFile(output, sparing: [opened.path])
    try file.refuseTerminal(for: "a pprof profile")
    let profile = try Profile(opened.session, try query.withEquations(of: opened.session))
    Console.warn(about: profile)
    try file.write(try PprofExport.encode(profile.minedSession))
    try file.commit()
    return 0
  }
}
