import SharkConvert
import SharkModel
import SharkSystem

/// What a source has to get onto.
package enum TargetScope {
  /// A command that has been forked, and waits to call `exec`; with all that it will start.
  case command(pid: Int32, name: String)
  /// Running processes, with their descendants.
  case processes([Int32])
  case machine(Cgroup?)

  /// The processes that were asked for; none for a whole machine or cgroup.
  package var pids: [Int32] {
    switch self {
    case .command(let pid, _): [pid]
    case .processes(let pids): pids
    case .machine: []
    }
  }

  var isOfProcesses: Bool { !pids.isEmpty }
  var isAttached: Bool { if case .processes = self { true } else { false } }
  /// Those that it has now.
  var threadCount: Int { isAttached ? LiveProcess.families(of: pids).reduce(0) { $0 + $1.threads.count } : pids.count }
}

/// What is being recorded, and how to tell that it has ended.
package protocol RecordingTarget: AnyObject {
  /// What was recorded, in words.
  var subject: String { get }
  var scope: TargetScope { get }
  /// The sources are ready. A launched command may now run.
  func release(inspector: LiveInspector, tasks: TaskTracker) throws(Failure)
  func hasEnded(tasks: TaskTracker) -> Bool
  /// Adds what only the target knows, once sampling is over. `wasSampledThroughout` is false after a delay.
  func describe(in run: inout Run, wasSampledThroughout: Bool)
}
