import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// Opens a recording's events on its target, and tells the task tracker what is there already.
struct Attachment {
  private var leftOut = Ledger()
  /// Threads that began while the events were being opened, and have none of their own. A record of its fork shows that
  /// such a thread has inherited some.
  private var unconfirmed: Set<Int32> = []
  private let events: EventSet
  private let context: RecordingContext

  /// A target that starts threads all the time never stands still; by this round they all come with inherited events.
  private static let roundLimit = 8

  init(events: EventSet, context: RecordingContext) throws(Failure) {
    self.events = events
    self.context = context
    switch context.target.scope {
    case .command(let pid, let name):
      do {
        try events.watchCPUs(of: .everything)
        try events.watch(pid, fromExec: context.startsAtOnce)
      } catch { throw Refusal.explain(error, subject: events.layout.seesStrangers ? .cpus : .shark) }
      context.pipeline.tasks.adoptCommand(pid, named: name, at: .now)
    case .processes(let roots): try attach(to: roots)
    case .machine(let cgroup): try watchMachine(cgroup)
    }
  }

  var ledger: Ledger {
    var ledger = leftOut
    let cause = "Threads that began while Shark attached were not recorded. Record again, or as root with --per-cpu."
    ledger.add(Int64(unconfirmed.count), of: .unfollowedTasks, because: cause)
    return ledger
  }

  mutating func noteFork(of tid: Int32) { unconfirmed.remove(tid) }

  private mutating func attach(to roots: [Int32]) throws(Failure) {
    do { try events.watchCPUs(of: .everything) } catch { throw Refusal.explain(error, subject: .cpus) }
    var tried: Set<Int32> = []
    var attached: [Int32] = []
    for _ in 0..<Self.roundLimit {
      let found = LiveProcess.families(of: roots).flatMap { process in
        process.threads.map { TaskID(pid: process.pid, tid: $0) }
      }
      let new = found.filter { tried.insert($0.tid).inserted }
      if new.isEmpty { break }
      try events.checkDescriptors(forThreads: found.count)
      for task in new where try watch(task, isRoot: roots.contains(task.pid)) && attached.last != task.pid {
        attached.append(task.pid)
      }
    }
    // The mappings are read after the events are open, so that none can fall between the two.
    let tasks = context.pipeline.tasks
    for pid in attached where !tasks.isLive(pid) {
      if let snapshot = context.inspector.snapshot(of: pid) { tasks.adopt(snapshot) }
    }
    guard !tasks.livePIDs.isEmpty else { throw Refusal.noSuchProcess(roots[0]) }
    unconfirmed = Set(tasks.liveThreads.map(\.tid)).subtracting(tried)
  }

  /// Returns whether the thread is now watched.
  private mutating func watch(_ task: TaskID, isRoot: Bool) throws(Failure) -> Bool {
    do {
      try events.watch(task.tid)
      return true
    } catch {
      if error.code == ESRCH || (error.code != EMFILE && !LiveProcess(task.tid).isAlive) { return false }
      let refusal = Refusal.explain(error, subject: .process(task.pid))
      if isRoot { throw refusal }
      leftOut.add(1, of: .unfollowedTasks, because: "A child was left out: " + refusal.message)
      return false
    }
  }

  private func watchMachine(_ cgroup: Cgroup?) throws(Failure) {
    do { try events.watchCPUs(of: cgroup.map { .cgroup($0.folder) } ?? .everything) } catch {
      throw Refusal.explain(error, subject: cgroup.map { .cgroup($0.path) } ?? .cpus)
    }
    // A process that joins the cgroup later is looked up when its first record arrives.
    let members = cgroup.map { Set($0.processes) }
    let tasks = context.pipeline.tasks
    for process in LiveProcess.descendants(of: [0]) where members?.contains(process.pid) != false {
      if let snapshot = context.inspector.snapshot(of: process.pid) { tasks.adopt(snapshot) }
    }
    if cgroup == nil { tasks.adoptIdleTask(seesAllProcesses: LiveProcess.current.isInFirstPIDNamespace) }
  }
}
