import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The allocations of a running process or of a static program, from uprobes on its allocator. Nothing is loaded into it.
final class ProbeSource: EventSource {
  private struct Pending {
    let time: Nanoseconds
    let thread: ProbedThread
    let batch: RecordBatch
    let index: Int
    var code: CodeSource?
  }

  let series: [Series] = [.allocations, .releases]
  let period = Nanoseconds.zero
  let inspector: LiveInspector
  let descriptors: [FileDescriptor] = []
  var nextDeadline: Nanoseconds { .now + .milliseconds(1) }

  /// The allocator of a command that is about to be launched.
  private let program: Allocator?
  private var links: (converter: Converter, agenda: Agenda)?
  private var threads: [Int32: ProbedThread] = [:]
  private var heaps: [Int32: (heap: ProcessHeap, growth: MemoryGrowth)] = [:]
  private var pending: ArraySlice<Pending> = []
  /// Those of threads that have ended. Closing one holds up the opening of others, so they wait.
  private var spent: [PerfEvent] = []
  private var counts: [String: Int64] = [:]
  private var anomalies: [Anomaly: Int64] = [:]
  private var nextLook = Nanoseconds.zero
  private var isStopped = false

  init(options: RecordingOptions, program: Allocator?) throws(Failure) {
    guard options.sampleBytes == nil else {
      throw Failure(
        "--sample-bytes needs the agent, which only a dynamically linked command can load.", "Leave it out.")
    }
    (self.program, inspector) = (program, LiveInspector(storesArguments: options.storesArguments))
  }

  func start(_ target: any RecordingTarget, converter: Converter, agenda: Agenda, isOn: Bool) throws(Failure) {
    links = (converter, agenda)
    converter.heap?.isOn = isOn
    if let program {
      let pid = target.pids[0]
      var snapshot = ProcessSnapshot(pid: pid, name: "")
      (snapshot.threads, snapshot.time) = ([(pid, "")], .now)
      converter.tasks.adopt(snapshot, isNew: true)
      try probe(TaskID(pid: pid, tid: pid), with: program, among: 1, fromExec: true)
      return try target.release(inspector: inspector)
    }
    let processes =
      target.pids.map(LiveProcess.init) + LiveProcess.descendants(of: target.pids).filter { $0 != .current }
    let threadCount = processes.reduce(0) { $0 + $1.threads.count }
    for process in processes {
      guard let snapshot = inspector.snapshot(of: process.pid),
        let allocator = Allocator(of: snapshot, running: process.executable, code: converter.tasks.code)
      else {
        guard target.pids.contains(process.pid) else { continue }
        throw process.executable == nil
          ? Self.refusal(SystemError("open", code: EACCES), of: process.pid)
          : Failure(
            "cannot trace the allocations of process \(process.pid): it has no malloc by that name, as in Go or a stripped static program.",
            MemoryGrowth.advice)
      }
      // A thread that starts meanwhile is found in the next round, or by its parent's record.
      for _ in 0..<4 {
        for tid in process.liveThreads where threads[tid] == nil {
          try probe(TaskID(pid: process.pid, tid: tid), with: allocator, among: threadCount)
        }
      }
      converter.tasks.adopt(inspector.snapshot(of: process.pid) ?? snapshot)
      heaps[process.pid] = (ProcessHeap(), MemoryGrowth())
    }
  }

  private func probe(_ task: TaskID, with allocator: Allocator, among count: Int, fromExec: Bool = false)
    throws(Failure)
  {
    guard !allocator.probes.isEmpty else {
      throw Failure("cannot trace allocations: this kernel has no uprobes.", MemoryGrowth.advice)
    }
    let size = sequence(first: 8 << 20) { $0 / 2 }.first { $0 * count <= 64 << 20 || $0 <= 256 << 10 } ?? 0
    do { threads[task.tid] = try ProbedThread(task, allocator: allocator, ringSize: size, fromExec: fromExec) } catch {
      if error.code != ESRCH { throw Self.refusal(error, of: task.pid) }
    }
  }

  private static func refusal(_ error: SystemError, of pid: Int32) -> Failure {
    guard error.code == EACCES || error.code == EPERM else { return error.failure(to: "put probes on process \(pid)") }
    return Failure(
      "cannot trace the allocations of a running or static program: that takes uprobes, which need root.",
      "Run with sudo, or have Shark launch a dynamically linked build.", MemoryGrowth.advice)
  }

  func setOn(_ isOn: Bool) { links?.agenda.add(at: .now) { [heap = links?.converter.heap] _ in heap?.isOn = isOn } }

  func receive() -> Nanoseconds? {
    guard let (converter, agenda) = links else { return nil }
    let now = Nanoseconds.now
    inspector.round += 1
    var arrived = Array(pending)
    for thread in threads.values {
      guard let batch = thread.receive() else { continue }
      for index in batch.indices {
        batch.decode(index) { record in
          var item = Pending(time: record.time, thread: thread, batch: batch, index: index)
          if case .task(.map(let task, let region)) = record.body {
            if agenda.add(mappedPath: region.path, of: task, at: record.time) { return }
            item.code = converter.tasks.code.source(of: region, in: task, mappedAt: record.time)
          } else if case .task(.fork(let task, _)) = record.body, threads[task.tid] == nil {
            anomalies[.lateProbes, default: 0] += 1
            if !isStopped { try? probe(task, with: thread.allocator, among: threads.count + 1) }
          }
          arrived.append(item)
        }
      }
    }
    pending = arrived.sorted { $0.time < $1.time }[...]
    if now >= nextLook || isStopped {
      for pid in heaps.keys {
        Files.text(at: LiveProcess(pid).livePath + "/status").map { heaps[pid]?.growth.note(status: $0, isNew: false) }
      }
      nextLook = now + .milliseconds(20)
    }
    converter.heap?.deadline = agenda.deadline
    return isStopped ? .never : now - .milliseconds(2)
  }

  func catchUp(to time: Nanoseconds) {
    guard let converter = links?.converter else { return }
    while let item = pending.first, item.time <= time {
      pending.removeFirst()
      item.batch.decode(item.index) { record in
        switch record.body {
        case .sample(let sample):
          if heaps[record.task.pid] == nil { heaps[record.task.pid] = (ProcessHeap(), MemoryGrowth()) }
          if let heap = heaps[record.task.pid]?.heap {
            item.thread.calls.handle(sample, of: record, in: heap, converter: converter)
          }
        case .lost(let count): item.thread.calls.noteLoss(of: count)
        case .task(let event): handle(event, item, converter)
        default: break
        }
      }
    }
  }

  private func handle(_ event: TaskEvent, _ item: Pending, _ converter: Converter) {
    converter.handle(event, at: item.time, source: item.code)
    switch event {
    case .exec(let task, _):
      item.thread.calls.noteLoss(of: 0)
      if let heap = settle(task.pid) { converter.heap?.releaseAll(in: heap, at: item.time) }
      let arguments =
        inspector.takeLaunchedCommand(of: task.pid)
        ?? (inspector.storesArguments ? LiveProcess(task.pid).arguments : [])
      converter.tasks.setArguments(arguments, of: task.pid)
    case .exit(let task):
      anomalies[.lostEvents, default: 0] += threads.removeValue(forKey: task.tid)?.calls.lostCount ?? 0
      spent += item.thread.events
      if spent.count > Machine.limit(of: .openFiles) / 4 { discard(&spent) }
      if !converter.tasks.livePIDs.contains(task.pid) { _ = settle(task.pid) }
    // No record will tell of the end of one that was gone before it could be probed.
    case .fork(let task, _) where threads[task.tid] == nil && !isStopped:
      converter.handle(.exit(task), at: item.time, source: nil)
    default: break
    }
  }

  private func settle(_ pid: Int32) -> ProcessHeap? {
    guard let (heap, growth) = heaps.removeValue(forKey: pid) else { return nil }
    growth.add(to: &counts, tracedPeak: heap.peakBytes)
    return heap
  }

  func stop() -> Nanoseconds {
    // What follows the first to be switched off would not pair.
    let end = Nanoseconds.now
    isStopped = true
    for event in threads.values.flatMap(\.events) { try? event.disable() }
    return end
  }

  func describe(in run: inout Run, origin: Nanoseconds) {
    var all = anomalies
    all[.lostEvents, default: 0] += threads.values.reduce(0) { $0 + $1.calls.lostCount }
    run.anomalies.merge(all.filter { $0.value > 0 }, uniquingKeysWith: +)
    run.settings["probes"] = "true"
  }

  func conclude(_ run: inout Run) -> Bool {
    for pid in heaps.keys { _ = settle(pid) }
    run.eventCounts = counts
    return true
  }

  /// The kernel takes tens of milliseconds to remove each probe.
  private func discard(_ events: inout [PerfEvent]) {
    withExtendedLifetime(BackgroundCloser(events.map(\.file))) { events = [] }
  }

  func close() {
    var events = exchange(&spent, with: []) + threads.values.flatMap(\.events)
    for event in events { try? event.disable() }
    (threads, pending) = ([:], [])
    discard(&events)
  }
}

extension RecordingOptions {
  /// `program` is the allocator of a command that is about to be launched; nil when attaching.
  package func probeSource(program: Allocator?) throws(Failure) -> any EventSource {
    try ProbeSource(options: self, program: program)
  }
}
