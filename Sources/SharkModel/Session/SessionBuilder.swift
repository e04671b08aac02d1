/// Puts a session together in memory from its segments, as for a window or an import.
package struct SessionBuilder: Sendable {
  /// Where a segment's own IDs start in the session's tables.
  private struct Base {
    let frame: Int
    let stack: Int
  }

  /// The tables so far, without the joins, the releases and the events that are under way.
  package var session = Session()
  private var bases: [Base] = []
  private var joins: [Join] = []
  private var openEvents: [(series: SeriesID, table: EventTable)] = []

  package init() {}

  /// Returns the segment's number.
  @discardableResult
  package mutating func beginSegment() -> Int {
    bases.append(Base(frame: session.frames.count, stack: session.stacks.count))
    return bases.count - 1
  }

  /// Takes an update of the latest segment.
  package mutating func add(_ update: SessionUpdate) {
    session.describe(update)
    guard let base = bases.last else { return }
    session.frames += update.frames
    session.code += update.code
    session.stacks.nodes += update.stacks.map { $0.shifted(stacks: base.stack, labels: base.frame) }
    for (series, table) in update.events {
      add(shifted(table, of: series, by: base), to: series)
    }
    for (series, table) in update.openEvents {
      openEvents.append((series, shifted(table, of: series, by: base)))
    }
    joins += update.joins.map { Join(cut: $0.cut.shifted(by: base.stack), parent: $0.parent.shifted(by: base.stack)) }
  }

  package mutating func add(_ names: [FrameName], segment: Int) {
    let first = bases[segment].frame
    session.names.assign(names.map { FrameName(frame: $0.frame.shifted(by: first), locations: $0.locations) })
  }

  /// Events that have ended replace all that were under way.
  private mutating func add(_ table: EventTable, to series: SeriesID) {
    if table.count > 0 { session.series[series].events.append(contentsOf: table) }
    openEvents = []
  }

  package consuming func finish() -> Session {
    for (series, table) in openEvents { session.series[series].events.append(contentsOf: table) }
    session.apply(joins)
    session.applyReleases()
    return session
  }

  private func shifted(_ table: EventTable, of id: SeriesID, by base: Base) -> EventTable {
    guard base.stack > 0, table.count > 0 else { return table }
    var series = session.series[id]
    series.events = table
    series.mapStacks { $0.shifted(by: base.stack) }
    return series.events
  }
}
