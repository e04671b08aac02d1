import SharkCollector
import SharkConfig
import SharkModel
import SharkSystem

/// The flags that say what to record.
struct TargetFlags {
  private var pids: [Int32] = []
  private var names: [String] = []
  private var isAll = false
  private var cgroups: [String] = []

  static let table: [Option<Self>] = [
    Option("pid", letter: "p", "N", "A running process, with its threads and children; may repeat, or be a list") {
      flags, text throws(Failure) in
      for part in try Parse.name(text.trimmed).split(whereSeparator: { $0 == "," || $0.isWhitespace }) {
        flags.pids.append(try pid(String(part)))
      }
    },
    Option("name", "NAME", "The running process with this name, or this part of a name") {
      flags, text throws(Failure) in flags.names.append(try Parse.name(text))
    },
    Option(switch: "all", "Every process on every CPU, with the kernel and idle time") { $0.isAll = $1 },
    Option("cgroup", "PATH", "One container or service, by its cgroup") { flags, text throws(Failure) in
      flags.cgroups.append(try Parse.name(text))
    },
    Option("cgroup-of", "PID", "The container or service that this process is in") { flags, text throws(Failure) in
      flags.cgroups.append(try Cgroup(of: LiveProcess(try pid(text))).path)
    },
  ]

  private static func pid(_ text: String) throws(Failure) -> Int32 {
    Int32(try Parse.integer(text, in: 1...Int(Int32.max)))
  }

  /// Nil where neither a flag nor a command names a target.
  func resolve(command: [String], for subject: (some Command).Type) throws(Failure) -> Target? {
    let isAttached = !pids.isEmpty || !names.isEmpty
    guard (isAttached ? 1 : 0) + (isAll ? 1 : 0) + cgroups.count <= 1 else {
      throw subject.usageError("give only one of running processes, --all and a cgroup.")
    }
    if isAll || !cgroups.isEmpty { return .machine(cgroup: cgroups.first, while: command) }
    guard isAttached else { return command.isEmpty ? nil : .command(command) }
    guard command.isEmpty else { throw subject.usageError("give either a command or a running process, not both.") }
    return .processes(pids + (try names.map(ProcessFinder.pid(named:))))
  }
}
