import Glibc
import SharkModel
import SharkPerf
import SharkSystem
import Synchronization

/// What one look at all the rings found.
struct Harvest: Sendable {
  var loads: [RingLoad] = []
  /// Every record from before this time is in this harvest or an earlier one.
  var horizon = Nanoseconds.zero
}

/// The thread that empties the rings. It copies and indexes the records, and switches a trace's stacks by their
/// allowance. It does nothing that can take long, because a small ring holds just a few milliseconds.
final class Drain {
  struct Pace {
    /// Where no ring wakes the thread, a harvest comes after at most this long.
    var longestWait: Nanoseconds
    /// Spaces the harvests where every record would wake the thread.
    var shortestPause = Nanoseconds.zero
    /// Set where task records share the samples' ring, and so wake no one: how often to look for them.
    var lookInterval: Nanoseconds?
  }

  let harvests: Channel<Harvest>
  private let worker: Worker
  private let thread: WorkerThread

  init(rings: [RingSet.Ring], limiter: StackLimiter?, pace: Pace) throws(SystemError) {
    harvests = try Channel()
    worker = try Worker(rings: rings, limiter: limiter, pace: pace, harvests: harvests)
    thread = try WorkerThread(name: "shark-drain") { [worker] in worker.run() }
  }

  deinit { stop() }

  /// What has been harvested since the last call.
  func take() -> [Harvest] { harvests.takeAll() ?? [] }

  /// Says that the harvests up to this horizon have been handled.
  func noteHandled(upTo horizon: Nanoseconds) { worker.handled.store(horizon.count, ordering: .relaxed) }

  /// Has it empty the rings now. Any thread may call the result.
  var wake: @Sendable () -> Void { { [worker] in worker.doorbell.ring() } }

  /// Where each sample sends a signal, it would also wake this thread. So it stops waiting on those CPUs' rings of
  /// samples, and whoever gets the signal calls `wake` as they fill.
  func leaveSamples(ofCPUs cpus: Set<Int32>) {
    worker.leftCPUs.withLock { $0 = cpus }
    wake()
  }

  /// Empties the rings a last time.
  func stop() {
    worker.isStopping.store(true, ordering: .releasing)
    worker.doorbell.ring()
    thread.join()
  }
}

private final class Worker: Sendable {
  let isStopping = Atomic(false)
  let handled = Atomic(Int64(0))
  let leftCPUs = Mutex(Set<Int32>())
  let doorbell: Doorbell
  private let rings: [RingSet.Ring]
  private let limiter: StackLimiter?
  private let pace: Drain.Pace
  private let harvests: Channel<Harvest>
  private let arena = RecordArena()

  /// Past this backlog, records are left to overflow their rings, where the kernel counts them as lost.
  private static let backlogLimit = 256 << 20
  /// A record gets its time stamp a moment before it is visible in its ring.
  private static let slack = Nanoseconds.milliseconds(2)
  private static let overloadedWait = Nanoseconds.milliseconds(1)

  init(rings: [RingSet.Ring], limiter: StackLimiter?, pace: Drain.Pace, harvests: Channel<Harvest>) throws(SystemError)
  {
    self.rings = rings
    self.limiter = limiter
    self.pace = pace
    self.harvests = harvests
    doorbell = try Doorbell()
  }

  func run() {
    WorkerThread.preferCurrent()
    var harvest = Harvest()
    var due = nextDue()
    var backlog = 0.0
    while harvest.horizon != .never {
      let wait = backlog >= 1 ? Self.overloadedWait : min(due - .now, pace.lookInterval ?? .never)
      let woken = waitUntilReadable(files, timeout: wait)
      let wasWoken = !woken.isEmpty
      if woken.contains(doorbell.descriptor.number) { doorbell.silence() }
      let isLast = isStopping.load(ordering: .acquiring)
      backlog = isLast ? 0 : share(arena.bytesInUse, of: Self.backlogLimit)
      // What the recorder still holds after handling all that it may is no reason to wait for it.
      if handled.load(ordering: .relaxed) >= harvest.horizon.count { backlog = 0 }
      if backlog < 1 { harvest.horizon = isLast ? .never : .now - Self.slack }
      let loads = collect(backlog: backlog)
      harvest.loads += loads
      let hasTaskRecords = loads.contains { $0.records.entries.contains { $0.kind == .task } }
      guard wasWoken || pace.lookInterval == nil || hasTaskRecords || .now >= due else { continue }
      harvests.send(harvest)
      harvest.loads = []
      due = nextDue()
      if !wasWoken && backlog == 0 { arena.trim() }
      if pace.shortestPause > .zero { usleep(UInt32(pace.shortestPause.count / 1000)) }
    }
    harvests.close()
  }

  private var files: [FileDescriptor] {
    let left = leftCPUs.withLock { $0 }
    let watched = rings.filter { $0.kind != .accounts && ($0.kind != .samples || !left.contains($0.cpu)) }
    return watched.map(\.buffer.owner.file) + [doorbell.descriptor]
  }

  /// The time varies, so that the late readings of stacks, which follow each harvest, cannot lock step with a program.
  private func nextDue() -> Nanoseconds {
    .now + Nanoseconds(.random(in: pace.longestWait.count / 25...pace.longestWait.count))
  }

  /// `backlog` is the share of the limit that is in use. Stacks that only go with other records are given up first.
  private func collect(backlog: Double) -> [RingLoad] {
    var loads: [RingLoad] = []
    var stackEvents: [UInt64] = []
    for ring in rings {
      let isWanted: Bool
      switch ring.kind {
      case .tasks, .accounts: isWanted = true
      case .waitStacks: isWanted = backlog < 0.75
      case .otherStacks: isWanted = backlog < 0.4
      case .overflows(.stacks): isWanted = backlog < 0.25
      case .samples, .trace, .wakeUps, .probes, .overflows:
        guard backlog < 1 else { continue }
        isWanted = true
      }
      // A ring of stacks that stayed full would hand over stale ones later, so they are dropped.
      guard isWanted else {
        ring.buffer.drain { _ in }
        continue
      }
      guard let records = RecordBatch(ring.buffer, layout: ring.layout, arena: arena) else { continue }
      loads.append(RingLoad(records, of: ring.kind, cpu: ring.cpu, emptiedAt: .now))
      guard ring.kind == .waitStacks || ring.kind == .otherStacks else { continue }
      stackEvents += records.entries.indices.compactMap { records[$0]?.eventID }
    }
    limiter?.charge(stackEvents, backlog: backlog)
    return loads
  }
}
