import SharkModel

/// Says when to read the arguments of a forked child again. A server's worker writes its title over them as it starts,
/// and the kernel sends no record of that.
struct TitleWatch {
  private var children: [Int32: (forkedAt: Nanoseconds, readCount: Int)] = [:]

  /// A child's ages at its readings.
  private static let ages = [Nanoseconds.milliseconds(10), .milliseconds(200)]

  mutating func add(_ pid: Int32, forkedAt time: Nanoseconds) { children[pid] = (time, 0) }

  /// It has ended, or runs another program.
  mutating func remove(_ pid: Int32) { children[pid] = nil }

  mutating func takeDue(at time: Nanoseconds) -> [Int32] {
    let due = children.filter { time - $0.value.forkedAt >= Self.ages[$0.value.readCount] }
    for (pid, child) in due {
      children[pid] = child.readCount + 1 < Self.ages.count ? (child.forkedAt, child.readCount + 1) : nil
    }
    return Array(due.keys)
  }
}
