/// Splits the waits for one lock among its releases. Whoever releases a lock has held it since the release before, so each
/// gets the part of every wait that lies between the two.
package struct LockBlame {
  private let releases: [Int64]
  /// By release: the parts of waits that began after the one before, and the change in the number that span all since then.
  private var parts: [Int64]
  private var spanning: [Int64]
  /// After the release that ended a wait, until the thread ran again.
  package private(set) var waking: Int64 = 0
  /// After the last release of a wait that timed out or never ended.
  package private(set) var unknown: Int64 = 0

  /// The times must be in order.
  package init(releases: [Int64]) {
    self.releases = releases
    parts = releases.map { _ in 0 }
    spanning = parts + [0]
  }

  package mutating func add(wait: Range<Int64>, wasWoken: Bool) {
    let first = releases.partitionPoint { $0 >= wait.lowerBound }
    let end = releases.partitionPoint { $0 > wait.upperBound }
    guard first < end else {
      unknown += wait.upperBound - wait.lowerBound
      return
    }
    parts[first] += releases[first] - wait.lowerBound
    spanning[first + 1] += 1
    spanning[end] -= 1
    let rest = wait.upperBound - releases[end - 1]
    if wasWoken { waking += rest } else { unknown += rest }
  }

  /// The waiting that each release is to blame for.
  package var byRelease: [Int64] {
    var waiters: Int64 = 0
    return releases.indices.map { index in
      waiters += spanning[index]
      return parts[index] + (index == 0 ? 0 : waiters &* (releases[index] - releases[index - 1]))
    }
  }
}
