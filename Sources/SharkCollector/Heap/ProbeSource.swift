import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The allocations of a running process or of a static program, from uprobes on its allocator. Nothing is loaded into it.
package final class ProbeSource: EventSource {
  private struct Pending {
    let time: Nanoseconds
    let thread: ProbedThread
    let batch: RecordBatch
    let index: Int
    var mapping: CodeMapping?
  }

  package var nextDeadline: Nanoseconds { .now + .milliseconds(1) }

  private let context: RecordingContext
  private let writer: HeapWriter
  private let arena = RecordArena()
  private var threads: [Int32: ProbedThread] = [:]
  private var heaps: [Int32: (heap: ProcessHeap, growth: MemoryGrowth)] = [:]
  private var pending: ArraySlice<Pending> = []
  /// Those of threads that have ended. Closing one holds up the opening of others, so they wait.
  private var spent: [PerfEvent] = []
  private var growthCounts: [String: Int64] = [:]
  /// Without the threads that still run.
  private var ledger = Ledger()
  /// The names of the processes that have run a new program, which has yet to map the file with the probes.
  private var unconfirmed: [Int32: String] = [:]
  private var nextLook = Nanoseconds.zero
  private var isStopped = false

  private var tasks: TaskTracker { context.pipeline.tasks }

  private static let ringSizes = (256 << 10)...(8 << 20)
  private static let ringBudget = 64 << 20
  /// A thread that starts while its process is probed is found in the next round, or by its parent's record.
  private static let attachRounds = 4
  /// A record gets its time stamp a moment before it is visible in its ring.
  private static let ringDelay = Nanoseconds.milliseconds(2)

  /// `program` is the allocator of a command that is about to be launched; nil when attaching.
  package static func maker(program: Allocator?, sampleBytes: Int64?) throws(Failure) -> SourceMaker {
    guard sampleBytes == nil else {
      throw Failure(
        "--sample-bytes needs the agent, which only a dynamically linked command can load.", "Leave it out.")
    }
    return { context throws(Failure) in
      let source = ProbeSource(context: context)
      let pids = context.target.scope.pids
      if let program { try source.prepareLaunch(of: pids[0], with: program) } else { try source.attach(to: pids) }
      return source
    }
  }

  private init(context: RecordingContext) {
    self.context = context
    writer = HeapWriter(.all, in: context.pipeline)
  }

  private func prepareLaunch(of pid: Int32, with allocator: Allocator) throws(Failure) {
    tasks.adoptCommand(pid, named: "", at: .now)
    try probe(TaskID(pid: pid, tid: pid), with: allocator, among: 1, fromExec: true)
  }

  private func attach(to roots: [Int32]) throws(Failure) {
    let processes = LiveProcess.families(of: roots)
    let threadCount = processes.reduce(0) { $0 + $1.threads.count }
    for process in processes {
      guard let snapshot = context.inspector.snapshot(of: process.pid),
        let allocator = Allocator(of: snapshot, running: process.executable, code: tasks.code)
      else {
        let refusal = Self.refusal(of: process)
        if roots.contains(process.pid) { throw refusal }
        if process.isAlive { ledger.add(1, of: .untracedCode, because: "A child was left out: " + refusal.message) }
        continue
      }
      for _ in 0..<Self.attachRounds {
        for tid in process.liveThreads where threads[tid] == nil {
          try probe(TaskID(pid: process.pid, tid: tid), with: allocator, among: threadCount)
        }
      }
      tasks.adopt(context.inspector.snapshot(of: process.pid) ?? snapshot)
      heaps[process.pid] = (ProcessHeap(), MemoryGrowth())
    }
  }

  /// A thread that has ended by now needs no probes.
  private func probe(_ task: TaskID, with allocator: Allocator, among count: Int, fromExec: Bool = false)
    throws(Failure)
  {
    guard !allocator.probes.isEmpty else {
      throw Failure("cannot trace allocations: this kernel has no uprobes.", MemoryGrowth.advice)
    }
    var size = Self.ringSizes.upperBound
    while size * count > Self.ringBudget && size > Self.ringSizes.lowerBound { size /= 2 }
    do {
      threads[task.tid] = try ProbedThread(
        task, allocator: allocator, ringSize: size, fromExec: fromExec, writer: writer, stacks: context.pipeline.stacks)
    } catch {
      if error.code == ESRCH { return }
      throw Self.refusal(error, of: task.pid, descriptorsEach: ProbedThread.descriptorCount(for: allocator))
    }
  }

  private static func refusal(of process: LiveProcess) -> Failure {
    guard process.executable != nil else { return needsRoot }
    return Failure(
      "cannot trace the allocations of process \(process.pid): it has no malloc by that name, as in Go or a stripped static program.",
      MemoryGrowth.advice)
  }

  private static func refusal(_ error: SystemError, of pid: Int32, descriptorsEach: Int) -> Failure {
    switch error.code {
    case EACCES, EPERM: needsRoot
    case EMFILE:
      Failure(
        "cannot put probes on all threads of process \(pid): each takes \(descriptorsEach) open files, and the limit is \(Machine.limit(of: .openFiles).grouped).",
        "Raise it with: ulimit -n 65536")
    default: error.failure(to: "put probes on process \(pid)")
    }
  }

  private static let needsRoot = Failure(
    "cannot trace the allocations of a running or static program: that takes uprobes, which need root.",
    "Run with sudo, or have Shark launch a dynamically linked build.", MemoryGrowth.advice)

  package func receive() -> Nanoseconds {
    let now = Nanoseconds.now
    var arrived = Array(pending)
    for thread in threads.values {
      guard let batch = thread.receive(into: arena) else { continue }
      for (index, entry) in batch.entries.enumerated() {
        var item = Pending(time: entry.time, thread: thread, batch: batch, index: index)
        if entry.kind != .task || prepare(&item) { arrived.append(item) }
      }
    }
    pending = arrived.sorted { $0.time < $1.time }[...]
    if now >= nextLook || isStopped {
      for pid in heaps.keys {
        guard let status = Files.text(at: LiveProcess(pid).livePath + "/status") else { continue }
        heaps[pid]?.growth.note(status: status, isNew: false)
      }
      nextLook = now + .milliseconds(20)
    }
    return isStopped ? .never : now - Self.ringDelay
  }

  /// Does what cannot wait for a task record's turn, and returns whether it needs one.
  private func prepare(_ item: inout Pending) -> Bool {
    switch item.batch[item.index]?.body {
    case .task(.map(let task, let region)):
      if context.agenda.add(mappedPath: region.path, of: task, at: item.time) { return false }
      item.mapping = tasks.code.mapping(of: region, in: task, mappedAt: item.time)
    case .task(.fork(let task, _)) where threads[task.tid] == nil:
      do throws(Failure) {
        if !isStopped { try probe(task, with: item.thread.allocator, among: threads.count + 1) }
        ledger.add(1, of: .lateProbes)
      } catch {
        let cause = "Threads were left out: " + ([error.message] + error.advice).joined(separator: " ")
        ledger.add(1, of: .unfollowedTasks, because: cause)
      }
    default: break
    }
    return true
  }

  package var nextTime: Nanoseconds { pending.first?.time ?? .never }

  package func deliver(upTo time: Nanoseconds) {
    while let item = pending.first, item.time <= time {
      pending.removeFirst()
      guard let record = item.batch[item.index] else {
        ledger.add(1, of: .malformedRecords)
        continue
      }
      switch record.body {
      case .sample(let sample):
        item.thread.calls.handle(sample, of: record, by: heapThread(of: item.thread, at: item.time))
      case .lost(let count):
        item.thread.announcedLosses += count
        item.thread.calls.abandonCalls()
      case .task(let event): handle(event, item)
      case .throttle: ledger.add(1, of: .throttles)
      case .contextSwitch, .deferredChain, .other: break
      }
    }
  }

  private func heapThread(of thread: ProbedThread, at time: Nanoseconds) -> HeapThread {
    if let known = thread.heapThread { return known }
    let state = heaps[thread.task.pid] ?? (ProcessHeap(), MemoryGrowth())
    heaps[thread.task.pid] = state
    let heapThread = HeapThread(tasks.entry(for: thread.task, at: time), heap: state.heap)
    thread.heapThread = heapThread
    return heapThread
  }

  private func handle(_ event: TaskEvent, _ item: Pending) {
    tasks.handle(event, at: item.time, mapping: item.mapping)
    switch event {
    case .exec(let task, let name):
      item.thread.calls.abandonCalls()
      item.thread.heapThread = nil
      if let heap = settle(task.pid) { writer.releaseAll(in: heap, at: item.time) }
      unconfirmed[task.pid] = name
      let inspector = context.inspector
      let own = inspector.storesArguments ? LiveProcess(task.pid).arguments : []
      tasks.setArguments(inspector.takeLaunchedCommand(of: task.pid) ?? own, of: task.pid)
    case .map(let task, let region) where region.inode == item.thread.allocator.inode: unconfirmed[task.pid] = nil
    case .exit(let task):
      if let thread = threads.removeValue(forKey: task.tid) { closeBooks(of: thread) }
      spent += item.thread.events
      if spent.count > Machine.limit(of: .openFiles) / 4 { discard(&spent) }
      if !tasks.isLive(task.pid) { _ = settle(task.pid) }
    // No record will tell of the end of a thread that has no probes.
    case .fork(let task, _) where threads[task.tid] == nil && !isStopped: tasks.handle(.exit(task), at: item.time)
    default: break
    }
  }

  /// A process's program has ended.
  private func settle(_ pid: Int32) -> ProcessHeap? {
    if let name = unconfirmed.removeValue(forKey: pid) {
      let cause =
        "\(name) could not be traced: it was started by exec, and has another allocator than the one with the probes. "
      ledger.add(1, of: .untracedCode, because: cause + "Record it by itself.")
    }
    guard let (heap, growth) = heaps.removeValue(forKey: pid) else { return nil }
    growth.add(to: &growthCounts, tracedPeak: heap.peakBytes)
    return heap
  }

  private func closeBooks(of thread: ProbedThread) {
    do { ledger.add(try thread.countLosses(), of: .lostEvents) } catch {
      ledger.add(
        1, of: .unreadCounters, because: "The probes' counts could not be read (\(error)), so calls may be missing.")
    }
  }

  package func stop() throws(Failure) -> Nanoseconds {
    // What follows the first to be switched off would not pair.
    let end = Nanoseconds.now
    isStopped = true
    try attempt("switch the probes off") { () throws(SystemError) in
      for event in threads.values.flatMap(\.events) { try event.disable() }
    }
    return end
  }

  package func describe(in run: inout Run) {
    run.ledger.merge(ledger)
    for thread in threads.values { run.ledger.add(thread.announcedLosses + thread.calls.unreadCount, of: .lostEvents) }
    run.settings["probes"] = "true"
  }

  package func closeBooks(in run: inout Run) -> Bool {
    for thread in exchange(&threads, with: [:]).values {
      closeBooks(of: thread)
      spent += thread.events
    }
    for pid in Set(heaps.keys).union(unconfirmed.keys) { _ = settle(pid) }
    run.eventCounts = growthCounts
    return true
  }

  /// The kernel takes tens of milliseconds to remove each probe.
  private func discard(_ events: inout [PerfEvent]) {
    withExtendedLifetime(BackgroundCloser(events.map(\.file))) { events = [] }
  }

  package func close() {
    var events = exchange(&spent, with: []) + threads.values.flatMap(\.events)
    // The recording is over, and closing stops a probe that cannot be switched.
    for event in events { try? event.disable() }
    threads = [:]
    pending = []
    discard(&events)
  }
}
