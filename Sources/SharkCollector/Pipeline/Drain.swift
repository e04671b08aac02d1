import Glibc
import SharkModel
import SharkPerf
import SharkSystem
import Synchronization

/// What one look at all the rings found.
struct Harvest: Sendable {
  /// The records of one ring, end to end.
  struct Load: Sendable {
    let layout: RecordLayout
    let holdsSamples: Bool
    var bytes: [UInt8] = []
    var ends: [Int] = []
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

  /// Past this backlog, samples are left to overflow their rings, where the kernel counts them as lost.
  private static let backlogLimit = 256 << 20
  /// A record gets its time stamp a moment before it is visible in its ring.
  private static let slack = Nanoseconds.milliseconds(2)

  init(rings: [RingSet.PerCPU], sampleLayout: RecordLayout) throws(SystemError) {
    (harvests, doorbell) = (try Channel(), try Doorbell())
    thread = try WorkerThread(name: "shark-drain") { [harvests, doorbell, shared] in
      WorkerThread.preferCurrent()
      let files = rings.flatMap { [$0.samples.owner.file, $0.tasks.owner.file] } + [doorbell.descriptor]
      var isLast = false
      while !isLast {
        // The time varies, so that the late readings of stacks, which follow each harvest, cannot lock step with a program.
        waitUntilReadable(files, timeout: .milliseconds(.random(in: 2...50)))
        isLast = shared.isStopping.load(ordering: .acquiring)
        var harvest = Harvest(horizon: isLast ? .never : .now - Self.slack)
        if isLast || shared.waitingBytes.load(ordering: .relaxed) < Self.backlogLimit {
          harvest.loads += rings.compactMap { Self.empty($0.samples, layout: sampleLayout, holdsSamples: true) }
        } else {
          harvest.horizon = .zero
        }
        let others = rings.map(\.tasks) + rings.map(\.accounts)
        harvest.loads += others.compactMap {
          Self.empty($0, layout: EventAttributes.tracker.layout, holdsSamples: false)
        }
        shared.waitingBytes.add(harvest.loads.reduce(0) { $0 + $1.bytes.count }, ordering: .relaxed)
        harvests.send(harvest)
      }
      harvests.close()
    }
  }

  deinit { stop() }

  /// What has been harvested since the last call.
  func take() -> [Harvest] {
    let taken = harvests.takeAll() ?? []
    shared.waitingBytes.subtract(taken.flatMap(\.loads).reduce(0) { $0 + $1.bytes.count }, ordering: .relaxed)
    return taken
  }

  /// Empties the rings a last time.
  func stop() {
    shared.isStopping.store(true, ordering: .releasing)
    doorbell.ring()
    thread.join()
  }

  private static func empty(_ ring: RingBuffer, layout: RecordLayout, holdsSamples: Bool) -> Harvest.Load? {
    var load = Harvest.Load(layout: layout, holdsSamples: holdsSamples)
    load.bytes.reserveCapacity(ring.waitingBytes)
    ring.drain { record in
      layout.appendCompacted(record, to: &load.bytes)
      load.ends.append(load.bytes.count)
    }
    return load.ends.isEmpty ? nil : load
  }
}
