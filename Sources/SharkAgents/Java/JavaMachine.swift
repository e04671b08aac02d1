import CJavaProtocol
import SharkConvert
import SharkModel
import SharkSystem

/// One JVM: turns its agent's records into events.
final class JavaMachine {
  let pid: Int32
  let ring: JavaRing
  /// When its process was found to be gone.
  var end: Nanoseconds?
  private(set) var hasStarted = false
  private(set) var warnings: Set<String> = []
  private var ownLedger = Ledger()

  private let writer: JavaWriter
  private let tasks: TaskTracker
  private let stacks: JavaStacks
  /// Only a call trace has this.
  private let calls: CallTimes?
  private var callCost: UInt64?
  private let heap = ProcessHeap()
  private var reachable: Set<UInt64> = []
  private var hasCensus = false
  /// The last object that was sampled, and the last that has been through a collection.
  private var serials = (latest: UInt64(0), collected: UInt64(0))
  /// In a container, the IDs by which Shark knows its threads.
  private var outerIDs: [Int32: Int32]?

  init(pid: Int32, ring: JavaRing, writer: JavaWriter, pipeline: Pipeline) {
    self.pid = pid
    self.ring = ring
    self.writer = writer
    tasks = pipeline.tasks
    stacks = JavaStacks(builder: pipeline.stacks)
    if case .calls(let rows) = writer {
      calls = CallTimes(writer: rows, methods: stacks.methods, pipeline: pipeline)
    } else {
      calls = nil
    }
    outerIDs = ring[\.pid] == pid ? nil : [:]
  }

  var lossKind: Anomaly { writer.isOfTime ? .lostSamples : .lostEvents }

  var ledger: Ledger {
    var ledger = ownLedger
    ledger.add(Int64(min(ring[\.lost], 1 << 48)), of: lossKind)
    if ring.isBroken { ledger.add(1, of: .malformedRecords) }
    return ledger
  }

  /// What tracing is estimated to have added to its threads' time.
  var callOverhead: (calls: Int64, time: Nanoseconds) {
    let count = calls?.count ?? 0
    return (count, Nanoseconds(count * Int64(min(callCost ?? 0, 1 << 16)) + Int64(min(ring[\.waited], 1 << 50))))
  }

  func read(upTo time: Nanoseconds) {
    ring.read(upTo: time) { record in
      var record = record
      do throws(MalformedData) { try handle(&record) } catch { ownLedger.add(1, of: .malformedRecords) }
    }
    calls?.catchUp(to: min(time, end ?? .now), isLast: false)
  }

  private func handle(_ record: inout JavaRing.Record) throws(MalformedData) {
    switch (record.kind, writer) {
    case (SHARK_JAVA_ENTER...SHARK_JAVA_CATCH, .calls):
      try calls?.handle(record.kind, try record.body.read(), tid: record.tid, at: record.time) { task($0) ?? mainTask }
    case (SHARK_JAVA_SAMPLE, .time(let samples, let period, let tally)):
      try addSample(&record, to: samples, period: period, tally: tally)
    case (SHARK_JAVA_ALLOCATE, .objects(let objects)): try addObject(&record, to: objects)
    case (SHARK_JAVA_RELEASE, _): writer.objects?.collect(try record.body.read(), in: heap, at: record.time)
    case (SHARK_JAVA_REACHABLE, _):
      if case let serial = try record.body.read(UInt64.self), serial <= serials.latest { reachable.insert(serial) }
    case (SHARK_JAVA_COLLECTION, _): serials.collected = serials.latest
    case (SHARK_JAVA_CENSUS, _):
      writer.objects?.collectAll(in: heap, at: record.time, except: reachable.contains)
      hasCensus = true
    case (SHARK_JAVA_CLASS, _): try stacks.methods.add(record.body)
    case (SHARK_JAVA_CODE, _): try stacks.addCode(&record.body)
    case (SHARK_JAVA_THREAD, _), (SHARK_JAVA_THREAD_END, _): try describeThread(&record)
    case (SHARK_JAVA_START, _):
      stacks.methods.sources = JavaSources(
        folder: record.body.javaText(), classPath: record.body.javaText(), command: record.body.javaText())
      hasStarted = true
    case (SHARK_JAVA_CALL_COST, _): callCost = try record.body.read()
    case (SHARK_JAVA_WARNING, _): if warnings.count < 100 { warnings.insert(record.body.javaText()) }
    default: throw MalformedData("no such record")
    }
  }

  private var mainTask: TaskID { TaskID(pid: pid, tid: pid) }

  /// Nil for a thread in a container that ended before Shark could look it up.
  private func task(_ tid: Int32) -> TaskID? {
    guard let known = outerIDs else { return TaskID(pid: pid, tid: tid) }
    if known[tid] == nil {
      let outer = Set(known.values)
      outerIDs?[tid] = 0
      for thread in LiveProcess(pid).threads where !outer.contains(thread) {
        if let inner = LiveProcess(thread).ownID { outerIDs?[inner] = thread }
      }
    }
    return outerIDs?[tid].flatMap { $0 == 0 ? nil : TaskID(pid: pid, tid: $0) }
  }

  private func describeThread(_ record: inout JavaRing.Record) throws(MalformedData) {
    let tid = Int32(try record.body.read(UInt64.self) & 0x3F_FFFF)
    defer { if record.kind == SHARK_JAVA_THREAD_END { outerIDs?[tid] = nil } }
    guard let task = task(tid) else { return }
    guard record.kind == SHARK_JAVA_THREAD else {
      tasks.describe(task, name: nil, coverage: .none, isNew: false, at: record.time)
      if !writer.isOfTime && task != mainTask { tasks.handle(.exit(task), at: record.time) }
      return
    }
    let coverage = try record.body.read(UInt64.self)
    let name = record.body.javaText()
    // The main thread comes back under this name, to wait for the others.
    tasks.describe(
      task, name: name.isEmpty || name == "DestroyJavaVM" ? nil : name,
      coverage: coverage == SHARK_JAVA_ALL_TIME ? .allTime : coverage == SHARK_JAVA_USER_TIME ? .userTime : .none,
      isNew: !writer.isOfTime && name != "shark-agent" && name != "DestroyJavaVM", at: record.time)
  }

  private func addSample(
    _ record: inout JavaRing.Record, to samples: SampleWriter, period: Nanoseconds, tally: AgentSampleTally
  ) throws(MalformedData) {
    let periods = Int64(min(try record.body.read(UInt64.self), 1 << 16))
    let weight = min(periods * period.count, 1 << 40)
    guard let task = task(record.tid) else { return ownLedger.add(1, of: .lostSamples) }
    let entry = tasks.entry(for: task, at: record.time)
    tally.noteAgentSample(of: entry.threadID, weight: Nanoseconds(weight), onCPU: record.cpu)
    guard samples.isOpen else { return }
    let (stack, isWalked) = try stacks.sample(&record.body, in: entry)
    if !isWalked { ownLedger.add(1, of: .unwalkedStacks) }
    samples.add(stack, weight: weight, of: entry.threadID, cpu: record.cpu, at: record.time)
  }

  private func addObject(_ record: inout JavaRing.Record, to objects: HeapWriter) throws(MalformedData) {
    let serial = try record.body.read(UInt64.self)
    let size = try record.body.read(UInt64.self)
    guard (1..<1 << 60).contains(serial), (1..<1 << 36).contains(size) else { throw MalformedData("no such object") }
    serials.latest = max(serials.latest, serial)
    guard objects.isOpen else { return }
    let stack = try stacks.stack(&record.body)
    let thread = HeapThread(tasks.entry(for: task(record.tid) ?? mainTask, at: record.time), heap: heap)
    objects.allocate(
      serial, size: Int64(size), className: JavaSignature.typeName(record.body.javaText()), stack: stack, by: thread,
      at: record.time)
  }

  /// Nothing more will come from it.
  func finish(at time: Nanoseconds) {
    calls?.catchUp(to: time, isLast: true)
    guard let objects = writer.objects, hasStarted, !hasCensus else { return }
    objects.collectAll(in: heap, at: time) { $0 <= serials.collected }
    warnings.insert(
      "The heap was not walked at the end, so live-bytes are those that came through a collection, old garbage included. "
        + "For exact ones, run 'jcmd PID GC.run' just before the end.")
  }
}
