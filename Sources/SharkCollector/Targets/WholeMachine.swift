import SharkConvert
import SharkModel
import SharkSystem

/// Everything that runs on any CPU, or all of that which is in one cgroup.
final class WholeMachine: PerfTarget {
  private let cgroup: Cgroup?
  /// A command whose life sets the length of the recording.
  private let command: LaunchedCommand?

  init(cgroup: Cgroup?, while command: LaunchedCommand?) {
    self.cgroup = cgroup
    self.command = command
  }

  var pids: [Int32] { [] }
  var subject: String {
    (cgroup.map { "cgroup \($0.path)" } ?? "all processes") + (command.map { " during \($0.subject)" } ?? "")
  }

  func start(events: EventSet, inspector: LiveInspector, tasks: TaskTracker, samplesAtOnce: Bool) throws(Failure) {
    do { try events.watchEverything(in: cgroup) } catch {
      throw Refusal.explain(error, subject: cgroup.map { .cgroup($0.path) } ?? .cpus)
    }
    // A process that joins the cgroup later is looked up when its first record arrives.
    let members = cgroup.map { Set($0.processes) }
    for process in LiveProcess.descendants(of: [0]) where members?.contains(process.pid) != false {
      if let snapshot = inspector.snapshot(of: process.pid) { tasks.adopt(snapshot) }
    }
    if cgroup == nil { tasks.adoptIdleTask(seesAllProcesses: LiveProcess.current.isInFirstPIDNamespace) }
    events.counters?.follow(tasks.livePIDsInOrder)
    if samplesAtOnce { try events.setSampling(true) }
    try release(inspector: inspector)
  }

  func release(inspector: LiveInspector) throws(Failure) { try command?.release(inspector: inspector) }

  func hasEnded(tasks: TaskTracker) -> Bool { command?.hasEnded(tasks: tasks) ?? false }

  func describe(in run: inout Run, wasSampledThroughout: Bool) {
    command?.describe(in: &run, wasSampledThroughout: false)
  }
}
