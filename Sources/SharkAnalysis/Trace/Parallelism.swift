import SharkModel

/// How many CPUs a run's threads kept busy, over time.
package struct Parallelism {
  package let times: Range<Nanoseconds>
  /// The mean of each slice of `times`.
  package private(set) var levels: [Double]
  private let slice: Int64

  private static let mostSlices: Int64 = 400
  /// With fewer samples in a slice, its level would be chance.
  private static let fewestPeriods: Int64 = 8
  /// Below these levels, a slice counts as idle, and as serial.
  private static let (idleLevel, serialLevel) = (0.25, 1.5)

  /// Nil unless it is of one run, with a time profile or a trace.
  package init?(_ given: Profile) throws(Failure) {
    let session = given.session
    let runs = try given.of(.running)
    guard let profile = runs ?? (given.series.kind == .timeSamples ? given : nil), session.runs.count == 1,
      profile.series.columns.contains(.time), profile.whole.census.hasTimes
    else { return nil }
    let end = session.runs[0].duration ?? Nanoseconds(profile.whole.census.lastTime + 1)
    let start = min(end, given.query.scope.from ?? .zero)
    times = start..<max(start, min(end, given.query.scope.to ?? .never))
    let length = (times.upperBound - start).count
    slice = max(length / Self.mostSlices + 1, (profile.series.timerPeriod?.count ?? 0) &* Self.fewestPeriods)
    levels = Array(repeating: 0, count: Int((length + slice - 1) / slice))
    var sums = levels
    try profile.stream().forEachBatch(of: ColumnChoice.extents + ColumnChoice(weights: [.time])) { [self] batch in
      let weight = batch.weight(.time)
      for event in batch.events where session.threads[batch.thread(of: event)].tid != 0 {
        guard let time = batch.time(of: event) else { continue }
        // A sample stands for the time before it.
        let first = runs == nil ? time - Nanoseconds(weight(event)) : time
        forEachSlice(in: first..<first + Nanoseconds(weight(event))) { sums[$0] += $1 }
      }
    }
    levels = sums.indices.map { sums[$0] / Double(self.length(ofSlice: $0)) }
  }

  package func times(ofSlice index: Int) -> Range<Nanoseconds> {
    let start = times.lowerBound + Nanoseconds(slice * Int64(index))
    return start..<min(times.upperBound, start + Nanoseconds(slice))
  }

  private func length(ofSlice index: Int) -> Int64 { times(ofSlice: index).length.count }

  private func forEachSlice(in wanted: Range<Nanoseconds>, _ visit: (_ index: Int, _ overlap: Double) -> Void) {
    let part = wanted.clamped(to: times)
    guard !part.isEmpty else { return }
    let first = Int((part.lowerBound - times.lowerBound).count / slice)
    let last = Int(((part.upperBound - times.lowerBound).count - 1) / slice)
    for index in first...last { visit(index, Double(times(ofSlice: index).clamped(to: part).length.count)) }
  }

  /// Nil for no time at all.
  package func mean(over ranges: [Range<Nanoseconds>]) -> Double? {
    var (busy, length) = (0.0, 0.0)
    for range in ranges {
      forEachSlice(in: range) { index, overlap in
        busy += levels[index] * overlap
        length += overlap
      }
    }
    return length == 0 ? nil : busy / length
  }

  private func time(where test: (Double) -> Bool) -> Nanoseconds {
    Nanoseconds(levels.indices.filter { test(levels[$0]) }.reduce(0) { $0 + length(ofSlice: $1) })
  }

  package var length: Nanoseconds { times.length }
  package var idleTime: Nanoseconds { time { $0 < Self.idleLevel } }
  package var serialTime: Nanoseconds { time { (Self.idleLevel..<Self.serialLevel).contains($0) } }
}
