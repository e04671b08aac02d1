import SharkConfig
import SharkExchange
import SharkModel
import SharkSession
import SharkSystem

struct ImportCommand: Command {
  private var output: String?

  static let name = "import"
  static let summary = "Make a session from folded stacks"
  static let usage = ["FILE -o FILE"]
  static let examples: [Example] = [
    ("shark import stacks.folded -o stacks.shk", "Lines such as: main;parse;libc`read 12"),
    ("zcat stacks.gz | shark import - -o stacks.shk", "From standard input"),
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup("Flags", [Option("output", letter: "o", "FILE", "The session to write") { $0.output = $1 }])
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard let path = try invocation.onlyWord() else { throw Self.usageError("there is no file to import.") }
    guard let output else { throw Self.usageError("import needs a file to write: -o FILE") }
    let (name, input) = (path == "-" ? "standard input" : path, try Files.openInput(path))
    let file = try OutputFile(output, sparing: [path])
    let imported = try FoldedImport(input, name: name)
    for (number, reason) in imported.badLines.prefix(10) {
      Console.warn("\(name): skipped line \(number), which \(reason).")
    }
    if imported.badLines.count > 10 {
      Console.warn("\(name): skipped \((imported.badLines.count - 10).counting("more line")).")
    }
    for warning in imported.session.runs[0].warnings { Console.warn(warning) }
    try SessionFiles.write(imported.session, to: file)
    Console.say("wrote \(file.name): \(imported.session.sampleCount.counting("sample")).")
    return 0
  }
}
