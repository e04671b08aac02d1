import SharkModel
import SharkSystem

/// Notes when CPU quotas hold the target back. No event says so, but a cgroup's `nr_throttled` rises as each
/// throttling ends, so that is read often.
final class QuotaWatch {
  private struct Group {
    var count: Int64?
    var lastRead = Nanoseconds.now
    /// Stretches in which a throttling ended.
    var rises: [Range<Nanoseconds>] = []
  }

  private var processes: [Int32: (folders: [String], expiry: Nanoseconds)] = [:]
  private var groups: [String: Group] = [:]
  private var nextSearch = Nanoseconds.zero
  private static let interval = Nanoseconds.milliseconds(2)

  var nextDeadline: Nanoseconds { groups.isEmpty ? .never : .now + Self.interval }

  /// A program is often moved into its cgroup just before it is executed.
  func noteExec(of pid: Int32) { (processes[pid], nextSearch) = (nil, min(nextSearch, .now + Self.interval)) }

  func poll(livePIDs: () -> [Int32]) {
    if .now >= nextSearch { search(livePIDs()) }
    for (folder, group) in groups where .now - group.lastRead >= Self.interval || group.count == nil {
      let start = Nanoseconds.now
      let line = Files.text(at: folder + "/cpu.stat")?.split(separator: "\n").first { $0.hasPrefix("nr_throttled ") }
      let count = line.flatMap { Int64($0.dropFirst(13)) } ?? 0
      if count > group.count ?? count {
        groups[folder]?.rises = group.rises.suffix(999) + [group.lastRead..<Nanoseconds.now]
      }
      groups[folder]?.count = count
      groups[folder]?.lastRead = start
    }
  }

  private func search(_ pids: [Int32]) {
    let (now, known) = (Nanoseconds.now, processes)
    // A machine's worth of processes is looked up again less often than a few.
    let life = Nanoseconds.milliseconds(100 + 10 * Int64(pids.count))
    processes = [:]
    for pid in pids where pid > 0 {
      processes[pid] =
        known[pid].flatMap { $0.expiry > now ? $0 : nil }
        ?? (LiveProcess(pid).isAlive ? Cgroup.quotas(of: LiveProcess(pid)) : known[pid]?.folders ?? [], now + life)
    }
    groups = Dictionary(
      uniqueKeysWithValues: Set(processes.values.flatMap(\.folders)).map { ($0, groups[$0] ?? Group()) })
    nextSearch = now + .milliseconds(20)
  }

  /// A wait for a CPU that spans the end of a throttling. A short one may do so by chance.
  func wasThrottled(_ pid: Int32, during times: Range<Nanoseconds>) -> Bool {
    guard !groups.isEmpty, times.upperBound - times.lowerBound >= .microseconds(500) else { return false }
    return processes[pid]?.folders.contains { groups[$0]?.rises.contains { $0.overlaps(times) } == true } == true
  }
}
