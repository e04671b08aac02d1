import SharkModel
import SharkSystem

/// Fires when the target's samples over the last half second reach a share of one CPU, and again only after a lull.
struct SpikeTrigger {
  private let period: Nanoseconds
  private let limit: Double
  private var times: [Nanoseconds] = []
  private var isArmed = true

  private static let span = Nanoseconds.milliseconds(500)

  init(limit: Double, period: Nanoseconds) {
    self.limit = limit
    self.period = period
  }

  mutating func noteSample(at time: Nanoseconds) { times.append(time) }

  /// All samples up to `now` have been noted. The mark's times are the clock's.
  mutating func check(at now: Nanoseconds) -> Mark? {
    times.removeFirst(times.partitionPoint { $0 > now - Self.span })
    let load = share(Int64(times.count) * period.count, of: Self.span.count)
    isArmed = isArmed || load < limit / 2
    guard isArmed && load >= limit else { return nil }
    isArmed = false
    return Mark(name: "spike", detail: "CPU use reached \((load * 100).fixed(0))%", start: now - Self.span, end: now)
  }
}
