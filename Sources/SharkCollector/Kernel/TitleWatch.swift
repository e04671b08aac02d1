import SharkModel

/// Says when to read the arguments of a new process again. A server writes its title over them as it starts,
/// and the kernel sends no record of that.
struct TitleWatch {
  private var processes: [Int32: (startedAt: Nanoseconds, readCount: Int)] = [:]

  /// A process's ages at its readings.
  private static let ages = [Nanoseconds.milliseconds(10), .milliseconds(200)]

  mutating func add(_ pid: Int32, startedAt time: Nanoseconds) { processes[pid] = (time, 0) }

  /// It has ended.
  mutating func remove(_ pid: Int32) { processes[pid] = nil }

  mutating func takeDue(at time: Nanoseconds) -> [Int32] {
    let due = processes.filter { time - $0.value.startedAt >= Self.ages[$0.value.readCount] }
    for (pid, process) in due {
      processes[pid] = process.readCount + 1 < Self.ages.count ? (process.startedAt, process.readCount + 1) : nil
    }
    return Array(due.keys)
  }
}
