import SharkCollector
import SharkConfig
import SharkModel

struct ControlCommand: Command {
  private var pid: Int32?

  static let name = "control"
  static let summary = "Start, stop, snapshot or finish a running recording"
  static let usage = ["start|stop|snapshot|finish [LABEL] [--pid N]"]
  static let examples: [Example] = [
    ("shark control start checkout", "Begin a region, which a batch saves as checkout.shk"),
    ("shark control stop", "End it, and wait for its file"),
    ("shark control snapshot --pid 1234", "Save the window of one of several recorders"),
  ]
  static let notes = [
    "It returns once the request has taken effect, and prints the path of the file that was written, if one was."
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Flags",
      [
        Option("pid", letter: "p", "N", "The recorder, or its target, where several are running") {
          command, text throws(Failure) in command.pid = Int32(try Parse.integer(text, in: 1...Int(Int32.max)))
        }
      ])
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard (1...2).contains(invocation.words.count) else {
      throw Self.usageError("control takes an action, and at most one label.")
    }
    let word = try Parse.choice(invocation.words[0], among: ["start", "stop", "snapshot", "finish"])
    let path = try ControlClient.send(try Parse.choice(word), label: invocation.words.dropFirst().first ?? "", to: pid)
    if !path.isEmpty { try Console.print(path.printable + "\n") }
    return 0
  }
}
