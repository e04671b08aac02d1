import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

struct AnnotateCommand: Command {
  private var options = AnnotateOptions()
  private var query = Query()
  private var destination = Destination()
  private var configName: String?

  static let name = "annotate"
  static let summary = "Show a function's source or instructions, with the weight of each line"
  static let readsSessions = true
  static let usage = ["[FILE] SYM [FLAGS]", "BEFORE AFTER SYM [FLAGS]"]
  static let examples: [Example] = [
    ("shark annotate session_001.shk parse", "Its source, with the hot lines marked"),
    ("shark annotate session_001.shk parse --asm", "Its instructions, with jumps and loops"),
    ("shark annotate old.shk new.shk parse", "Two sessions side by side"),
    ("shark annotate prod.shk parse --source-map /build=.", "With sources that were built elsewhere"),
  ]
  static let notes = ["SYM is a name as 'shark report' shows it. Where several libraries have it, write 'LIB`SYM'."]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "View",
      [
        Option(switch: "asm", "Show the instructions") { $0.showsAssembly = $1 },
        Option("syntax", "SYNTAX", "intel (the default) or att") { options, text throws(Failure) in
          (options.syntax, options.showsAssembly) = (try Parse.choice(text.filter { $0 != "&" }), true)
        },
        Option(switch: "inlined", "Open each line to the lines that were inlined there") { $0.opensInlined = $1 },
        Option(switch: "unfold", "Show the cold stretches too") { $0.foldsCold = !$1 },
      ], in: \.options),
    OptionGroup("Output", Destination.table(), in: \.destination),
    OptionGroup("Scope", Query.scopeTable, in: \.query), OptionGroup("Mining", Query.miningTable, in: \.query),
    OptionGroup(
      "Config and files", [Query.configOption(\.configName)] + SymbolSearch.table.map { $0.within(\.options.search) }),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard (1...3).contains(invocation.words.count), let function = invocation.words.last, !function.hasSuffix(".shk")
    else {
      throw Self.usageError("annotate takes a session, and then a function.")
    }
    let paths: [String?] = invocation.words.count == 1 ? [nil] : invocation.words.dropLast()
    let sessions = try paths.map { path throws(Failure) in try OpenedSession(path, search: options.search) }
    let profiles = try sessions.map { opened throws(Failure) in
      try Profile(opened.session, try query.withDefaults(of: sessions[0].session, config: configName))
    }
    for profile in profiles { Console.warn(about: profile) }
    for one in destination.each {
      let format = try one.format()
      let report = try Report(annotating: function, in: profiles, options: options, format: format, notices: [])
      try one.write(inputs: sessions.map(\.path)) { display in
        if !display.isTerminal || format.name != "text" { for warning in report.warnings { Console.warn(warning) } }
        return report
      }
    }
    return 0
  }
}
