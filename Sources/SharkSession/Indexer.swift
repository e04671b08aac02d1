import SharkModel
import SharkSystem

/// An `EVNT` chunk that is ready to be written, with what the index says of it.
struct EncodedEvents: Sendable {
  let bytes: [UInt8]
  let summary: ChunkSummary
  let census: Census

  init(_ events: EventTable, of series: Series, id: SeriesID, zstd: Zstandard) throws(Failure) {
    bytes = try Chunk(.events, EventChunk.encode(events, series: id)).encoded(with: zstd)
    summary = ChunkSummary(of: events, series: id.index)
    var taker = CensusTaker(of: series)
    taker.add(events)
    census = taker.census
  }

  fileprivate var checksum: UInt32 {
    bytes.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: Chunk.checkedHeaderSize, as: UInt32.self) }
  }
}

/// Gathers the index of the events that have been written since the last one.
struct Indexer {
  private var index = IndexChunk()
  private var takers: [Int: CensusTaker] = [:]
  private(set) var eventCount = 0

  /// Fewer are decoded sooner than a reader would notice, so a small file is spared an index.
  static let fewestEvents = 1 << 16
  /// These bound the recorder's memory, and what a reader must decode at the end of a killed recorder's file.
  private static let mostEvents = 1 << 24
  private static let mostChunks = 1 << 12

  var isFull: Bool { eventCount >= Self.mostEvents || index.chunks.count >= Self.mostChunks }

  mutating func add(_ events: EncodedEvents, of series: Series) {
    index.chunks.append((events.checksum, events.summary))
    takers[events.summary.series, default: CensusTaker(of: series)].add(events.census)
    eventCount += events.summary.bounds.count
  }

  var chunk: Chunk {
    var whole = index
    whole.censuses = takers.mapValues(\.census)
    return Chunk(.index, whole.payload, isRequired: false)
  }
}
