import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// Follows the target's threads, forks, execs and exits through `/proc`. Having the kernel report them would mean tracing
/// every thread all the time, which breaks debuggers and set-user-ID programs, and puts Shark in the way of every signal.
final class TaskCensus {
  private(set) var threads: [Int32: WatchedThread] = [:]
  private(set) var processes: [Int32: WatchedProcess] = [:]
  /// Those whose programs call ptrace.
  private(set) var debuggers: [Int32: WatchedProcess] = [:]
  /// The CPU time of the children that they have been seen to wait for.
  private(set) var reapedTime = Nanoseconds.zero
  /// Their last messages may still be on their way.
  private var recentlyEnded: Set<Int32> = []
  private var newTasks = NewTasks()
  private var titles = TitleWatch()
  private var programs = ProgramTraits.Cache()
  /// Shark's own ID, where it has launched the target and so adopts its orphans.
  private let reaper: Int32?
  private let storesArguments: Bool
  private let log: SightingLog
  private let link: SamplerLink

  private static let mostRecentlyEnded = 4096

  /// `pids` are the processes that the task tracker has, each after its parent.
  init(pids: [Int32], isLaunched: Bool, storesArguments: Bool, log: SightingLog, link: SamplerLink) {
    reaper = isLaunched ? LiveProcess.current.pid : nil
    self.storesArguments = storesArguments
    self.log = log
    self.link = link
    for pid in pids { adopt(pid, isHeld: isLaunched) }
  }

  func isOrWasMember(_ pid: Int32) -> Bool { processes[pid] != nil || recentlyEnded.contains(pid) }

  func findNewTasks() {
    if !newTasks.find(at: .now, take: take) { findAllTasks() }
    for pid in titles.takeDue(at: .now) {
      let arguments = LiveProcess(pid).arguments
      if arguments.first?.has(" ") == true { log.add(.arguments(arguments, of: pid)) }
    }
  }

  func findAllTasks() {
    for found in LiveProcess.descendants(of: Array(processes.keys) + (reaper.map { [$0] } ?? [])) {
      _ = take(found.pid)
    }
    for process in processes.values { findThreads(of: process) }
  }

  /// Takes note of a new name or a new program.
  func update(_ thread: WatchedThread, with stat: ThreadStat) {
    let process = thread.process
    thread.cpu = stat.cpu
    reapedTime += max(.zero, stat.childTime - exchange(&process.childTime, with: stat.childTime))
    guard !stat.isExiting && !stat.program.isLoading else { return }
    if thread.task.tid == process.pid && (stat.program != process.program || stat.isForked != process.isForked) {
      noteExec(in: thread, stat: stat)
    } else if stat.name != exchange(&thread.name, with: stat.name) {
      log.add(.task(.rename(thread.task, name: String(decoding: stat.name, as: UTF8.self))))
    }
  }

  func end(_ thread: WatchedThread) {
    let process = thread.process
    guard threads[thread.task.tid] === thread else { return }
    // The process may go on in a thread that has not been found yet.
    if process.threads.count == 1 { findThreads(of: process) }
    remove(thread)
    log.add(.task(.exit(thread.task)))
    guard process.threads.isEmpty else { return }
    processes[process.pid] = nil
    debuggers[process.pid] = nil
    process.parent?.helpers[process.pid] = nil
    titles.remove(process.pid)
    if recentlyEnded.count > Self.mostRecentlyEnded { recentlyEnded = [] }
    recentlyEnded.insert(process.pid)
    log.add(.processEnded(process.pid))
  }

  func updateCode(of thread: WatchedThread, codeSize: UInt64?) {
    for region in thread.process.code.update(thread.task, codeSize: codeSize) {
      log.add(.task(.map(thread.task, region)))
    }
  }

  /// Counts a process, once, as one that lacks samples. `cause` follows its name.
  func countGap(in process: WatchedProcess, cause: String) {
    guard !exchange(&process.isGapCounted, with: true) else { return }
    log.books.ledger.add(1, of: .unfollowedTasks, because: "\(process.name) \(cause)")
  }

  private func adopt(_ pid: Int32, isHeld: Bool) {
    guard let stat = ThreadFiles(TaskID(pid: pid, tid: pid)).stat else { return log.add(.processEnded(pid)) }
    let process = WatchedProcess(pid: pid, stat: stat, start: .zero)
    process.parent = processes[stat.parent]
    process.name = String(decoding: stat.name, as: UTF8.self)
    process.isHeld = isHeld
    processes[pid] = process
    for tid in LiveProcess(pid).liveThreads { add(tid, to: process, forkedBy: pid, isNew: false) }
    guard !isHeld else { return }
    readTraits(of: process)
    if let thread = process.threads.values.first { updateCode(of: thread, codeSize: nil) }
  }

  /// Returns whether there is such a task, in the target or not.
  private func take(_ id: Int32) -> Bool {
    guard threads[id] == nil && id != LiveProcess.current.pid else { return true }
    let files = ThreadFiles(TaskID(pid: id, tid: id))
    guard let details = files.details else { return false }
    // A process whose main thread has ended is taken all the same, since others may go on.
    if let process = processes[details.pid] {
      if !details.hasEnded { add(id, to: process, forkedBy: process.pid, isNew: true) }
    } else if details.pid == id, let stat = files.stat, processes[stat.parent] != nil || stat.parent == reaper {
      addProcess(id, stat: stat)
    }
    return true
  }

  private func findThreads(of process: WatchedProcess) {
    for tid in LiveProcess(process.pid).liveThreads where threads[tid] == nil {
      add(tid, to: process, forkedBy: process.pid, isNew: true)
    }
  }

  private func addProcess(_ pid: Int32, stat: ThreadStat) {
    let process = WatchedProcess(pid: pid, stat: stat, start: .now)
    let parent = processes[stat.parent]
    // The parent's `exec` must be known first, since the child starts as a copy of it.
    if let first = threads[stat.parent], let latest = first.files.stat { update(first, with: latest) }
    processes[pid] = process
    process.parent = parent
    if stat.exitSignal != SIGCHLD { parent?.helpers[pid] = process.start }
    let thread = add(pid, to: process, forkedBy: parent?.pid, isNew: true)
    guard let parent, stat.isForked else { return noteExec(in: thread, stat: stat) }
    process.name = parent.name
    process.code = parent.code
    process.program = parent.program
    process.isForked = true
    process.isDebugger = parent.isDebugger
    link.runtimes.withLock { $0[pid] = $0[parent.pid] }
    if storesArguments { titles.add(pid, startedAt: .now) }
  }

  /// `creator` is nil for an orphan, whose parent is not known.
  @discardableResult
  private func add(_ tid: Int32, to process: WatchedProcess, forkedBy creator: Int32?, isNew: Bool) -> WatchedThread {
    let thread = WatchedThread(TaskID(pid: process.pid, tid: tid), in: process, isNew: isNew)
    if let creator {
      // The main thread may have ended.
      let known = threads[creator] ?? processes[creator]?.threads.values.first
      log.add(.task(.fork(thread.task, parent: known?.task ?? thread.task)))
    }
    threads[tid] = thread
    process.threads[tid] = thread
    return thread
  }

  private func remove(_ thread: WatchedThread) {
    threads[thread.task.tid] = nil
    thread.process.threads[thread.task.tid] = nil
    link.covered.withLock { _ = $0.remove(thread.task.tid) }
    log.add(.cpuTime(thread.cpuTime, of: thread.task.tid))
  }

  private func noteExec(in thread: WatchedThread, stat: ThreadStat) {
    let process = thread.process
    // A process that only gives up its privileges hides its addresses too, and keeps its threads.
    if stat.program.isHidden && stat.isForked == process.isForked && stat.name == thread.name {
      process.program = stat.program
      return countGap(in: process, cause: Refusal.closedToPtrace)
    }
    let others = process.threads.values.filter { $0 !== thread }
    for other in others {
      remove(other)
      log.add(.task(.exit(other.task)))
    }
    thread.name = stat.name
    thread.stackTop = nil
    process.name = String(decoding: stat.name, as: UTF8.self)
    process.program = stat.program
    process.isForked = stat.isForked
    process.start = .now
    process.isHeld = false
    process.isGapCounted = false
    process.code = CodeWatch()
    link.forget(process: process.pid)
    log.add(.task(.exec(thread.task, name: process.name)))
    // The new program may have begun threads of its own by now.
    if !others.isEmpty { findThreads(of: process) }
    if storesArguments {
      log.add(.arguments(LiveProcess(process.pid).arguments, of: process.pid))
      titles.add(process.pid, startedAt: .now)
    }
    readTraits(of: process)
    if stat.program.isHidden { countGap(in: process, cause: Refusal.closedToPtrace) }
  }

  private func readTraits(of process: WatchedProcess) {
    let traits = programs.traits(ofProcess: process.pid)
    process.isDebugger = traits.isDebugger
    debuggers[process.pid] = traits.isDebugger ? process : nil
    guard traits.hasOldHeader else { return }
    let cause =
      "The ptrace sampler cannot see the regions, heartbeats and signposts of \(process.name). Build it again, with this release's shark.h."
    log.books.ledger.add(1, of: .oldHeaders, because: cause)
  }
}
