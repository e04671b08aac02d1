import SharkModel
import SharkSystem

/// The `EVNT` and `OPEN` chunks of a file, which become the blocks of its series. It decodes only those that no index
/// covers, to learn what an index would have said.
struct EventCatalog {
  private struct Entry: Sendable {
    let place: ChunkPlace
    let context: EventChunk.Context
    var summary: ChunkSummary?
  }

  private var entries: [Entry] = []
  /// Events that were under way count only if no others follow.
  private var open: [Entry] = []
  private var censuses: [(series: Int, census: Census)] = []
  /// The first entry that an index may still cover.
  private var firstUnindexed = 0

  /// The payloads that may be decoded at once, over all threads.
  private static let bytesInFlight = 16 << 20

  mutating func add(_ place: ChunkPlace, in context: EventChunk.Context) {
    if place.kind == .events { entries.append(Entry(place: place, context: context)) }
    if place.kind == .events || place.size == 0 {
      open = []
    } else {
      open.append(Entry(place: place, context: context))
    }
  }

  /// An index that is not of the chunks before it is of no use, and does no harm.
  mutating func add(_ index: IndexChunk) {
    let first = entries.count - index.chunks.count
    guard first >= firstUnindexed, entries[first...].map(\.place.checksum) == index.chunks.map(\.checksum) else {
      return
    }
    for (offset, chunk) in index.chunks.enumerated() { entries[first + offset].summary = chunk.summary }
    censuses += index.censuses.map { ($0, $1) }
    firstUnindexed = entries.count
  }

  /// The events of each of `series`. Without `checksAll`, damage in an indexed chunk shows only when it is read.
  func storedEvents(of series: [Series], in file: ChunkReader, checksAll: Bool) throws(Damage) -> [StoredEvents] {
    let all = entries + open
    let surveyed = all.filter { checksAll || $0.summary == nil }
    let sizes = surveyed.map(\.place.size)
    let workers = sizes.reduce(0, +) < 1 << 20 ? 1 : max(2, Self.bytesInFlight / max(1, sizes.max() ?? 0))
    let surveys = Prefetcher(count: surveyed.count, workers: workers) { index in
      Result { () throws(Damage) in try Self.survey(surveyed[index], series: series, in: file) }
    }

    var stored = series.map { StoredEvents(columnCount: $0.columns.count) }
    var takers = series.map(CensusTaker.init)
    var totals = stored.map(\.census.weights)
    for entry in all {
      let survey = checksAll || entry.summary == nil ? try (try? surveys.next())?.get() : nil
      guard let summary = entry.summary ?? survey?.summary else { continue }
      totals[summary.series] = zip(totals[summary.series], summary.weights).map(Census.add)
      guard totals[summary.series].allSatisfy({ $0 <= Limits.totalWeight }) else {
        throw Damage(offset: entry.place.offset, kind: .malformed(MalformedData.tooMuchWeight.reason))
      }
      if let census = survey?.census { takers[summary.series].add(census) }
      guard summary.bounds.count > 0 else { continue }
      stored[summary.series].blocks.append(Self.block(of: entry, summary, series: series[summary.series], in: file))
    }
    for index in series.indices { stored[index].census = takers[index].census }
    for (index, census) in censuses { stored[index].census.append(census) }
    return stored
  }

  /// Of a chunk that an index covers, it checks only the checksum, and gives nil.
  private static func survey(_ entry: Entry, series: [Series], in file: ChunkReader) throws(Damage) -> (
    summary: ChunkSummary, census: Census
  )? {
    guard entry.summary == nil else {
      _ = try file.storedPayload(of: entry.place)
      return nil
    }
    return try file.decode(entry.place) { payload throws(MalformedData) in
      let index = try EventChunk.series(of: payload, in: entry.context)
      let events = try EventChunk.decode(
        payload, of: series[index], CensusTaker.columns, in: entry.context, checksAll: true)
      var taker = CensusTaker(of: series[index])
      taker.add(events)
      return (ChunkSummary(of: events, series: index), taker.census)
    }
  }

  private static func block(of entry: Entry, _ summary: ChunkSummary, series: Series, in file: ChunkReader)
    -> EventBlock
  {
    EventBlock(bounds: summary.bounds) { choice throws(Failure) in
      do throws(Damage) {
        return try file.decode(entry.place) { payload throws(MalformedData) in
          let events = try EventChunk.decode(payload, of: series, choice, in: entry.context)
          guard summary.describes(events) else { throw MalformedData("some events are not what the index says") }
          return events
        }
      } catch { throw file.failure(for: error) }
    }
  }
}

extension ChunkSummary {
  /// As far as their columns were read.
  fileprivate func describes(_ events: EventTable) -> Bool {
    events.count == bounds.count && events.threads.allSatisfy(bounds.threads.contains)
      && events.times.allSatisfy(bounds.starts.contains)
      && zip(events.weights, weights).allSatisfy { $0.isEmpty || Census.sum(of: $0) == $1 }
  }
}
