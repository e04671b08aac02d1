import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// Puts the records of all rings in time order, and feeds them to the converter. What has to be fetched from a live
/// process, such as a mapped file, is fetched when its record arrives, not when its turn comes.
final class RecordQueue {
  private enum Item {
    case sample(Harvest.Load, Range<Int>)
    case task(TaskEvent, CodeSource?)
    case arguments([String], pid: Int32)
    case message(ProgramMessage, TaskID)
    case request(Request)
  }

  typealias Perform = (Request, Nanoseconds) throws(Failure) -> Void

  private let converter: Converter
  private let inspector: LiveInspector
  private var pending: [(time: Nanoseconds, item: Item)] = []
  /// Processes whose new arguments the kernel had not set up yet.
  private var awaitingArguments: Set<Int32> = []
  private var duplicates: DuplicateFilter?
  private var needsRescan = false

  /// Samples past this number are not kept.
  var limit = Int.max
  /// Nor are those past this time, however late the recorder is in stopping the timers.
  var deadline = Nanoseconds.never
  var director: Director?
  private var placement = Placement()
  /// Every record up to this time has been handled.
  private(set) var horizon = Nanoseconds.zero
  /// Samples of the target that were not kept.
  private(set) var surplus: Int64 = 0
  private(set) var anomalies: [Anomaly: Int64] = [:]
  /// Watched threads whose fork was reported, so that they also have their parent's events.
  private(set) var inheritors: Set<Int32> = []

  init(converter: Converter, inspector: LiveInspector, expectsDuplicates: Bool) {
    duplicates = expectsDuplicates ? DuplicateFilter(filtersSamples: !inspector.events.samplesOthers) : nil
    self.converter = converter
    self.inspector = inspector
  }

  var hasRequests: Bool { pending.contains { if case .request = $0.item { true } else { false } } }

  /// The request takes effect as of now, once the records from before have been handled.
  func add(_ request: Request) { pending.append((.now, .request(request))) }

  func add(_ harvests: [Harvest], perform: Perform) throws(Failure) {
    guard let horizon = harvests.map(\.horizon).max() else { return }
    inspector.round += 1
    var busyCPUs: Set<Int32> = []
    var taskRecords: [(record: PerfRecord, event: TaskEvent)] = []
    for load in harvests.flatMap(\.loads) {
      for range in zip([0] + load.ends, load.ends).map({ $0..<$1 }) {
        decode(load, range) { record in
          switch record.body {
          case .sample:
            if range.lowerBound == 0 { busyCPUs.insert(record.cpu) }
            if duplicates?.accepts(record, isSample: true) != false {
              pending.append((record.time, .sample(load, range)))
            }
          case .task(let event): taskRecords.append((record, event))
          case .lost(let count):
            anomalies[load.holdsSamples ? .lostSamples : .lostTaskRecords, default: 0] += count
            needsRescan = needsRescan || !load.holdsSamples
          case .throttle: anomalies[.throttles, default: 0] += 1
          case .other: break
          }
        }
      }
    }
    for (record, event) in taskRecords.sorted(by: { $0.record.time < $1.record.time }) { admit(event, of: record) }
    // After the last harvest, the target is no longer disturbed.
    if !busyCPUs.isEmpty || horizon == .never { placement.avoid(horizon == .never ? [] : busyCPUs) }
    fetchArguments()
    self.horizon = max(self.horizon, horizon)
    try release(upTo: horizon, perform: perform)
  }

  private func admit(_ event: TaskEvent, of record: PerfRecord) {
    var source: CodeSource?
    switch event {
    case .count: break
    case .exit(let task): duplicates?.forget(task.tid)
    case _ where duplicates?.accepts(record, isSample: false) == false: return
    case .map(let task, let region):
      if let message = ProgramMessage(mappedPath: region.path) {
        return pending.append((record.time, .message(message, task)))
      }
      source = converter.tasks.code.source(of: region, in: task, mappedAt: record.time)
    case .fork(let task, _): if inspector.events.isWatched(task.tid) { inheritors.insert(task.tid) }
    case .exec(let task, _):
      converter.tasks.code.forget(task.pid)
      if let command = inspector.takeLaunchedCommand(of: task.pid) {
        pending.append((record.time + Nanoseconds(1), .arguments(command, pid: task.pid)))
      } else if inspector.storesArguments {
        awaitingArguments.insert(task.pid)
      }
    case .rename: break
    }
    if case .exit(let task) = event, task.pid == task.tid { converter.tasks.code.forget(task.pid) }
    pending.append((record.time, .task(event, source)))
  }

  private func fetchArguments() {
    awaitingArguments = awaitingArguments.filter { pid in
      let (time, arguments) = (Nanoseconds.now, LiveProcess(pid).arguments)
      if arguments.isEmpty { return LiveProcess(pid).isAlive }
      pending.append((time, .arguments(arguments, pid: pid)))
      return false
    }
  }

  private func release(upTo horizon: Nanoseconds, perform: Perform) throws(Failure) {
    pending.sort { $0.time < $1.time }
    let due = pending.partitionPoint { $0.time > horizon }
    for (time, item) in pending[..<due] {
      switch item {
      case .task(let event, let source): converter.tasks.handle(event, at: time, source: source)
      case .arguments(let arguments, let pid): converter.tasks.setArguments(arguments, of: pid)
      case .request(let request): try perform(request, time)
      case .message(let message, let task):
        if let request = director?.request(from: message, of: task, at: time) { try perform(request, time) }
      case .sample(let load, let range):
        decode(load, range) { record in
          guard case .sample(let sample) = record.body else { return }
          if inspector.events.samplesOthers && !converter.tasks.follows(record.task, isInKernel: sample.isInKernel) {
            return
          }
          if converter.sampleCount < limit && time <= deadline && director?.keepsSample(at: time) != false {
            converter.add(sample, of: record)
          } else {
            surplus += 1
          }
        }
      }
    }
    pending.removeFirst(due)
    if needsRescan && horizon > .zero { rescan() }
  }

  /// After a loss of task records, what Shark knows of each process may be stale, so it looks again.
  private func rescan() {
    needsRescan = false
    for pid in converter.tasks.livePIDs where pid > 0 {
      if let snapshot = inspector.snapshot(of: pid) {
        converter.tasks.adopt(snapshot)
      } else {
        converter.tasks.end(pid, at: .now)
      }
    }
  }

  private func decode(_ load: Harvest.Load, _ range: Range<Int>, _ use: (PerfRecord) -> Void) {
    load.bytes.withUnsafeBytes { bytes in
      do { use(try load.layout.decode(UnsafeRawBufferPointer(rebasing: bytes[range]))) } catch {
        anomalies[.malformedRecords, default: 0] += 1
      }
    }
  }
}
