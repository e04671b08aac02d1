import SharkBinary
import SharkModel
import SharkPerf

/// Follows forks, execs, mappings and exits, so that a sample meets the process of its own moment.
package final class TaskTracker {
  package let code: CodeLocator
  let table: TaskTable
  private let inspector: any ProcessInspector
  private let finder: DebugFileFinder
  private var images: [ObjectIdentifier: LoadedImage] = [:]

  /// Images that no process maps any more keep their rules up to this many, since a build runs the same tools again.
  private static let idleImageLimit = 64

  init(origin: Nanoseconds, inspector: any ProcessInspector, search: SymbolSearch) {
    table = TaskTable(origin: origin, inspector: inspector)
    self.inspector = inspector
    code = CodeLocator(inspector: inspector)
    finder = DebugFileFinder(search)
  }

  package var livePIDs: [Int32] { Array(table.processes.keys) }

  /// The live processes, each after its parent.
  package var livePIDsInOrder: [Int32] { table.processes.sorted { $0.value.id < $1.value.id }.map(\.key) }

  package var liveThreads: [TaskID] { table.processes.values.flatMap { $0.threads.values.map(\.task) } }

  /// Takes on a process that was there before, or brings a known one up to date after records were lost.
  /// `isNew` is for a launched command that has yet to call `exec`.
  package func adopt(_ snapshot: ProcessSnapshot, isNew: Bool = false) {
    let parent = snapshot.parent.flatMap { table.processes[$0] }
    let process =
      table.processes[snapshot.pid]
      ?? table.addProcess(pid: snapshot.pid, name: snapshot.name, parent: parent, start: isNew ? snapshot.time : nil)
    (process.record.name, process.isHeld) = (snapshot.name, isNew)
    setArguments(snapshot.arguments, of: snapshot.pid)
    for (tid, name) in snapshot.threads where process.threads[tid] == nil {
      table.addThread(TaskID(pid: snapshot.pid, tid: tid), to: process, name: name, at: snapshot.time, isNew: isNew)
    }
    process.space.replace(with: nil)
    let task = TaskID(pid: snapshot.pid, tid: snapshot.threads.first?.tid ?? snapshot.pid)
    for region in snapshot.code { map(region, from: code.source(of: region, in: task, mappedAt: nil), in: process) }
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

  /// `source` is what stands behind a mapping.
  func handle(_ event: TaskEvent, at time: Nanoseconds, source: CodeSource? = nil) {
    switch event {
    case .fork(let task, let parent): fork(task, from: parent, at: time)
    case .exec(let task, let name): exec(task, name: name, at: time)
    case .map(let task, let region):
      guard let source else { return }
      let process = entry(for: task, at: time).process
      map(region, from: source, in: process)
    case .rename(let task, let name):
      let thread = entry(for: task, at: time).thread
      if !thread.hasOwnName { thread.record.name = name }
      table.touch(thread)
    case .exit(let task):
      if let entry = table.live(task) { table.end(entry, at: time) }
    case .count(let task, let count):
      guard let thread = table.liveOrJustEnded(task)?.thread else { return }
      thread.counts = (thread.counts.sum + Nanoseconds(max(0, count)), thread.counts.number + 1)
      if thread.counts.number == inspector.cpuCount { thread.record.cpuTime = thread.counts.sum }
    }
  }

  /// Ends a process whose exit was not reported.
  package func end(_ pid: Int32, at time: Nanoseconds) {
    guard let process = table.processes[pid] else { return }
    for thread in process.threads.values { table.end((process, thread), at: time) }
  }

  /// The task, taken on where no record has told of it.
  func entry(for task: TaskID, at time: Nanoseconds) -> TaskTable.Entry {
    if let known = table.liveOrJustEnded(task) { return known }
    if table.processes[task.pid] == nil, let snapshot = inspector.snapshot(of: task.pid) { adopt(snapshot) }
    let process =
      table.processes[task.pid]
      ?? table.addProcess(pid: task.pid, name: task.pid == -1 ? "[exiting]" : "[unknown]", parent: nil, start: nil)
    return (process, process.threads[task.tid] ?? table.addThread(task, to: process, name: "", at: time, isNew: false))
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
      process.space.replace(with: creator.process.space)
      process.data = creator.process.data.map { DataMap(copying: $0) }
    }
    if process.threads[task.tid] == nil {
      table.addThread(task, to: process, name: creator.thread.record.name, at: time, isNew: true)
    }
  }

  private func exec(_ task: TaskID, name: String, at time: Nanoseconds) {
    let process = table.processes[task.pid] ?? table.addProcess(pid: task.pid, name: name, parent: nil, start: nil)
    // Whichever thread calls exec becomes the only one, under the process's ID.
    let thread = process.threads[task.tid] ?? table.addThread(task, to: process, name: name, at: time, isNew: true)
    for other in process.threads.values where other !== thread { table.end((process, other), at: time) }
    (process.record.name, process.record.arguments, thread.record.name) = (name, [], name)
    process.space.replace(with: nil)
    (process.isLoading, process.isHeld) = (true, false)
    table.touch(process)
    table.touch(thread)
  }

  private func map(_ region: MappedRegion, from source: CodeSource, in process: TrackedProcess) {
    switch source {
    case .jit(let map, let trampolines): process.space.map(.jit(map, trampolines), at: region.range)
    case .image(let binary):
      let image = images[ObjectIdentifier(binary)] ?? LoadedImage(binary, finder: finder)
      images[ObjectIdentifier(binary)] = image
      process.space.map(.image(image, bias: binary.bias(of: region)), at: region.range)
    }
  }

  var imagesByID: [ImageID: LoadedImage] {
    Dictionary(uniqueKeysWithValues: images.values.filter(\.id.exists).map { ($0.id, $0) })
  }

  func forgetIdleImages() {
    let idle = Array(images.keys).filter { key in isKnownUniquelyReferenced(&images[key]) }
    if idle.count > Self.idleImageLimit { for key in idle { images[key] = nil } }
  }
}
