import SharkConvert
import SharkModel
import SharkSystem

/// Running processes, with their threads and descendants. They are never signalled, and only the ptrace sampler stops them.
final class AttachedProcesses: RecordingTarget {
  private let roots: [Int32]
  let subject: String
  private var systemTimeAtStart = Nanoseconds.zero
  private var attached: [LiveProcess] = []

  init(_ pids: [Int32], storesArguments: Bool) throws(Failure) {
    var roots: [Int32] = []
    var titles: [String] = []
    for given in pids {
      // `/proc` also answers to a thread's ID, which stands for its process here.
      guard let pid = LiveProcess(given).status("Tgid").flatMap({ Int32($0) }), let summary = LiveProcess(pid).summary
      else {
        throw Refusal.noSuchProcess(given)
      }
      guard summary.isAlive else {
        throw Failure("cannot sample process \(pid): it has ended.", "Its parent has not yet waited for it.")
      }
      guard pid != LiveProcess.current.pid else { throw Failure("cannot sample process \(pid): it is this recorder.") }
      if roots.contains(pid) { continue }
      let arguments = storesArguments ? LiveProcess(pid).arguments : []
      roots.append(pid)
      titles.append("process \(pid) (\(arguments.isEmpty ? summary.name : arguments.shellCommand))")
    }
    self.roots = roots
    subject = titles.joined(separator: ", ")
  }

  var scope: TargetScope { .processes(roots) }

  func release(inspector: LiveInspector, tasks: TaskTracker) {
    attached = tasks.livePIDs.map(LiveProcess.init)
    systemTimeAtStart = systemTime ?? .zero
  }

  func hasEnded(tasks: TaskTracker) -> Bool { tasks.livePIDs.isEmpty }

  func describe(in run: inout Run, wasSampledThroughout: Bool) {
    guard wasSampledThroughout, let cpuTime = run.cpuTime else { return }
    run.systemTime = systemTime.map { min(max(.zero, $0 - systemTimeAtStart), cpuTime) }
  }

  /// Nil once one of the processes is gone, and its accounts with it.
  private var systemTime: Nanoseconds? {
    attached.reduce(.zero) { sum, process in sum.flatMap { sum in process.summary.map { sum + $0.systemTime } } }
  }
}
