import SharkModel
import SharkPerf

final class TrackedProcess {
  let id: ProcessID
  var record: RecordedProcess
  var space = AddressSpace()
  /// Only a system trace keeps these.
  var data: DataMap?
  var descriptors: DescriptorTable?
  var threads: [Int32: TrackedThread] = [:]
  /// Between `exec` and the new program's first instruction, the user registers are still the old program's.
  var isLoading = false
  /// Between `exec` and the first mapping of the new program.
  var isEmpty = false
  /// A launched command before its `exec` is still a copy of Shark.
  var isHeld = false
  /// The sum over its threads so far; nil once one of them had an unknown time.
  var cpuTime: Nanoseconds? = .zero
  var unsettledThreads = 0

  init(id: ProcessID, record: RecordedProcess) {
    self.id = id
    self.record = record
  }
}

final class TrackedThread {
  let id: ThreadID
  let task: TaskID
  var record: RecordedThread
  /// A name from its runtime is longer than the kernel's, and stays.
  var hasOwnName = false
  /// Which of its time an agent samples, in place of the timer.
  var agentCoverage = AgentCoverage.none
  /// When it was found or forked. A fork record from before then is no news.
  let knownSince: Nanoseconds
  private var accounts = (count: 0, sum: Nanoseconds.zero)

  init(id: ThreadID, task: TaskID, record: RecordedThread, knownSince: Nanoseconds) {
    self.id = id
    self.task = task
    self.record = record
    self.knownSince = knownSince
  }

  /// An exiting thread reports its time on each CPU. With one report missing, its CPU time stays unknown.
  func addAccount(_ time: Nanoseconds, of cpuCount: Int) {
    accounts.count += 1
    accounts.sum += time
    if accounts.count == cpuCount { record.cpuTime = accounts.sum }
  }
}

/// A thread of the run, with its process.
package struct TaskEntry {
  let process: TrackedProcess
  let thread: TrackedThread

  package var threadID: ThreadID { thread.id }
  package var agentCoverage: AgentCoverage { thread.agentCoverage }
}

/// The processes and threads of a run. It keeps only the live ones, so its size does not grow with the run's length.
final class TaskTable {
  private let origin: Nanoseconds
  private let inspector: any ProcessInspector
  private(set) var processes: [Int32: TrackedProcess] = [:]
  /// Threads that ended in this update and in the one before. Their last records come just after their exit.
  private var ended: (recently: [Int32: TaskEntry], earlier: [Int32: TaskEntry]) = ([:], [:])
  private var changed = (processes: [ProcessID: TrackedProcess](), threads: [ThreadID: TrackedThread]())
  private var counts = (processes: 0, threads: 0)

  init(origin: Nanoseconds, inspector: any ProcessInspector) {
    self.origin = origin
    self.inspector = inspector
  }

  func elapsed(at time: Nanoseconds) -> Nanoseconds { max(.zero, time - origin) }

  var oldestThread: TrackedThread? { processes.values.flatMap(\.threads.values).min { $0.id < $1.id } }

  func live(_ task: TaskID) -> TaskEntry? {
    processes[task.pid].flatMap { process in process.threads[task.tid].map { TaskEntry(process: process, thread: $0) } }
  }

  func liveOrJustEnded(_ task: TaskID) -> TaskEntry? {
    live(task) ?? (ended.recently[task.tid] ?? ended.earlier[task.tid]).flatMap { $0.thread.task == task ? $0 : nil }
  }

  func addProcess(pid: Int32, name: String, parent: TrackedProcess?, start: Nanoseconds?) -> TrackedProcess {
    var record = RecordedProcess(run: RunID(0), pid: pid, name: name)
    record.parent = parent?.id ?? .absent
    record.start = start.map(elapsed)
    let process = TrackedProcess(id: ProcessID(counts.processes), record: record)
    counts.processes += 1
    processes[pid] = process
    touch(process)
    return process
  }

  @discardableResult
  func addThread(_ task: TaskID, to process: TrackedProcess, name: String, at time: Nanoseconds, isNew: Bool)
    -> TrackedThread
  {
    var record = RecordedThread(process: process.id, tid: task.tid, name: name)
    record.start = isNew ? elapsed(at: time) : nil
    let thread = TrackedThread(id: ThreadID(counts.threads), task: task, record: record, knownSince: time)
    counts.threads += 1
    process.threads[task.tid] = thread
    process.unsettledThreads += 1
    touch(thread)
    return thread
  }

  func touch(_ process: TrackedProcess) { changed.processes[process.id] = process }
  func touch(_ thread: TrackedThread) { changed.threads[thread.id] = thread }

  /// Ends a thread, and its process with its last thread: the main one may well end first.
  func end(_ entry: TaskEntry, at time: Nanoseconds) {
    let process = entry.process
    let thread = entry.thread
    process.threads[thread.task.tid] = nil
    thread.record.end = elapsed(at: time)
    thread.record.cpuTime = inspector.cpuTime(of: thread.task, isNew: false) ?? thread.record.cpuTime
    if let replaced = ended.recently.updateValue(entry, forKey: thread.task.tid) { settle(replaced) }
    guard process.threads.isEmpty else { return }
    process.record.end = thread.record.end
    processes[thread.task.pid] = nil
  }

  /// Moves the changes into `update`, and returns the threads that are now forgotten.
  func flush(into update: inout SessionUpdate, isFinal: Bool) -> [ThreadID] {
    var settled = Array(ended.earlier.values)
    ended = ([:], ended.recently)
    if isFinal {
      settled += ended.earlier.values
      for process in processes.values {
        for thread in process.threads.values {
          thread.record.cpuTime = inspector.cpuTime(of: thread.task, isNew: thread.record.start != nil)
          settled.append(TaskEntry(process: process, thread: thread))
        }
      }
    }
    for entry in settled { settle(entry) }
    update.processes = changed.processes.sorted { $0.key < $1.key }.map { ($0.key, $0.value.record) }
    update.threads = changed.threads.sorted { $0.key < $1.key }.map { ($0.key, $0.value.record) }
    changed = ([:], [:])
    return settled.map(\.thread.id)
  }

  private func settle(_ entry: TaskEntry) {
    let process = entry.process
    let thread = entry.thread
    process.cpuTime = process.cpuTime.flatMap { sum in thread.record.cpuTime.map { sum + $0 } }
    process.unsettledThreads -= 1
    touch(thread)
    guard process.unsettledThreads == 0 else { return }
    process.record.cpuTime = process.cpuTime
    touch(process)
  }
}
