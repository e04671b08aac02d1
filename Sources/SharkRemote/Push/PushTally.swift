import SharkModel
import Synchronization

/// Counts what becomes of the periods, and reports each that is dropped.
final class PushTally: Sendable {
  private struct Counts {
    var (queued, sent, dropped) = (0, 0, 0)
    /// The periods that have lost a request, and have others in the spool.
    var incomplete: Set<String> = []
  }

  let tell: @Sendable (String) -> Void
  private let counts = Mutex(Counts())

  private static let mostQueued = 4

  init(tell: @escaping @Sendable (String) -> Void) { self.tell = tell }

  var summary: String { counts.withLock { "pushed \($0.sent.counting("period")), and dropped \($0.dropped.grouped)." } }

  /// Returns whether one more period may wait to be encoded. If so, `release` must follow.
  func admit() -> Bool {
    let hasRoom = counts.withLock { counts in
      guard counts.queued < Self.mostQueued else { return false }
      counts.queued += 1
      return true
    }
    if !hasRoom { drop(period: nil, because: "they come faster than they can be written.") }
    return hasRoom
  }

  func release() { counts.withLock { $0.queued -= 1 } }

  /// Of a period, or of one of its requests. `period` is nil for one that never reached the spool.
  func drop(period: String?, because reason: String) {
    let total: Int? = counts.withLock { counts in
      if let period, !counts.incomplete.insert(period).inserted { return nil }
      counts.dropped += 1
      return counts.dropped
    }
    if let total { tell("warning: dropped a period, or a part of one (\(total.grouped) so far): \(reason)") }
  }

  /// The last of its requests has left the spool.
  func close(period: String) {
    counts.withLock { if $0.incomplete.remove(period) == nil { $0.sent += 1 } }
  }
}
