import SharkBinary
import SharkModel
import SharkSystem

/// Finds the lists that a run's processes keep of their JIT code.
package final class JITCatalog {
  /// What the processes of one run have in common.
  final class Shared {
    var now = Nanoseconds.zero
    var warnings: Set<String> = []
    /// The time by which a file's contents had been written.
    var clock: () -> Nanoseconds = { .now }
  }

  let shared = Shared()
  private let inspector: any ProcessInspector
  private var processes: [Int32: JITProcess] = [:]
  private var litter: [Int32: JITLitter] = [:]
  private var cleaning: (keepsLists: Bool, since: Nanoseconds)?

  init(inspector: any ProcessInspector) { self.inspector = inspector }

  /// Which code is at an address depends on the time, so each source tells it that of the event that it is handling.
  @inline(__always) package func pass(to time: Nanoseconds) { shared.now = max(shared.now, time) }

  package var warnings: [String] { shared.warnings.sorted() }

  package func warn(_ warnings: [String]) { shared.warnings.formUnion(warnings) }

  /// The runtimes write their files because Shark has asked for them, so Shark deletes them. `keepsLists` says that the
  /// user had asked for perf maps or dumps too.
  package func cleanUpAfterRuntimes(keepingLists keepsLists: Bool) { cleaning = (keepsLists, .since1970) }

  /// Deletes what the processes that still run have written.
  package func sweep() {
    for (pid, files) in litter { files.sweep(after: processes[pid]) }
  }

  /// The process has ended, or runs another program.
  package func forget(_ pid: Int32) {
    let process = processes.removeValue(forKey: pid)
    process?.hasEnded = true
    litter.removeValue(forKey: pid)?.sweep(after: process)
  }

  // MARK: Live processes

  /// `region` is a mapping of the task that is no image. `isNew` is false for one that is older than the recording.
  func process(_ task: TaskID, mapping region: MappedRegion, isNew: Bool) -> JITProcess {
    let process = processes[task.pid] ?? addLive(task)
    guard JITDump.isAnnounced(by: region) else { return process }
    // .NET keeps the mapping of a dump that it has stopped writing, and that Shark has then deleted.
    if isNew || region.path == region.path.withoutDeletedMark { Self.open(region, of: task, for: process) }
    litter[task.pid]?.noteDump(at: region.path)
    litter[task.pid]?.sweep(after: process)
    return process
  }

  private func addLive(_ task: TaskID) -> JITProcess {
    // A process that is gone already is taken to have shared Shark's `/tmp`.
    let home = JITHome(pid: task.pid) ?? cleaning.flatMap { JITHome(pid: task.pid, in: "/tmp", started: $0.since) }
    let process = JITProcess(home: home, shared: shared)
    // An agent tells only of the mappings that its stacks lead into.
    process.prepare = { [inspector] process in
      guard process.dump == nil, !process.hasEnded else { return }
      let announced = inspector.regions(of: task.pid).first {
        JITDump.isAnnounced(by: $0) && $0.path == $0.path.withoutDeletedMark
      }
      if let announced { Self.open(announced, of: task, for: process) }
    }
    processes[task.pid] = process
    if let cleaning, let home { litter[task.pid] = JITLitter(of: task.pid, in: home, keepsLists: cleaning.keepsLists) }
    return process
  }

  private static func open(_ region: MappedRegion, of task: TaskID, for process: JITProcess) {
    guard process.dump == nil else { return }
    let live = LiveProcess(task.tid)
    let name = region.path.withoutDeletedMark.baseName
    guard let file = JITDump.file(announcedBy: region, of: live) else {
      process.warning = "\(name) could not be opened, so it was not used to name JIT code. It may have been deleted."
      return
    }
    // A time namespace shifts the process's `CLOCK_MONOTONIC`.
    let clocks = [live, .current].compactMap { Files.linkTarget(of: $0.path + "/ns/time") }
    process.use(JITDump(file, name: name, isOnOurClock: Set(clocks).count <= 1))
  }

  // MARK: Imports

  /// A process whose files are complete. `home` is asked once, for the folder of its perf map.
  package func storedProcess(_ pid: Int32, home: () -> JITHome?) -> JITProcess {
    if let known = processes[pid] { return known }
    shared.clock = { .never }
    let process = JITProcess(home: home(), shared: shared)
    processes[pid] = process
    return process
  }

  /// `warning` is for the user if the process has samples in JIT code.
  package func add(_ dump: JITDump?, to process: JITProcess, warning: String?) {
    if let dump { process.use(dump) }
    process.warning = warning
  }
}
