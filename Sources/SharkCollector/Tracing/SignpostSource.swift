import SharkConvert
import SharkModel
import SharkSystem

/// The signposts of `shark.h`, from the rings that the target's processes make for them.
final class SignpostSource: EventSource {
  /// Called as an interval ends.
  var didEndInterval: (_ name: String, TaskID, Range<Nanoseconds>) throws(Failure) -> Void = { _, _, _ in }
  let nextDeadline = Nanoseconds.never
  let writer: SignpostWriter
  private var rings: [Int32: [SignpostRing]] = [:]
  /// By process, and then by the key that a thread signs its signposts with.
  private var threads: [Int32: [UInt64: Int32]] = [:]
  private var pending: ArraySlice<(pid: Int32, entry: SignpostRing.Entry)> = []
  private var nextSweep = Nanoseconds.zero
  private var ended: [Int32] = []
  /// Without what the rings that are still open have lost.
  private var ledger = Ledger()

  /// A process has one ring for each of its libraries that uses `shark.h`.
  private static let ringsPerProcess = 64

  /// It takes on the rings that the known processes had before the recording.
  init(areEvents: Bool, in pipeline: Pipeline) {
    writer = SignpostWriter(areEvents: areEvents, in: pipeline)
    for pid in pipeline.tasks.livePIDs where pid > 0 {
      guard Files.text(at: LiveProcess(pid).livePath + "/maps")?.contains(SignpostRing.name) == true else { continue }
      open(pid, isNew: false)
    }
  }

  /// Takes on the ring that a process has just announced.
  func open(_ pid: Int32, isNew: Bool = true) {
    let process = LiveProcess(pid)
    let folder = process.livePath + "/fd/"
    let ownPID = process.ownID ?? pid
    for name in Files.entries(in: folder)
    where Files.linkTarget(of: folder + name)?.hasPrefix(SignpostRing.name) == true {
      let known = rings[pid] ?? []
      guard known.count < Self.ringsPerProcess else { return ledger.add(1, of: .unreadSignpostRings) }
      let ring = SignpostRing(path: folder + name, ownPID: ownPID, isNew: isNew) { inode in
        known.contains { $0.inode == inode }
      }
      if let ring { rings[pid] = known + [ring] }
    }
    // An older mapping may be a parent's ring, which a child inherits and never uses.
    if rings[pid] == nil && (isNew || Files.entries(in: folder).isEmpty) { ledger.add(1, of: .unreadSignpostRings) }
  }

  func noteThread(_ task: TaskID, key: UInt64) {
    if rings[task.pid] != nil || ended.contains(task.pid) { threads[task.pid, default: [:]][key] = task.tid }
  }

  /// It is asked after the other sources, so it has all up to their horizons.
  func receive() -> Nanoseconds {
    if rings.isEmpty && ended.isEmpty { return .never }
    var gone: [Int32] = []
    if .now >= nextSweep {
      // The last entries of those that ended before have had their turn by now.
      for pid in ended where rings[pid] == nil { threads[pid] = nil }
      gone = rings.keys.filter { !LiveProcess($0).isAlive }
      ended = gone
      nextSweep = .now + .seconds(1)
    }
    let arrived = rings.flatMap { pid, rings in rings.flatMap { $0.read() }.map { (pid: pid, entry: $0) } }
    pending = (pending + arrived).sorted { $0.entry.time < $1.entry.time }[...]
    for pid in gone { closeRings(of: pid) }
    return .never
  }

  var nextTime: Nanoseconds { pending.first?.entry.time ?? .never }

  func deliver(upTo time: Nanoseconds) throws(Failure) {
    while let (pid, entry) = pending.first, entry.time <= time {
      pending.removeFirst()
      if entry.followsLoss { writer.abandonIntervals(of: pid) }
      // The thread's announcement was missed.
      guard let tid = threads[pid]?[entry.threadKey] else {
        ledger.add(1, of: .lostSignposts)
        continue
      }
      let task = TaskID(pid: pid, tid: tid)
      guard let start = writer.add(entry.signpost, of: task, at: entry.time) else { continue }
      try didEndInterval(entry.signpost.name, task, min(start, entry.time)..<entry.time)
    }
  }

  func stop() -> Nanoseconds { .never }

  func describe(in run: inout Run) {
    run.ledger.merge(ledger)
    run.ledger.add(writer.droppedCount, of: .lostSignposts)
    for ring in rings.values.joined() { run.ledger.add(ring.lostCount, of: .lostSignposts) }
  }

  func closeBooks(in run: inout Run) -> Bool {
    for pid in rings.keys where !LiveProcess(pid).isAlive { closeRings(of: pid) }
    return true
  }

  func close() { rings = [:] }

  /// Of a process that has ended. Its writers' own count shows what stands unread behind a slot that was never filled.
  private func closeRings(of pid: Int32) {
    for ring in rings.removeValue(forKey: pid) ?? [] {
      ledger.add(ring.lostCount, of: .lostSignposts)
      ledger.add(ring.unreadCount, of: .lostSignposts)
    }
  }
}
