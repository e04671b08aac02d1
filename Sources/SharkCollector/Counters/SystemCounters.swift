import Glibc
import SharkModel
import SharkSystem

/// The counters that come from `/proc`, summed over the target's processes.
struct SystemCounters {
  private typealias Counts = [SystemCounter: Int64]

  private let wanted: Set<SystemCounter>
  private var pids: [Int32] = []
  /// The last that each process was seen to have read and written.
  private var disk: [Int32: (counts: Counts, parent: Int32)] = [:]
  /// That of processes which ended with no parent in the target or in Shark to take over their counts.
  private var departed: Counts = [:]
  /// It stays readable, and keeps its namespace, after the process has gone.
  private var network: FileDescriptor?
  private var reported: Counts = [:]
  private(set) var failedReadingCount: Int64 = 0

  init(_ wanted: Set<SystemCounter>) { self.wanted = wanted }

  var isNeeded: Bool { !wanted.isEmpty }

  mutating func follow(_ live: [Int32]) {
    pids = live.filter { $0 > 0 }
    if network == nil, let first = pids.first { network = try? FileDescriptor(path: "/proc/\(first)/net/dev") }
  }

  /// Each level as it is now, and each count since the last call.
  mutating func advance() -> [SystemCounter: Int64] {
    var totals: Counts = [:]
    if !wanted.isDisjoint(with: [.diskRead, .diskWrite]) { totals = diskTotals() }
    if !wanted.isDisjoint(with: [.received, .sent]) { totals.merge(networkTotals(), uniquingKeysWith: +) }
    var changes: Counts = [:]
    // A total dips while a child's counts are on their way to its parent.
    for (counter, total) in totals where total > reported[counter] ?? 0 {
      changes[counter] = total - (reported.updateValue(total, forKey: counter) ?? 0)
    }
    if wanted.contains(.residentMemory) {
      changes[.residentMemory] = pids.reduce(0) { $0 + (LiveProcess($1).residentBytes ?? 0) }
    }
    return changes
  }

  /// A process's counts include those of the children that it has waited for: proc_pid_io(5). Parents are read first,
  /// so a child that ends meanwhile is missed for a moment, and never counted twice.
  private mutating func diskTotals() -> Counts {
    var usage = rusage()
    getrusage(RUSAGE_CHILDREN.rawValue, &usage)
    var totals: Counts = [.diskRead: Int64(usage.ru_inblock) * 512, .diskWrite: Int64(usage.ru_oublock) * 512]
    let before = exchange(&disk, with: [:])
    for pid in pids {
      guard let text = Files.text(at: "/proc/\(pid)/io"), let read = text.field("read_bytes").flatMap({ Int64($0) }),
        let written = text.field("write_bytes").flatMap({ Int64($0) })
      else {
        if LiveProcess(pid).summary?.isExiting == false { failedReadingCount += 1 }
        continue
      }
      disk[pid] = (
        [.diskRead: read, .diskWrite: written], before[pid]?.parent ?? LiveProcess(pid).summary?.parent ?? 0
      )
    }
    for (pid, last) in before where disk[pid] == nil && before[last.parent] == nil && last.parent != getpid() {
      departed.merge(last.counts, uniquingKeysWith: +)
    }
    for counts in disk.values.map(\.counts) + [departed] { totals.merge(counts, uniquingKeysWith: +) }
    return totals
  }

  /// After two lines of headings, each interface has eight numbers for what it received, and eight for what it sent.
  private mutating func networkTotals() -> Counts {
    guard let text = try? network?.read(upTo: 1 << 20, at: 0) else {
      failedReadingCount += 1
      return [:]
    }
    let lines = text.split(separator: 0x0A).dropFirst(2)
    return lines.reduce(into: [:]) { totals, line in
      let numbers = line.drop { $0 != UInt8(ascii: ":") }.dropFirst().split(separator: 0x20)
      guard numbers.count > 8 else { return }
      totals[.received, default: 0] += Int64(String(decoding: numbers[0], as: UTF8.self)) ?? 0
      totals[.sent, default: 0] += Int64(String(decoding: numbers[8], as: UTF8.self)) ?? 0
    }
  }
}
