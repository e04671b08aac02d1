import SharkModel

/// Decides which request to send next, and when. While all fail, the server is at fault, and all wait. A request that fails while
/// others get through waits alone.
struct RetryPlan {
  private struct Failures {
    var count = 0
    /// How many other requests had been accepted at its last failure.
    var acceptedCount: Int
    /// The failures that came after another request was accepted.
    var strikes = 0
    var backoff = Backoff()
  }

  /// A pause that doubles.
  private struct Backoff {
    private(set) var pause = Nanoseconds.zero
    var end = Nanoseconds.zero

    mutating func lengthen(from now: Nanoseconds, atLeast least: Nanoseconds) {
      pause = min(max(.milliseconds(500), pause + pause), .seconds(300))
      // Machines that failed together must not all come back together.
      end = now + max(least, Nanoseconds(Int64.random(in: pause.count / 2...pause.count)))
    }
  }

  private var failures: [String: Failures] = [:]
  private var shared = Backoff()
  private var acceptedCount = 0

  static let mostStrikes = 8

  /// Whether the last request to fail was taken for a fault of the server, and none has got through since.
  var isServerFailing: Bool { shared.pause > .zero }

  /// The request whose turn is next among `paths`, which are oldest first, and its time.
  mutating func next(among paths: [String], at now: Nanoseconds) -> (path: String, time: Nanoseconds)? {
    let waiting = Set(paths)
    failures = failures.filter { waiting.contains($0.key) }
    let turns = paths.map { (path: $0, time: max(now, shared.end, failures[$0]?.backoff.end ?? .zero)) }
    return turns.min { ($0.time, failures[$0.path]?.count ?? 0) < ($1.time, failures[$1.path]?.count ?? 0) }
  }

  mutating func noteAcceptance() {
    acceptedCount += 1
    shared = Backoff()
  }

  /// Returns whether the request is to be given up.
  mutating func noteFailure(of path: String, retryAfter: Nanoseconds, at now: Nanoseconds) -> Bool {
    var own = failures[path] ?? Failures(acceptedCount: acceptedCount)
    own.count += 1
    if exchange(&own.acceptedCount, with: acceptedCount) < acceptedCount { own.strikes += 1 }
    if own.strikes > 0 {
      own.backoff.lengthen(from: now, atLeast: retryAfter)
      shared.end = max(shared.end, now + retryAfter)
    } else {
      shared.lengthen(from: now, atLeast: retryAfter)
    }
    failures[path] = own
    return own.strikes >= Self.mostStrikes
  }

  /// Lets every request go now.
  mutating func endPauses() {
    shared.end = .zero
    for path in failures.keys { failures[path]?.backoff.end = .zero }
  }
}
