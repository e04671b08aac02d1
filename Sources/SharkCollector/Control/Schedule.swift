import SharkModel

/// The starts and stops of `--every`.
struct Schedule {
  private let every: Nanoseconds
  private let length: Nanoseconds
  private var nextStart: Nanoseconds
  private var nextStop = Nanoseconds.never

  init(every: Nanoseconds, length: Nanoseconds, firstStart: Nanoseconds) {
    self.every = every
    self.length = length
    nextStart = firstStart
  }

  var nextDeadline: Nanoseconds { min(nextStart, nextStop) }

  mutating func takeDue(at now: Nanoseconds) -> [Request] {
    var requests: [Request] = []
    if now >= nextStop {
      nextStop = .never
      requests.append(Request(action: .stop))
    }
    if now >= nextStart {
      // After a long hold-up, the periods that were missed are skipped.
      let start = max(nextStart, now - Nanoseconds(length.count / 2))
      nextStart = start + every
      nextStop = start + length
      requests.append(Request(action: .start))
    }
    return requests
  }
}
