import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

struct DiffCommand: Command {
  private var flags = ComparisonFlags()
  private var destination = Destination(for: .comparison)
  private var pools = false
  private var search = SymbolSearch()

  static let name = "diff"
  static let summary = "Compare two sessions, with a verdict for each function"
  static let readsSessions = true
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
    "A side is a session, which may hold several runs, or a folder of sessions. Runs are matched across the sides by their label, or else by their command's arguments, and each group is compared by itself.",
    "The exit status is 0, 1 for a failed gate, or 2 for an error.",
  ]
  static let groups: [OptionGroup<Self>] =
    ComparisonFlags.groups(in: \.flags) + [
      OptionGroup("Output", Destination.table(for: .comparison), in: \.destination),
      OptionGroup(
        "Runs", [Option(switch: "pool", "Take all the runs of a side as repeats of one benchmark") { $0.pools = $1 }]),
      OptionGroup(
        "Config and names", [Query.configOption(\.flags.configName)] + SymbolSearch.table.map { $0.within(\.search) }),
    ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    let words = invocation.words
    guard words.count == 2 else { throw Self.usageError("diff takes two sessions or folders, and got \(words.count).") }
    try flags.checkLayout()
    try destination.check()
    let paths = try words.map(Self.paths)
    let sides = try paths.map { side throws(Failure) in
      try side.map { path throws(Failure) in try OpenedSession(path, search: search).detachedSession }
    }
    let groups = try RunGroups(before: sides[0], after: sides[1], pools: pools)
    for notice in groups.notices { Console.warn(notice) }
    var flags = flags
    flags.options.benchmarkCount = groups.names.count
    var results: [BenchmarkResult] = []
    for (index, name) in groups.names.enumerated() {
      do throws(Failure) {
        let (before, after) = try groups.sessions(at: index)
        let comparison = try flags.compare(before, after)
        results.append(
          flags.result(.success(comparison), name: groups.names.count > 1 ? name : "", sides: (words[0], words[1])))
      } catch { throw groups.names.count > 1 ? error.about(name) : error }
    }
    return try destination.conclude(results, inputs: Array(paths.joined()), notices: groups.notices)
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
