import SharkAnalysis
import SharkConfig
import SharkModel
import SharkSystem

struct DiffCommand: Command {
  private var flags = ComparisonFlags()
  private var search = SymbolSearch()

  static let name = "diff"
  static let summary = "Compare two sessions, with a verdict for each function"
  static let usage = ["BEFORE AFTER [FLAGS]"]
  static let examples: [Example] = [
    ("shark diff before.shk after.shk", "What changed"),
    (
      "shark diff main/ branch/ --fail-above 2% -o diff.md",
      "Gate on folders of runs, with a comment for the pull request"
    ),
    ("shark diff before.shk after.shk -o diff.svg", "A red and blue flame graph"),
  ]
  static let notes = [
    "A side is a session, which may hold several runs, or a folder of sessions. The exit status is 0, 1 for a failed gate, or 2 for an error."
  ]
  static let groups: [OptionGroup<Self>] =
    ComparisonFlags.groups(in: \.flags) + [
      OptionGroup(
        "Config and names", [Query.configOption(\.flags.configName)] + SymbolSearch.table.map { $0.within(\.search) })
    ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    let words = invocation.words
    guard words.count == 2 else { throw Self.usageError("diff takes two sessions or folders, and got \(words.count).") }
    try flags.checkOutput()
    let (before, after) = (try Self.paths(of: words[0]), try Self.paths(of: words[1]))
    let (old, new) = (
      try OpenedSession.merging(before, search: search), try OpenedSession.merging(after, search: search)
    )
    return try flags.conclude(
      try flags.compare(old, new), names: (words[0], words[1]), inputs: before + after, notices: [])
  }

  private static func paths(of side: String) throws(Failure) -> [String] {
    guard FileStatus(path: side)?.isDirectory == true else { return [side] }
    let names = Files.entries(in: side).filter { $0.hasSuffix(".shk") }.sorted()
    guard !names.isEmpty else {
      throw Failure(
        "there is no session (*.shk) in the folder \(side).",
        "Record some with: shark record -o \(side)/1.shk -- COMMAND")
    }
    return names.map { side + "/" + $0 }
  }
}
