/// The events of a series that are read on demand, as from a file.
package struct StoredEvents: Sendable {
  package var blocks: [EventBlock] = []
  package var census: Census

  package init(columnCount: Int) { census = Census(columnCount: columnCount) }

  package mutating func append(_ other: StoredEvents) {
    blocks += other.blocks
    census.append(other.census)
  }
}

/// The reading of a series, whether its events are stored or in memory.
extension Series {
  package var eventCount: Int { stored.census.eventCount + events.count }

  package var blocks: [EventBlock] {
    let (blank, events) = (emptied, events)
    let inMemory = stride(from: 0, to: events.count, by: EventBlock.usualRows).map { first in
      let rows = first..<min(events.count, first + EventBlock.usualRows)
      @Sendable func load(_ choice: ColumnChoice) -> EventTable {
        var table = events
        table.keep(choice, of: blank)
        return table.selecting(rows)
      }
      return EventBlock(bounds: EventBlock.Bounds(load(.extents)), load: load)
    }
    return stored.blocks + inMemory
  }

  package var census: Census {
    guard events.count > 0 else { return stored.census }
    var taker = CensusTaker(of: self)
    taker.add(events)
    var whole = stored.census
    whole.append(taker.census)
    return whole
  }

  /// The same description, with these events in memory.
  package func holding(_ table: EventTable) -> Series {
    var series = emptied
    series.events = table
    return series
  }

  /// The same series with all its events in memory.
  package func loaded() throws(Failure) -> Series {
    stored.blocks.isEmpty ? self : holding(try blocks.joined(.all, onto: emptied.events))
  }

  /// Files the events in memory among the stored ones, so that their census is taken only once.
  package mutating func seal() {
    guard events.count > 0 else { return }
    (stored.blocks, stored.census) = (blocks, census)
    events = emptied.events
  }

  /// The same description, with the events of these blocks. It reads them once, to count them.
  package func counting(_ blocks: [EventBlock]) throws(Failure) -> Series {
    var result = emptied
    let parts = blocks.reader(of: CensusTaker.columns) { [result] table in
      var taker = CensusTaker(of: result)
      taker.add(table)
      return (bounds: EventBlock.Bounds(table), census: taker.census)
    }
    var taker = CensusTaker(of: result)
    for block in blocks {
      guard let part = try parts.next(), part.bounds.count > 0 else { continue }
      taker.add(part.census)
      result.stored.blocks.append(EventBlock(bounds: part.bounds, load: block.load))
    }
    result.stored.census = taker.census
    return result
  }
}
