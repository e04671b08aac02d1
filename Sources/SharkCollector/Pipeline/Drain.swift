import Glibc
import SharkModel
import SharkPerf
import SharkSystem
import Synchronization

/// What one look at all the rings found.
struct Harvest: Sendable {
  /// The records of one ring.
  final class Load: Sendable {
    enum Contents: Equatable {
      case samples, tasks, trace, stacks
      case overflows(OverflowSet.Lane)
    }

    let contents: Contents
    let cpu: Int32
    let records: RecordBatch
    /// Set where the ring may have been full, to a time by which it had room again.
    let fullUntil: Nanoseconds?

    /// Empties the ring; nil where it held nothing.
    fileprivate init?(_ ring: RingBuffer?, _ contents: Contents, cpu: Int, layout: RecordLayout?) {
      guard let ring, let layout, let records = RecordBatch(ring, layout: layout) else { return nil }
      (self.contents, self.cpu, self.records, fullUntil) = (contents, Int32(cpu), records, records.wasFull ? .now : nil)
    }
  }

  var loads: [Load] = []
  /// Every record from before this time is in this harvest or an earlier one.
  var horizon: Nanoseconds
}

/// The thread that empties the rings. It only copies, because a small ring holds just a few milliseconds.
final class Drain {
  private final class Shared: Sendable {
    let waitingBytes = Atomic(0)
    let isStopping = Atomic(false)
  }

  let harvests: Channel<Harvest>
  private let shared = Shared()
  private let doorbell: Doorbell
  private let thread: WorkerThread

  /// Past this backlog, records are left to overflow their rings, where the kernel counts them as lost. A trace gives
  /// up its stacks long before.
  private static let backlogLimit = 256 << 20
  /// A record gets its time stamp a moment before it is visible in its ring.
  private static let slack = Nanoseconds.milliseconds(2)

  /// `shortestPause` spaces the harvests where every record would wake the thread; `longestWait` where none does.
  init(events: EventSet, shortestPause: Nanoseconds, longestWait: Nanoseconds) throws(SystemError) {
    (harvests, doorbell) = (try Channel(), try Doorbell())
    let (rings, limiter) = (events.rings.cpus, events.probes?.limiter)
    let layouts = (
      samples: events.sampleAttributes.layout, trace: events.probes?.traceLayout, stacks: events.probes?.stackLayout,
      overflows: events.overflows.layouts
    )
    thread = try WorkerThread(name: "shark-drain") { [harvests, doorbell, shared] in
      WorkerThread.preferCurrent()
      let files = rings.flatMap { [$0.samples, $0.tasks, $0.trace] + $0.stacks + Array($0.overflows.values) }.compactMap
      { $0?.owner.file }
      var isLast = false
      while !isLast {
        // The time varies, so that the late readings of stacks, which follow each harvest, cannot lock step with a program.
        let wait = Nanoseconds(.random(in: longestWait.count / 25...longestWait.count))
        waitUntilReadable(files + [doorbell.descriptor], timeout: wait)
        isLast = shared.isStopping.load(ordering: .acquiring)
        var harvest = Harvest(horizon: isLast ? .never : .now - Self.slack)
        let backlog = isLast ? 0 : shared.waitingBytes.load(ordering: .relaxed)
        var loads: [Harvest.Load?] = []
        if let limiter {
          let stacks = rings.flatMap { cpu in
            cpu.stacks.enumerated().compactMap { index, ring in
              Harvest.Load(ring, .stacks, cpu: cpu.cpu, layout: layouts.stacks).map {
                (load: $0, isOfWaits: index == 0)
              }
            }
          }
          var identifiers: [UInt64] = []
          for (load, _) in stacks {
            for index in load.records.indices { load.records.decode(index) { identifiers.append($0.eventID) } }
          }
          let used = share(backlog, of: Self.backlogLimit)
          limiter.charge(identifiers, backlog: used)
          loads += stacks.filter { used < ($0.isOfWaits ? 0.75 : 0.4) }.map(\.load)
        }
        for cpu in rings where backlog < Self.backlogLimit {
          loads.append(Harvest.Load(cpu.samples, .samples, cpu: cpu.cpu, layout: layouts.samples))
          loads.append(Harvest.Load(cpu.trace, .trace, cpu: cpu.cpu, layout: layouts.trace))
          for (lane, ring) in cpu.overflows where lane != .twins || backlog < Self.backlogLimit / 4 {
            loads.append(Harvest.Load(ring, .overflows(lane), cpu: cpu.cpu, layout: layouts.overflows[lane]))
          }
        }
        // A ring that stayed full would hand over stale stacks later, so they are dropped.
        for cpu in rings where backlog >= Self.backlogLimit / 4 { cpu.overflows[.twins]?.drain { _ in } }
        if backlog >= Self.backlogLimit { harvest.horizon = .zero }
        for ring in rings.map(\.tasks) + rings.map(\.accounts) {
          loads.append(Harvest.Load(ring, .tasks, cpu: -1, layout: EventAttributes.tracker.layout))
        }
        harvest.loads = loads.compactMap { $0 }
        shared.waitingBytes.add(harvest.loads.reduce(0) { $0 + $1.records.byteCount }, ordering: .relaxed)
        harvests.send(harvest)
        if shortestPause > .zero { usleep(UInt32(shortestPause.count / 1000)) }
      }
      harvests.close()
    }
  }

  deinit { stop() }

  /// What has been harvested since the last call.
  func take() -> [Harvest] {
    let taken = harvests.takeAll() ?? []
    shared.waitingBytes.subtract(taken.flatMap(\.loads).reduce(0) { $0 + $1.records.byteCount }, ordering: .relaxed)
    return taken
  }

  /// Empties the rings a last time.
  func stop() {
    shared.isStopping.store(true, ordering: .releasing)
    doorbell.ring()
    thread.join()
  }
}
