import SharkConfig
import SharkModel
import SharkSession

struct InfoCommand: Command {
  private var notes: [String] = []
  private var destination = Destination()

  static let name = "info"
  static let summary = "Describe a session, or add a note to it"
  static let readsSessions = true
  static let usage = ["[FILE] [FLAGS]"]
  static let examples: [Example] = [
    ("shark info session_001.shk", "What was recorded, where, when and how well"),
    ("shark info session_001.shk --note 'before the cache fix'", "Store a note in the file"),
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Flags",
      [
        Option("note", "TEXT", "Store this note in the session") { command, text throws(Failure) in
          command.notes.append(try Parse.name(text))
        }
      ]
        + Destination.table().map { $0.within(\.destination) })
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    let path = try SessionFiles.path(given: try invocation.onlyWord())
    if !notes.isEmpty { try SessionFile.add(notes: notes, toFileAt: path) }
    let opened = try OpenedSession(path)
    try destination.write(inputs: [path]) { opened.information(withNotices: !$0.isTerminal) }
    return 0
  }
}
