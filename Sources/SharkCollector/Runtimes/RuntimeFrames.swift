import SharkConvert
import SharkModel
import SharkRuntimes
import SharkSystem

/// Gets Python's frames for the kernel's samples: from a BPF program where the user may load one, and else from pinned
/// readers. A read some time after the sample would be wrong about half of the time.
final class RuntimeFrames: PythonWatcher {
  private let finder = PythonFinder()
  private let targets = PinnedTargets()
  private let events: EventSet
  private let drain: Drain
  private let pipeline: Pipeline
  private var pinned: PinnedReaders?
  private var isStopped = false
  /// The threads, one for each process, that the kernel's walker has yet to be told of.
  private var untold: [Int32: (tid: Int32, python: MappedPython)] = [:]
  private lazy var blockedWalker = OutsideWalker()
  private var ownTIDs: [Int32: Int32] = [:]

  private var kernel: KernelWalker? { try? events.kernelWalker?.get() }
  private var codes: PythonCodeTable { pipeline.stacks.python.codes }

  /// Make it before the target's mappings are read.
  init(events: EventSet, drain: Drain, pipeline: Pipeline) {
    self.events = events
    self.drain = drain
    self.pipeline = pipeline
    finder.watcher = self
    pipeline.tasks.code.pythonFinder = finder
  }

  deinit { stop() }

  func notePython(_ python: MappedPython, in task: TaskID) {
    guard !isStopped else { return }
    targets.set(python, of: task.pid)
    if let kernel {
      if !kernel.add(python, of: task.tid) { untold[task.pid] = (task.tid, python) }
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
    guard let python = targets.python(of: parent.pid) else { return }
    targets.set(python, of: task.pid)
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
    untold = untold.filter { kernel?.add($1.python, of: $1.tid) == false }
    kernel?.receive(into: pipeline.readings, codes: codes)
    pinned?.setOn(!targets.isEmpty && !isStopped)
    pinned?.receive(into: pipeline.readings, codes: codes)
  }

  /// True only if the records then show that the thread stayed blocked.
  func links(ofBlocked task: TaskID) -> [PythonLink]? {
    guard let python = targets.python(of: task.pid), let ownTID = ownTIDs[task.tid] ?? LiveProcess(task.tid).ownID
    else { return nil }
    ownTIDs[task.tid] = ownTID
    guard let chain = blockedWalker.walk(task, ownTID: ownTID, in: python, salt: codes.salt) else { return nil }
    codes.add(newCodeOf: chain)
    blockedWalker.noteUse(of: chain)
    return chain.links
  }

  func describe(in run: inout Run) {
    finder.describe(in: &run, reading: kernel == nil ? .checked : .bpf)
    if finder.hasFoundAny, Machine.isRoot, case .failure(let failure) = events.kernelWalker {
      run.warnings.append(
        (["Python frames are read from outside, and not by a BPF program: \(failure.message)"] + failure.advice)
          .joined(separator: " "))
    }
    run.warnings += targets.obstacles.map(Self.warning).sorted()
  }

  private static func warning(for obstacle: PinnedTargets.Obstacle) -> String {
    switch obstacle {
    case .denied:
      let scope = Machine.setting("kernel/yama/ptrace_scope") ?? 0
      return "Python frames are unknown where a process's memory cannot be read"
        + (scope > 0 ? " (kernel.yama.ptrace_scope is \(scope))" : "")
        + ". Run with sudo\(scope == 1 ? ", or let Shark launch the program" : "")."
    case .lockedMemory:
      return "Python frames are unknown in some threads: each takes an open file and 8 KiB of locked memory. "
        + "Raise 'ulimit -l' and 'ulimit -n', or run with sudo."
    }
  }

  func stop() {
    isStopped = true
    pinned?.stop()
    kernel?.detach()
  }
}
