import SharkConvert
import SharkModel
import SharkRuntimes
import SharkSystem

/// Gets Python's frames and Swift's tasks for the kernel's samples: from a BPF program where the user may load one, and else from pinned
/// readers. A read some time after the sample would be wrong about half of the time.
final class RuntimeFrames: RuntimeWatcher {
  private let finder = RuntimeFinder()
  private let targets = PinnedTargets()
  private let events: EventSet
  private let drain: Drain
  private let pipeline: Pipeline
  private var pinned: PinnedReaders?
  private var isStopped = false
  /// The threads, one for each process, that the kernel's walker has yet to be told of.
  private var untold: [Int32: (tid: Int32, runtime: MappedRuntime)] = [:]
  private lazy var blockedWalker = OutsideWalker()
  private var ownTIDs: [Int32: Int32] = [:]
  /// When a stack was last seen in a Swift task, or a runtime was found.
  private var taskSighting = (stackCount: 0, time: Nanoseconds.now)

  private static let patienceForTasks = Nanoseconds.milliseconds(2000)

  private var kernel: KernelWalker? { try? events.kernelWalker?.get() }
  private var codes: PythonCodeTable { pipeline.stacks.python.codes }

  /// Make it before the target's mappings are read.
  init(events: EventSet, drain: Drain, pipeline: Pipeline) {
    self.events = events
    self.drain = drain
    self.pipeline = pipeline
    finder.watcher = self
    pipeline.tasks.code.runtimeFinder = finder
  }

  deinit { stop() }

  func note(_ runtime: MappedRuntime, in task: TaskID) {
    guard !isStopped else { return }
    taskSighting.time = .now
    targets.set(runtime, of: task.pid)
    if let kernel {
      if !kernel.add(runtime, of: task.tid) { untold[task.pid] = (task.tid, runtime) }
      kernel.watch(tracepoints: events.tracepointsWithStacks)
    } else if events.plan.samplesTime {
      for tid in LiveProcess(task.pid).threads { targets.watchEarly(tid) }
      pinned = pinned ?? PinnedReaders(events: events, drain: drain, targets: targets)
    }
  }

  func forget(process pid: Int32) {
    targets.set(nil, of: pid)
    untold[pid] = nil
  }

  func noteFork(of task: TaskID, by parent: TaskID) {
    guard let runtime = targets.runtime(of: parent.pid) else { return }
    targets.set(runtime, of: task.pid)
    if pinned != nil { targets.watchEarly(task.tid) }
  }

  func noteExit(of task: TaskID) {
    targets.forget(thread: task.tid)
    ownTIDs[task.tid] = nil
  }

  /// Call it after the task records that have arrived.
  func receive() {
    guard finder.hasFoundAny else { return }
    codes.renewIfFull()
    targets.setSalt(codes.salt)
    untold = untold.filter { kernel?.add($1.runtime, of: $1.tid) == false }
    kernel?.receive(into: pipeline.readings, codes: codes)
    pinned?.setOn(needsPinnedReads() && !isStopped)
    pinned?.receive(into: pipeline.readings, codes: codes)
  }

  /// Every Swift program has the concurrency runtime, and one that runs no tasks should not pay for reads of them.
  private func needsPinnedReads() -> Bool {
    let count = pipeline.stacks.tasks.stackCount
    if count != taskSighting.stackCount { taskSighting = (count, .now) }
    return targets.hasPython || (!targets.isEmpty && .now - taskSighting.time < Self.patienceForTasks)
  }

  /// True only if the records then show that the thread stayed blocked.
  func reading(ofBlocked task: TaskID) -> RuntimeReading? {
    guard let runtime = targets.runtime(of: task.pid), let ownTID = ownTIDs[task.tid] ?? LiveProcess(task.tid).ownID
    else { return nil }
    ownTIDs[task.tid] = ownTID
    guard let found = blockedWalker.walk(task, ownTID: ownTID, in: runtime, salt: codes.salt) else { return nil }
    codes.add(newCodeOf: found.chain)
    blockedWalker.noteUse(of: found.chain)
    return found.reading
  }

  func describe(in run: inout Run) {
    finder.describe(in: &run, reading: kernel == nil ? .checked : .bpf, stacks: pipeline.stacks)
    guard finder.hasFoundPython || pipeline.stacks.tasks.stackCount > 0 else { return }
    let subject = finder.hasFoundPython ? "Python frames" : "Swift's awaiting callers"
    if Machine.isRoot, case .failure(let failure) = events.kernelWalker {
      run.warnings.append(
        (["\(subject) are read from outside, and not by a BPF program: \(failure.message)"] + failure.advice)
          .joined(separator: " "))
    }
    run.warnings += targets.obstacles.map { Self.warning(for: $0, about: subject) }.sorted()
  }

  private static func warning(for obstacle: PinnedTargets.Obstacle, about subject: String) -> String {
    switch obstacle {
    case .denied:
      let scope = Machine.setting("kernel/yama/ptrace_scope") ?? 0
      return "\(subject) are unknown where a process's memory cannot be read"
        + (scope > 0 ? " (kernel.yama.ptrace_scope is \(scope))" : "")
        + ". Run with sudo\(scope == 1 ? ", or let Shark launch the program" : "")."
    case .lockedMemory:
      return "\(subject) are unknown in some threads: each takes an open file and 8 KiB of locked memory. "
        + "Raise 'ulimit -l' and 'ulimit -n', or run with sudo."
    }
  }

  func stop() {
    isStopped = true
    pinned?.stop()
    kernel?.detach()
  }
}
