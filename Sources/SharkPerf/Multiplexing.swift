/// Turns the readings of one counter into counts for each interval. With more events than registers, the kernel runs
/// each for part of the time; the rest is estimated at the latest rate that was seen.
package struct Multiplexing: Sendable {
  private var last = PerfEvent.Reading()
  private var rate: Double?
  /// Time that was missed before any rate was known.
  private var owed: Int64 = 0

  package init() {}

  /// Two clocks of one event are read a moment apart, so this little is no sign of multiplexing.
  private static let tolerance: Int64 = 20_000

  /// What has happened since the reading before.
  package mutating func advance(to reading: PerfEvent.Reading) -> (count: Int64, enabled: Int64, missed: Int64) {
    let (count, enabled) = (max(0, reading.count - last.count), max(0, reading.enabled - last.enabled))
    let running = max(0, reading.running - last.running)
    last = reading
    let missed = running > 0 && enabled - running < min(Self.tolerance, enabled / 50) ? 0 : max(0, enabled - running)
    if running > 0 { rate = Double(count) / Double(running) }
    owed += missed
    guard let rate else { return (count, enabled, missed) }
    defer { owed = 0 }
    return (count + Int64(min(0x1p50, rate * Double(owed)).rounded()), enabled, missed)
  }
}
