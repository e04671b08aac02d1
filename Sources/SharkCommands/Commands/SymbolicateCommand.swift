import SharkCode
import SharkConfig
import SharkModel
import SharkSession
import SharkSymbols
import SharkSystem

struct SymbolicateCommand: Command {
  private var search = SymbolSearch()
  private var output: String?
  private var embedded: Set<Embedding> = []
  private var downloadTime = Nanoseconds.seconds(120)

  static let name = "symbolicate"
  static let summary = "Add names to a session that was recorded from stripped binaries"
  static let readsSessions = true
  static let usage = ["[FILE] [--symbols DIR] [FLAGS]"]
  static let examples: [Example] = [
    ("shark symbolicate prod.shk --symbols build/", "From the unstripped binaries or debug files of the same build"),
    ("shark symbolicate prod.shk", "From installed debug packages, and from DEBUGINFOD_URLS where that is set"),
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Flags",
      SymbolSearch.table.map { $0.within(\.search) } + [
        Option("download-timeout", "TIME", "The most time for all downloads together (2min)") {
          command, text throws(Failure) in command.downloadTime = try Parse.positiveDuration(text)
        },
        Option(
          "embed", "source,code", "Also store the source or the code of its functions, for 'shark annotate' elsewhere"
        ) {
          command, text throws(Failure) in command.embedded = try Parse.embedding(text)
        },
        Option("output", letter: "o", "FILE", "Write here, and leave the session as it is") { $0.output = $1 },
      ])
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    let path = try SessionFiles.path(given: try invocation.onlyWord())
    let input = try SessionFile(path: path)
    if let warning = input.warning {
      guard output != nil else {
        throw Failure(warning, "To leave that file as it is, write the named session to another with -o FILE.")
      }
      Console.warn(warning)
    }
    let file = try OutputFile(output ?? path)
    var session = input.detachedSession

    var (status, announced) = (StatusLine(), "")
    let namer = try SessionNamer(search, downloadTime: downloadTime) { name, received, total in
      if name != announced { Console.say("asking DEBUGINFOD_URLS for \(name)") }
      announced = name
      status.show(
        "downloading \(name): \(WeightUnit.bytes.describe(Int64(received)))"
          + (total > 0 ? " of \(WeightUnit.bytes.describe(Int64(total)))" : ""))
    }
    let outcome = namer.name(&session, isThorough: true)
    status.clear()
    for problem in outcome.downloadProblems { Console.warn(problem) }
    let lacking = outcome.unnamed.prefix(8).map {
      "\($0.path) (build ID \($0.buildID.isEmpty ? "none" : $0.buildID.hexadecimal))"
    }
    if outcome.improved.isEmpty && embedded.isEmpty {
      if let mismatch = outcome.mismatches.first { throw mismatch.failure }
      guard lacking.isEmpty else {
        let ways =
          "Give their unstripped binaries or debug files with --symbols DIR, install their debug packages\(SessionNamer.downloadsAreOn ? "" : ", or set DEBUGINFOD_URLS")."
        throw Failure("found no symbols for:", advice: lacking + [ways])
      }
    }
    for mismatch in outcome.mismatches { Console.warn(mismatch.failure.message, more: mismatch.failure.advice) }
    if !embedded.isEmpty {
      for problem in session.embed(embedded, search: search) { Console.warn(problem) }
      Console.say(
        "embedded \(session.code.count.counting("function")) and \(session.sources.count.counting("source file")).")
    }
    if !outcome.improved.isEmpty || !embedded.isEmpty || output != nil || path == "-" {
      try SessionFiles.write(session, to: file)
    }
    let named = outcome.improved.map { "\($0.image.path.baseName): \($0.frames.counting("frame"))" }
    Console.say(
      named.isEmpty
        ? "\(input.name) already has every name that its binaries give." : "wrote \(file.name), with new names for:",
      more: named)
    if !lacking.isEmpty { Console.say("still without some names:", more: lacking) }
    return 0
  }
}
