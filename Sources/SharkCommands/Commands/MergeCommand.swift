import SharkAnalysis
import SharkConfig
import SharkModel
import SharkSystem

struct MergeCommand: Command {
  private var output: String?
  private var combines = false

  static let name = "merge"
  static let summary = "Join sessions into one"
  static let readsSessions = true
  static let usage = ["FILE… -o FILE [--combine]"]
  static let examples: [Example] = [
    ("shark merge web1.shk web2.shk -o both.shk", "Two machines in one session, with their processes apart"),
    ("shark merge runs/*.shk --combine -o all.shk", "Many runs, with one process for each name"),
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Flags",
      [
        Option("output", letter: "o", "FILE", "The merged session") { $0.output = $1 },
        Option(switch: "combine", "Make one process of those that share a name, and likewise their threads") {
          $0.combines = $1
        },
      ])
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard !invocation.words.isEmpty else { throw Self.usageError("there are no sessions to merge.") }
    guard let output else { throw Self.usageError("merge needs a file to write: -o FILE") }
    let file = try OutputFile(output)
    SessionFiles.warnIfNamedLikeReport(output)
    var merged = try OpenedSession.merging(invocation.words)
    if combines { merged.combineProcessesByName() }
    if merged.series.contains(where: { $0.kind == .timeSamples && $0.period == nil }) {
      Console.warn(
        "the sessions have different intervals. Their times add up, but their sample counts do not compare; use --weight time."
      )
    }
    try SessionFiles.write(merged, to: file)
    Console.say(
      "wrote \(file.name): \(merged.runs.count.counting("run")), \(merged.sampleCount.counting(merged.noun)).")
    return 0
  }
}
