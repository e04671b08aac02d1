import SharkConvert
import SharkModel
import SharkPerf

/// Turns the records of some kinds of ring into events.
package protocol RecordReader: AnyObject {
  /// Whether it expects to need the stacks of such a ring's samples, which are then unwound ahead of their turn.
  func wantsStacks(of kind: RingKind) -> Bool
  /// `unwound` is the sample's stack, if that was unwound ahead.
  func handle(_ record: PerfRecord, from load: RingLoad, unwound: UnwoundStack?)
  /// How many of the records that the kernel has just reported as dropped it would have kept.
  func loss(of count: Int64, onCPU cpu: Int32) -> Int64
}

extension RecordReader {
  package func loss(of count: Int64, onCPU cpu: Int32) -> Int64 { count }
}

/// Puts the records of all rings in time order, and hands each to its reader.
package final class RecordQueue {
  /// A load, with the reader of its kind.
  private final class Feed {
    let load: RingLoad
    let reader: (any RecordReader)?
    let wantsStacks: Bool

    init(_ load: RingLoad, reader: (any RecordReader)?) {
      self.load = load
      self.reader = reader
      wantsStacks = reader?.wantsStacks(of: load.kind) == true
    }
  }

  /// The rare cases are boxed, which keeps the millions of records of a trace small.
  private enum Item {
    case record(Feed, index: Int32, isUnwoundAhead: Bool)
    indirect case task(TaskEvent, CodeMapping?)
    indirect case action(() -> Void)
    case done
  }

  private typealias Turn = (time: Nanoseconds, item: Item)

  var gaps = GapLog()
  /// What is not a gap: throttling, and records that do not decode.
  private(set) var ledger = Ledger()
  /// By kind, all that the kernel has reported as dropped, whether a reader would have kept it or not.
  private(set) var announced = Ledger()
  /// Called after the task tracker has had an event.
  var didHandleTask: (TaskEvent, Nanoseconds) -> Void = { _, _ in }

  private let readers: [RingKind: any RecordReader]
  private let tasks: TaskTracker
  private let pool: UnwindPool
  private var forecast: SpaceForecast
  /// In no order, and perhaps with earlier ones still to come.
  private var waiting: [Turn] = []
  private var waitingStackCount = 0
  /// In their final order. Those before `next` have been handled.
  private var ready: [Turn] = []
  private var next = 0

  /// With fewer stacks to unwind, waking another thread would cost more than it saves.
  private static let smallestParallelRound = 96

  package init(readers: [RingKind: any RecordReader], tasks: TaskTracker, pool: UnwindPool) {
    self.readers = readers
    self.tasks = tasks
    self.pool = pool
    forecast = SpaceForecast(tasks: tasks)
  }

  /// Takes all but the task records, which need work as they arrive, and come through `add(_:mapping:at:)`.
  package func add(_ load: RingLoad) {
    let feed = Feed(load, reader: readers[load.kind])
    let skipsTasks = load.kind.holdsTaskRecords
    // A stack has its turn before its event, also where the two have the same time.
    let lead = Nanoseconds(load.kind == .otherStacks || load.kind == .overflows(.stacks) ? 1 : 0)
    for (index, entry) in load.records.entries.enumerated() where entry.kind != .task || !skipsTasks {
      waiting.append((entry.time - lead, .record(feed, index: Int32(index), isUnwoundAhead: false)))
    }
    if feed.wantsStacks { waitingStackCount += load.records.entries.count }
    if gaps.hasOpenGap(in: load.kind, cpu: load.cpu) {
      add(at: load.latest) { [unowned self] in gaps.noteRecord(in: load.kind, cpu: load.cpu, at: load.latest) }
    }
    if let end = load.fullUntil, load.latest < end {
      gaps.noteFull(load.kind, cpu: load.cpu, during: load.latest..<end)
    }
  }

  /// `mapping` is what stands behind a `map`.
  func add(_ event: TaskEvent, mapping: CodeMapping?, at time: Nanoseconds) {
    waiting.append((time, .task(event, mapping)))
  }

  func add(at time: Nanoseconds, _ action: @escaping () -> Void) { waiting.append((time, .action(action))) }

  /// Nothing from before `horizon` is still to come. Settles the order up to there, and starts to unwind.
  package func release(upTo horizon: Nanoseconds) {
    if next == ready.count { forecast.reset() }
    ready.removeFirst(exchange(&next, with: 0))
    waiting.sort { $0.time < $1.time }
    let count = waiting.partitionPoint { $0.time > horizon }
    let first = ready.count
    ready += waiting[..<count]
    waiting.removeFirst(count)
    let isParallel = pool.workerCount > 0 && exchange(&waitingStackCount, with: 0) >= Self.smallestParallelRound
    if isParallel { unwindAhead(from: first) }
  }

  package var nextTime: Nanoseconds { next < ready.count ? ready[next].time : .never }
  /// Whether all that was released has been handled.
  var isIdle: Bool { next == ready.count }

  package func deliver(upTo end: Nanoseconds) {
    while next < ready.count && ready[next].time <= end {
      let time = ready[next].time
      // Letting go of each item frees a load's memory as soon as its last record has had its turn.
      let item = exchange(&ready[next].item, with: .done)
      next += 1
      tasks.code.jit.pass(to: time)
      switch item {
      case .record(let feed, let index, let isUnwoundAhead):
        handle(feed.load.records[Int(index)], of: feed, unwound: isUnwoundAhead ? pool.takeNext() : nil)
      case .task(let event, let mapping):
        tasks.handle(event, at: time, mapping: mapping)
        didHandleTask(event, time)
      case .action(let action): action()
      case .done: break
      }
    }
  }

  private func unwindAhead(from first: Int) {
    for place in first..<ready.count {
      switch ready[place].item {
      case .task(let event, let mapping): forecast.note(event, mapping: mapping)
      case .record(let feed, let index, _) where feed.wantsStacks:
        let entry = feed.load.records.entries[Int(index)]
        guard entry.kind == .sample, let space = forecast.space(of: entry.pid) else { continue }
        pool.add(sampleAt: Int(index), of: feed.load, in: space)
        ready[place].item = .record(feed, index: index, isUnwoundAhead: true)
      default: break
      }
    }
    pool.submit()
  }

  private func handle(_ record: PerfRecord?, of feed: Feed, unwound: UnwoundStack?) {
    guard let record else { return ledger.add(1, of: .malformedRecords) }
    let load = feed.load
    switch record.body {
    case .lost(let count):
      if let kind = load.kind.loss { announced.add(count, of: kind) }
      gaps.noteLoss(of: feed.reader?.loss(of: count, onCPU: load.cpu) ?? count, in: load.kind, cpu: load.cpu)
    case .throttle: ledger.add(1, of: .throttles)
    case .deferredChain, .other: break
    default: feed.reader?.handle(record, from: load, unwound: unwound)
    }
  }
}
