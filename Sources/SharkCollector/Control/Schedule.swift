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

  /// A start ends the period before it, so that no event falls between a stop and a start.
  mutating func takeDue(at now: Nanoseconds) -> [Request] {
    if now >= nextStart {
      // After a long hold-up, the periods that were missed are skipped.
      let start = max(nextStart, now - Nanoseconds(length.count / 2))
      nextStart = start + every
      nextStop = start + length
      return [Request(action: .start)]
    }
    guard now >= nextStop else { return [] }
    nextStop = .never
    return [Request(action: .stop)]
  }
}
