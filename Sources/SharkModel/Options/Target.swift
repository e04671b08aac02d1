/// What to record.
package enum Target: Equatable, Sendable {
  case command([String])
  case processes([Int32])
  /// Everything, or one cgroup; for as long as a command runs, if there is one.
  case machine(cgroup: String?, while: [String])

  package var isLaunched: Bool {
    switch self {
    case .command: true
    case .processes: false
    case .machine(_, let command): !command.isEmpty
    }
  }
}
