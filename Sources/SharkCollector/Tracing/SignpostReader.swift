import SharkModel
import SharkPerf
import SharkSystem

/// Finds the signpost rings of the target's processes, and reads them.
final class SignpostReader {
  private var rings: [Int32: [SignpostRing]] = [:]
  private var threads: [Int32: [UInt64: Int32]] = [:]
  private var nextSweep = Nanoseconds.zero
  private var ended: [Int32] = []
  private var counts = (lost: Int64(0), unread: Int64(0))
  /// A process has one ring for each of its libraries that uses `shark.h`.
  private static let ringsPerProcess = 64

  var anomalies: [Anomaly: Int64] {
    let lost = rings.values.joined().reduce(counts.lost) { min($0 + $1.lostCount, 1 << 60) }
    return [.lostSignposts: lost, .unreadSignpostRings: counts.unread].filter { $0.value > 0 }
  }

  /// Takes on the rings that a process had before the recording.
  func adopt(_ pid: Int32) {
    if Files.text(at: LiveProcess(pid).livePath + "/maps")?.contains(SignpostRing.name) == true {
      open(pid, isNew: false)
    }
  }

  /// Takes on the ring that a process has just announced.
  func open(_ pid: Int32, isNew: Bool = true) {
    let (process, folder) = (LiveProcess(pid), LiveProcess(pid).livePath + "/fd/")
    let ownPID = process.ownID ?? pid
    for name in Files.entries(in: folder)
    where Files.linkTarget(of: folder + name)?.hasPrefix(SignpostRing.name) == true {
      let known = rings[pid] ?? []
      guard known.count < Self.ringsPerProcess else { break }
      let ring = SignpostRing(path: folder + name, ownPID: ownPID, isNew: isNew) { inode in
        known.contains { $0.inode == inode }
      }
      if let ring { rings[pid] = known + [ring] }
    }
    if isNew && rings[pid] == nil { counts.unread += 1 }
  }

  func read() -> [(pid: Int32, entry: SignpostRing.Entry)] {
    if rings.isEmpty && ended.isEmpty { return [] }
    var gone: [Int32] = []
    if .now >= nextSweep {
      // The last entries of those that ended before have had their turn by now.
      for pid in ended where rings[pid] == nil { threads[pid] = nil }
      gone = rings.keys.filter { !LiveProcess($0).isAlive }
      (ended, nextSweep) = (gone, .now + .seconds(1))
    }
    let entries = rings.flatMap { pid, rings in rings.flatMap { $0.read() }.map { (pid, $0) } }
    for pid in gone {
      counts.lost =
        rings.removeValue(forKey: pid)?.reduce(counts.lost) { min($0 + $1.lostCount, 1 << 60) } ?? counts.lost
    }
    return entries
  }

  func noteThread(_ task: TaskID, key: UInt64) {
    if rings[task.pid] != nil || ended.contains(task.pid) { threads[task.pid, default: [:]][key] = task.tid }
  }

  /// Nil, and a loss, where the thread's announcement was missed.
  func task(of entry: SignpostRing.Entry, in pid: Int32) -> TaskID? {
    if let tid = threads[pid]?[entry.threadKey] { return TaskID(pid: pid, tid: tid) }
    counts.lost += 1
    return nil
  }
}
