import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// Reads mappings, forks and exits. What has to be fetched from a live process, such as a mapped file, is fetched when
/// its record arrives, not when its turn comes.
final class TaskReader {
  private typealias Arrival = (record: PerfRecord, event: TaskEvent)

  /// These two are called as the record of a fork, or of an exit, arrives.
  var didFork: (_ task: TaskID, _ parent: TaskID, Nanoseconds) -> Void = { _, _, _ in }
  var didExit: (TaskID) -> Void = { _ in }
  private let context: RecordingContext
  private let queue: RecordQueue
  private var duplicates: DuplicateFilter?
  /// The target's processes, where the records are of the whole machine.
  private var members: Set<Int32>?
  /// Records of processes that are not members, though a fork that is still to come may make them so.
  private var heldOver: [Arrival] = []
  /// Processes whose new arguments the kernel had not set up yet.
  private var awaitingArguments: Set<Int32> = []
  private var titles = TitleWatch()

  private var tasks: TaskTracker { context.pipeline.tasks }

  init(context: RecordingContext, queue: RecordQueue, seesStrangers: Bool, expectsDuplicates: Bool) {
    self.context = context
    self.queue = queue
    members = seesStrangers ? Set(context.pipeline.tasks.livePIDs) : nil
    duplicates = expectsDuplicates && !seesStrangers ? DuplicateFilter() : nil
  }

  /// No record from before `horizon` is still to come.
  func receive(_ loads: [RingLoad], horizon: Nanoseconds) {
    var arrivals = exchange(&heldOver, with: [])
    for load in loads where load.kind.holdsTaskRecords {
      for (index, entry) in load.records.entries.enumerated() where entry.kind == .task {
        guard let record = load.records[index], case .task(let event) = record.body else { continue }
        arrivals.append((record, event))
      }
    }
    for (record, event) in arrivals.sorted(by: { $0.record.time < $1.record.time }) {
      if isOfTarget(event) {
        admit(event, of: record)
      } else if record.time > horizon {
        heldOver.append((record, event))
      } else if case .fork(let task, _) = event {
        // A stranger has the ID of a member that has ended.
        members?.remove(task.pid)
      }
    }
    fetchArguments()
  }

  /// After a loss of task records, what Shark knows of each process may be stale, so it looks again.
  func rescan() {
    let known = tasks.livePIDs.filter { $0 > 0 }
    // With inherited events, a child whose fork was missed is found by its first record. Here it would be a stranger.
    let children = members == nil ? [] : LiveProcess.descendants(of: known).filter { $0 != .current }.map(\.pid)
    members?.formUnion(children)
    for pid in known + children {
      if let snapshot = context.inspector.snapshot(of: pid) { tasks.adopt(snapshot) } else { tasks.end(pid, at: .now) }
    }
  }

  private func isOfTarget(_ event: TaskEvent) -> Bool {
    switch event {
    case .fork(_, let task), .exec(let task, _), .rename(let task, _), .map(let task, _), .exit(let task):
      members?.contains(task.pid) ?? true
    case .count: true
    }
  }

  private func admit(_ event: TaskEvent, of record: PerfRecord) {
    var mapping: CodeMapping?
    switch event {
    case .count: break
    case .exit(let task): noteExit(of: task)
    case _ where duplicates?.accepts(record, kind: 0) == false: return
    case .map(let task, let region):
      if context.agenda.add(mappedPath: region.path, of: task, at: record.time) { return }
      mapping = tasks.code.mapping(of: region, in: task, mappedAt: record.time)
    case .fork(let task, let parent):
      members?.insert(task.pid)
      if task.pid != parent.pid && context.inspector.storesArguments { titles.add(task.pid, startedAt: record.time) }
      didFork(task, parent, record.time)
    case .exec(let task, _): noteExec(of: task.pid, at: record.time)
    case .rename: break
    }
    queue.add(event, mapping: mapping, at: record.time)
  }

  private func noteExit(of task: TaskID) {
    duplicates?.forget(task.tid)
    didExit(task)
    guard task.pid == task.tid else { return }
    tasks.code.forget(task.pid)
    titles.remove(task.pid)
  }

  private func noteExec(of pid: Int32, at time: Nanoseconds) {
    tasks.code.forget(pid)
    if context.inspector.storesArguments { titles.add(pid, startedAt: time) }
    context.inspector.quotas?.noteExec(of: pid)
    if let command = context.inspector.takeLaunchedCommand(of: pid) {
      setArguments(command, of: pid, at: time + Nanoseconds(1))
    } else if context.inspector.storesArguments {
      awaitingArguments.insert(pid)
    }
  }

  private func setArguments(_ arguments: [String], of pid: Int32, at time: Nanoseconds) {
    queue.add(at: time) { [tasks] in tasks.setArguments(arguments, of: pid) }
  }

  private func fetchArguments() {
    for pid in titles.takeDue(at: .now) {
      let time = Nanoseconds.now
      let arguments = LiveProcess(pid).arguments
      if arguments.first?.has(" ") == true { setArguments(arguments, of: pid, at: time) }
    }
    awaitingArguments = awaitingArguments.filter { pid in
      let time = Nanoseconds.now
      let arguments = LiveProcess(pid).arguments
      if arguments.isEmpty { return LiveProcess(pid).isAlive }
      setArguments(arguments, of: pid, at: time)
      return false
    }
  }
}
