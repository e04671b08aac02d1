import SharkConvert
import SharkModel
import SharkSystem

/// Everything that runs on any CPU, or all of that which is in one cgroup.
final class WholeMachine: RecordingTarget {
  private let cgroup: Cgroup?
  /// A command whose life sets the length of the recording.
  private let command: LaunchedCommand?

  init(cgroup: Cgroup?, while command: LaunchedCommand?) {
    self.cgroup = cgroup
    self.command = command
  }

  var scope: TargetScope { .machine(cgroup) }
  var subject: String {
    (cgroup.map { "cgroup \($0.path)" } ?? "all processes") + (command.map { " during \($0.subject)" } ?? "")
  }

  func release(inspector: LiveInspector, tasks: TaskTracker) throws(Failure) {
    try command?.release(inspector: inspector, tasks: tasks)
  }

  func hasEnded(tasks: TaskTracker) -> Bool { command?.hasEnded(tasks: tasks) ?? false }

  func describe(in run: inout Run, wasSampledThroughout: Bool) {
    command?.describeCommand(in: &run)
  }
}
