import SharkModel

/// A thread's waits whose wake-ups went unseen, so that each includes its wait for a CPU. The kernel's total of those says
/// how much to take from them.
struct UnsplitWaits {
  /// With the run interval before it.
  typealias Wait = (wait: TraceRow, run: TraceRow?)

  private(set) var waits: [Wait] = []
  /// The kernel's total, as far as it has been told apart. Nil until it is known where that starts.
  private var explained: Nanoseconds?

  static let mostWaits = 4096

  var rows: [TraceRow] { waits.compactMap(\.run) + waits.map { Self.flagged($0.wait) } }

  private static func flagged(_ wait: TraceRow) -> TraceRow {
    var row = wait
    row.details[Slot.unsplit] = 1
    return row
  }

  mutating func beginNewThread() { explained = .zero }
  mutating func add(_ wait: Wait) { waits.append(wait) }

  /// A wait for a CPU that was seen, as after a preemption.
  mutating func addSeenWait(_ length: Nanoseconds) { explained = explained.map { $0 + length } }

  mutating func updateRows(_ change: (inout TraceRow) -> Void) {
    for index in waits.indices {
      change(&waits[index].wait)
      if var run = waits[index].run {
        change(&run)
        waits[index].run = run
      }
    }
  }

  /// Returns each wait with its part of what the kernel's `total` has newly counted. The parts are equal, as far as the
  /// waits are long enough. Nil where there is no earlier total.
  mutating func split(total: Nanoseconds) -> [(Wait, part: Nanoseconds)]? {
    guard let known = explained else {
      explained = total
      return nil
    }
    // A seen wait is a little longer than the kernel's count of it, so a shortfall is not carried on.
    var left = max(0, (total - known).count)
    explained = total
    let shortestFirst = exchange(&waits, with: []).sorted { $0.wait.waitTime < $1.wait.waitTime }
    return shortestFirst.enumerated().map { index, wait in
      let part = min(wait.wait.waitTime.count, left / Int64(shortestFirst.count - index))
      left -= part
      return (wait, Nanoseconds(part))
    }
  }

  /// Their part of the kernel's total is unknown, and so is where the next waits' part starts.
  mutating func giveUp() {
    if !waits.isEmpty { explained = nil }
    waits = []
  }
}
