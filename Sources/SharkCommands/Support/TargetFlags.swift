import SharkCollector
import SharkConfig
import SharkModel

/// The flags that say what to record.
struct TargetFlags {
  private var pids: [Int32] = []
  private var names: [String] = []

  static let table: [Option<Self>] = [
    Option("pid", letter: "p", "N", "A running process, with its threads and children; may repeat, or be a list") {
      flags, text throws(Failure) in
      for part in try Parse.name(text.trimmed).split(whereSeparator: { $0 == "," || $0.isWhitespace }) {
        flags.pids.append(Int32(try Parse.integer(String(part), in: 1...Int(Int32.max))))
      }
    },
    Option("name", "NAME", "The running process with this name, or this part of a name") {
      flags, text throws(Failure) in flags.names.append(try Parse.name(text))
    },
  ]

  func resolve(command: [String], for subject: (some Command).Type) throws(Failure) -> Target {
    let isAttached = !pids.isEmpty || !names.isEmpty
    guard isAttached || !command.isEmpty else { throw subject.usageError("there is nothing to record.") }
    guard isAttached else { return .command(command) }
    // `--pid $(pgrep x)` gives the further IDs as words of their own.
    let further = command.compactMap { Int32($0) }.filter { $0 > 0 }
    guard command.isEmpty || (further.count == command.count && !pids.isEmpty) else {
      throw subject.usageError("give either a command or a running process, not both.")
    }
    return .processes(pids + further + (try names.map(ProcessFinder.pid(named:))))
  }
}
