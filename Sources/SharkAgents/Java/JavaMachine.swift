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
  var isOn = true { didSet { calls.isOn = isOn } }
  private(set) var hasStarted = false
  private(set) var warnings: Set<String> = []
  private var counts: [Anomaly: Int64] = [:]

  private let measure: JavaMeasure
  private let interval: Int64
  private let converter: Converter
  private let stacks: JavaStacks
  private let calls: CallTimes
  private var callCost: UInt64?
  private let heap = ProcessHeap()
  private var reachable: Set<UInt64> = []
  private var hasCensus = false
  /// The last object that was sampled, and the last that has been through a collection.
  private var serials = (latest: UInt64(0), collected: UInt64(0))
  /// In a container, the IDs by which Shark knows its threads.
  private var outerIDs: [Int32: Int32]?

  init(pid: Int32, ring: JavaRing, measure: JavaMeasure, interval: Int64, converter: Converter) {
    (self.pid, self.ring, self.measure, self.interval, self.converter) = (pid, ring, measure, interval, converter)
    stacks = JavaStacks(converter: converter)
    calls = CallTimes(converter: converter, methods: stacks.methods)
    outerIDs = ring[\.pid] == pid ? nil : [:]
  }

  var anomalies: [Anomaly: Int64] {
    let lost = Int64(min(ring[\.lost], 1 << 48)) + (end != nil && ring.hasBacklog ? 1 : 0)
    return counts.merging(
      [measure == .time ? .lostSamples : .lostEvents: lost, .malformedRecords: ring.isBroken ? 1 : 0],
      uniquingKeysWith: +
    ).filter { $0.value > 0 }
  }

  /// What tracing is estimated to have added to its threads' time.
  var callOverhead: (calls: Int64, time: Nanoseconds) {
    (calls.count, Nanoseconds(calls.count * Int64(min(callCost ?? 0, 1 << 16)) + Int64(min(ring[\.waited], 1 << 50))))
  }

  /// `prepare` brings the kernel's events up to a record's time.
  func read(upTo time: Nanoseconds, prepare: (Nanoseconds) -> Void) {
    ring.read(upTo: time) { record in
      var record = record
      if [SHARK_JAVA_SAMPLE, SHARK_JAVA_THREAD, SHARK_JAVA_THREAD_END].contains(record.kind) { prepare(record.time) }
      do throws(MalformedData) { try handle(&record) } catch { counts[.malformedRecords, default: 0] += 1 }
    }
    if measure == .calls { calls.catchUp(to: min(time, end ?? .now), isLast: false) }
  }

  private func handle(_ record: inout JavaRing.Record) throws(MalformedData) {
    switch (record.kind, measure) {
    case (SHARK_JAVA_ENTER...SHARK_JAVA_CATCH, .calls):
      try calls.handle(record.kind, try record.body.read(), tid: record.tid, at: record.time) { task($0) ?? mainTask }
    case (SHARK_JAVA_SAMPLE, .time): try addSample(&record)
    case (SHARK_JAVA_ALLOCATE, .allocations): try addObject(&record)
    case (SHARK_JAVA_RELEASE, _): converter.heap?.collect(try record.body.read(), in: heap, at: record.time)
    case (SHARK_JAVA_REACHABLE, _):
      if case let serial = try record.body.read(UInt64.self), serial <= serials.latest { reachable.insert(serial) }
    case (SHARK_JAVA_COLLECTION, _): serials.collected = serials.latest
    case (SHARK_JAVA_CENSUS, _):
      converter.heap?.collectAll(in: heap, at: record.time, except: reachable.contains)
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
      converter.describe(task, name: nil, coverage: .none, isNew: false, at: record.time)
      if measure != .time && task != mainTask { converter.handle(.exit(task), at: record.time, source: nil) }
      return
    }
    let (coverage, name) = (try record.body.read(UInt64.self), record.body.javaText())
    // The main thread comes back under this name, to wait for the others.
    converter.describe(
      task, name: name.isEmpty || name == "DestroyJavaVM" ? nil : name,
      coverage: coverage == SHARK_JAVA_ALL_TIME ? .allTime : coverage == SHARK_JAVA_USER_TIME ? .userTime : .none,
      isNew: measure != .time && name != "shark-agent" && name != "DestroyJavaVM", at: record.time)
  }

  private func addSample(_ record: inout JavaRing.Record) throws(MalformedData) {
    let periods = Int64(min(try record.body.read(UInt64.self), 1 << 16))
    guard isOn, converter.wantsEvents, let task = task(record.tid) else { return }
    let (stack, isWalked) = try stacks.sample(&record.body, of: task, at: record.time)
    if !isWalked { counts[.unwalkedStacks, default: 0] += 1 }
    converter.add(
      stack, count: 1, weight: min(periods * interval, 1 << 40), of: converter.threadID(of: task, at: record.time),
      cpu: record.cpu, at: record.time)
  }

  private func addObject(_ record: inout JavaRing.Record) throws(MalformedData) {
    let (serial, size) = (try record.body.read(UInt64.self), try record.body.read(UInt64.self))
    guard (1..<1 << 60).contains(serial), (1..<1 << 36).contains(size) else { throw MalformedData("no such object") }
    serials.latest = max(serials.latest, serial)
    guard isOn, converter.wantsEvents else { return }
    let stack = try stacks.stack(&record.body)
    converter.add(
      object: serial, of: JavaSignature.typeName(record.body.javaText()), size: Int64(size), stack: stack,
      by: converter.thread(task(record.tid) ?? mainTask, of: heap, at: record.time), at: record.time)
  }

  /// Nothing more will come from it.
  func finish(at time: Nanoseconds) {
    if measure == .calls { calls.catchUp(to: time, isLast: true) }
    guard measure == .allocations, hasStarted, !hasCensus else { return }
    converter.heap?.collectAll(in: heap, at: time) { $0 <= serials.collected }
    warnings.insert(
      "The heap was not walked at the end, so live-bytes are those that came through a collection, old garbage included. "
        + "For exact ones, run 'jcmd PID GC.run' just before the end.")
  }
}
