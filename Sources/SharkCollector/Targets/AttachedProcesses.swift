import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// Running processes, with their threads and descendants. They are never stopped or signalled.
final class AttachedProcesses: PerfTarget {
  private let roots: [Int32]
  let subject: String
  private var systemTimeAtStart = Nanoseconds.zero
  private var attached: [LiveProcess] = []
  private var warnings: [String] = []

  /// A target that starts threads all the time never stands still; by this round they all come with inherited events.
  private static let roundLimit = 8

  init(_ pids: [Int32], storesArguments: Bool) throws(Failure) {
    var (roots, titles) = ([Int32](), [String]())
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

  var pids: [Int32] { roots }

  func start(events: EventSet, inspector: LiveInspector, tasks: TaskTracker, samplesAtOnce: Bool) throws(Failure) {
    var tried: Set<Int32> = []
    var watchedProcesses: Set<Int32> = []
    for _ in 0..<Self.roundLimit {
      let processes = roots.map(LiveProcess.init) + LiveProcess.descendants(of: roots).filter { $0 != .current }
      let found = processes.flatMap { process in process.threads.map { TaskID(pid: process.pid, tid: $0) } }
      let new = found.filter { tried.insert($0.tid).inserted }
      if new.isEmpty { break }
      for task in new where try watch(task, events: events, threadCount: found.count) {
        if watchedProcesses.insert(task.pid).inserted { attached.append(LiveProcess(task.pid)) }
      }
    }
    // The mappings are read after the events are open, so that none can fall between the two.
    for process in attached {
      if let snapshot = inspector.snapshot(of: process.pid) { tasks.adopt(snapshot) }
    }
    guard !tasks.livePIDs.isEmpty else { throw Refusal.noSuchProcess(roots[0]) }
    events.counters?.follow(tasks.livePIDsInOrder)
    systemTimeAtStart = systemTime ?? .zero
    if samplesAtOnce { try events.setSampling(true) }
  }

  /// Returns whether the thread is now watched.
  private func watch(_ task: TaskID, events: EventSet, threadCount: Int) throws(Failure) -> Bool {
    // With every descriptor taken, Shark could read neither `/proc` nor any binary.
    let (needed, limit) = (
      threadCount * events.descriptorsPerThread + EventSet.otherDescriptors,
      Machine.limit(of: .openFiles)
    )
    guard needed - EventSet.otherDescriptors * 7 / 8 <= limit else {
      throw Failure(
        "cannot sample \(threadCount.counting("thread")): that takes about \(needed.grouped) open files, and the limit is \(limit.grouped).",
        "Raise it with: ulimit -n \(needed)")
    }
    do {
      try events.watch(task)
      return true
    } catch {
      if error.code == ESRCH || (error.code != EMFILE && !LiveProcess(task.tid).isAlive) { return false }
      let refusal = Refusal.explain(error, subject: .process(task.pid))
      if roots.contains(task.pid) { throw refusal }
      if task.pid == task.tid { warnings.append("A child was left out: " + refusal.message) }
      return false
    }
  }

  func release(inspector: LiveInspector) {}

  func hasEnded(tasks: TaskTracker) -> Bool { tasks.livePIDs.isEmpty }

  func describe(in run: inout Run, wasSampledThroughout: Bool) {
    run.warnings += warnings
    guard wasSampledThroughout, !attached.isEmpty else { return }
    run.systemTime = systemTime.map { min(max(.zero, $0 - systemTimeAtStart), run.cpuTime ?? .never) }
  }

  /// Nil once one of the processes is gone, and its accounts with it.
  private var systemTime: Nanoseconds? {
    attached.reduce(.zero) { sum, process in sum.flatMap { sum in process.summary.map { sum + $0.systemTime } } }
  }
}
