import SharkModel
import SharkPerf

/// Follows forks, execs, mappings and exits, so that a sample meets the process of its own moment.
package final class TaskTracker {
  package let code: CodeLocator
  /// Set where the records are CPU-wide, and so go on after an escape.
  package var followsEscapes = false
  /// Set where forks are found by looking, so that an agent may tell of a thread first.
  package var learnsOfForksLate = false
  /// By name, the programs that the kernel took their process's events away from: set-user-ID and unreadable ones.
  package private(set) var escapes: [String: Int64] = [:]
  let table: TaskTable
  private let inspector: any ProcessInspector

  init(origin: Nanoseconds, inspector: any ProcessInspector, search: SymbolSearch) {
    table = TaskTable(origin: origin, inspector: inspector)
    self.inspector = inspector
    code = CodeLocator(inspector: inspector, search: search)
  }

  package var livePIDs: [Int32] { Array(table.processes.keys) }

  /// The live processes, each after its parent.
  package var livePIDsInOrder: [Int32] { table.processes.sorted { $0.value.id < $1.value.id }.map(\.key) }

  package func isLive(_ pid: Int32) -> Bool { table.processes[pid] != nil }

  package func isLive(_ task: TaskID) -> Bool { table.live(task) != nil }

  package var liveThreads: [TaskID] { table.processes.values.flatMap { $0.threads.values.map(\.task) } }

  /// Takes on a process that was there before, or brings a known one up to date after records were lost.
  /// `isNew` is for a launched command that has yet to call `exec`.
  package func adopt(_ snapshot: ProcessSnapshot, isNew: Bool = false) {
    let parent = snapshot.parent.flatMap { table.processes[$0] }
    let process =
      table.processes[snapshot.pid]
      ?? table.addProcess(pid: snapshot.pid, name: snapshot.name, parent: parent, start: isNew ? snapshot.time : nil)
    process.record.name = snapshot.name
    process.isHeld = isNew
    process.isEmpty = false
    setArguments(snapshot.arguments, of: snapshot.pid)
    for (tid, name) in snapshot.threads where process.threads[tid] == nil {
      table.addThread(TaskID(pid: snapshot.pid, tid: tid), to: process, name: name, at: snapshot.time, isNew: isNew)
    }
    process.space = AddressSpace()
    let task = TaskID(pid: snapshot.pid, tid: snapshot.threads.first?.tid ?? snapshot.pid)
    for region in snapshot.code { process.space.add(code.mapping(of: region, in: task, mappedAt: nil)) }
  }

  /// Takes on a launched command, which has yet to call `exec`.
  package func adoptCommand(_ pid: Int32, named name: String, at time: Nanoseconds) {
    var snapshot = ProcessSnapshot(pid: pid, name: name)
    snapshot.threads = [(pid, name)]
    snapshot.time = time
    adopt(snapshot, isNew: true)
  }

  /// The kernel gives the ID 0 to a CPU with nothing to do, and to any task outside the recorder's PID namespace.
  package func adoptIdleTask(seesAllProcesses: Bool) {
    var snapshot = ProcessSnapshot(pid: 0, name: seesAllProcesses ? "[idle]" : "[idle or outside the container]")
    snapshot.threads = [(0, snapshot.name)]
    adopt(snapshot)
  }

  /// Whether a sample from a CPU-wide timer is of a known task. One that has exited is still tearing itself down.
  package func follows(_ task: TaskID, isInKernel: Bool) -> Bool {
    (isInKernel ? table.liveOrJustEnded(task) : table.live(task))?.process.isHeld == false
  }

  package func setArguments(_ arguments: [String], of pid: Int32) {
    guard let process = table.processes[pid] ?? table.liveOrJustEnded(TaskID(pid: pid, tid: pid))?.process else {
      return
    }
    process.record.arguments = arguments
    // The kernel keeps 15 bytes of a name; the arguments usually have the rest.
    if process.record.name.utf8.count == 15,
      let whole = arguments.prefix(2).map(\.baseName).first(where: { $0.hasPrefix(process.record.name) })
    {
      process.record.name = whole
    }
    table.touch(process)
  }

  /// Takes what an agent says of a thread. With `isNew`, a thread that no record has told of is taken on.
  package func describe(_ task: TaskID, name: String?, coverage: AgentCoverage, isNew: Bool, at time: Nanoseconds) {
    let takesOn = isNew || (learnsOfForksLate && coverage != .none)
    guard let thread = (takesOn ? entry(for: task, at: time) : table.liveOrJustEnded(task))?.thread else { return }
    thread.agentCoverage = coverage
    guard let name else { return }
    thread.record.name = name
    thread.hasOwnName = true
    table.touch(thread)
  }

  /// `mapping` is what stands behind a `map`.
  package func handle(_ event: TaskEvent, at time: Nanoseconds, mapping: CodeMapping? = nil) {
    switch event {
    case .fork(let task, let parent): fork(task, from: parent, at: time)
    case .exec(let task, let name): exec(task, name: name, at: time)
    case .map(let task, _):
      table.processes[task.pid]?.isEmpty = false
      if let mapping { entry(for: task, at: time).process.space.add(mapping) }
    case .rename(let task, let name):
      let thread = entry(for: task, at: time).thread
      if !thread.hasOwnName { thread.record.name = name }
      table.touch(thread)
    case .exit(let task): exit(task, at: time)
    case .count(let task, let count):
      table.liveOrJustEnded(task)?.thread.addAccount(Nanoseconds(max(0, count)), of: inspector.cpuCount)
    }
  }

  /// Ends a process whose exit was not reported.
  package func end(_ pid: Int32, at time: Nanoseconds) {
    guard let process = table.processes[pid] else { return }
    for thread in process.threads.values { table.end(TaskEntry(process: process, thread: thread), at: time) }
  }

  /// The task, taken on where no record has told of it.
  package func entry(for task: TaskID, at time: Nanoseconds) -> TaskEntry {
    if let known = table.liveOrJustEnded(task) { return known }
    if table.processes[task.pid] == nil, let snapshot = inspector.snapshot(of: task.pid) { adopt(snapshot) }
    let process =
      table.processes[task.pid]
      ?? table.addProcess(pid: task.pid, name: task.pid == -1 ? "[exiting]" : "[unknown]", parent: nil, start: nil)
    let thread = process.threads[task.tid] ?? table.addThread(task, to: process, name: "", at: time, isNew: false)
    return TaskEntry(process: process, thread: thread)
  }

  private func fork(_ task: TaskID, from parent: TaskID, at time: Nanoseconds) {
    if let known = table.live(task) {
      if time <= known.thread.knownSince { return }
      // The ID has been reused, so the record of the earlier task's exit was lost.
      if task.pid == task.tid { end(task.pid, at: time) } else { table.end(known, at: time) }
    }
    let creator = entry(for: parent, at: time)
    var process = creator.process
    if task.pid != parent.pid {
      process =
        table.processes[task.pid]
        ?? table.addProcess(pid: task.pid, name: creator.process.record.name, parent: creator.process, start: time)
      process.record.arguments = creator.process.record.arguments
      process.space = creator.process.space
      process.data = creator.process.data.map { DataMap(copying: $0) }
      process.descriptors = creator.process.descriptors?.forked(isOfLoneThread: creator.process.threads.count == 1)
    }
    if process.threads[task.tid] == nil {
      table.addThread(task, to: process, name: creator.thread.record.name, at: time, isNew: true)
    }
  }

  /// The kernel reports an escape as an exit, between the `exec` and the program's first mapping.
  private func exit(_ task: TaskID, at time: Nanoseconds) {
    guard let entry = table.live(task) else { return }
    if exchange(&entry.process.isEmpty, with: false) {
      escapes[entry.process.record.name, default: 0] += 1
      if followsEscapes { return }
    }
    table.end(entry, at: time)
  }

  private func exec(_ task: TaskID, name: String, at time: Nanoseconds) {
    let process = table.processes[task.pid] ?? table.addProcess(pid: task.pid, name: name, parent: nil, start: nil)
    // Whichever thread calls exec becomes the only one, under the process's ID.
    let thread = process.threads[task.tid] ?? table.addThread(task, to: process, name: name, at: time, isNew: true)
    for other in process.threads.values where other !== thread {
      table.end(TaskEntry(process: process, thread: other), at: time)
    }
    process.record.name = name
    process.record.arguments = []
    thread.record.name = name
    process.space = AddressSpace()
    process.isLoading = true
    process.isEmpty = true
    process.isHeld = false
    table.touch(process)
    table.touch(thread)
  }
}
