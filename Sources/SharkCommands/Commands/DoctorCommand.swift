import SharkCollector
import SharkModel
import SharkReport

struct DoctorCommand: Command {
  private var destination = Destination()

  static let name = "doctor"
  static let summary = "Say what this machine and this user can record, and how to allow the rest"
  static let usage = ["[FLAGS]"]
  static let examples: [Example] = [
    ("shark doctor", "Each check, with the command that fixes it"), ("shark doctor --format json", "For a script"),
  ]
  static let groups: [OptionGroup<Self>] = [
    OptionGroup("Flags", Destination.table(), in: \.destination)
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard invocation.words.isEmpty else { throw Self.usageError("doctor takes no file.") }
    try destination.write(inputs: []) { _ in Report(checks: Diagnosis().checks) }
    return 0
  }
}
