import SharkModel
import SharkSystem

/// Builds a session from chunks, and leaves its events in the file. Whatever the chunks hold, every ID in the result
/// refers to something.
struct SessionDecoder {
  private let file: ChunkReader
  private var session = Session()
  private var segments: [Segment] = []
  private var joins: [Join] = []
  private var catalog = EventCatalog()

  init(_ file: ChunkReader) { self.file = file }

  /// Returns whether the chunk's kind is known.
  mutating func decode(_ place: ChunkPlace) throws(Damage) -> Bool {
    guard place.kind == .events || place.kind == .openEvents, !segments.isEmpty else {
      let file = file
      return try file.decode(place) { payload throws(MalformedData) in try decode(payload, of: place.kind) }
    }
    // Only the last of these count, and no others are ever decoded.
    if place.kind == .openEvents { _ = try file.storedPayload(of: place) }
    catalog.add(place, in: context)
    return true
  }

  private mutating func decode(_ payload: ByteReader, of kind: ChunkKind) throws(MalformedData) -> Bool {
    switch kind {
    case .segment: segments.append(Segment(firstFrame: session.frames.count, firstStack: session.stacks.count))
    case .descriptions: try DescriptionChunk.decode(payload, into: &session)
    case .frames: try FrameChunk.decode(payload, into: &session, &segments[try current()])
    case .stacks: try StackChunk.decode(payload, into: &session.stacks.nodes, &segments[try current()])
    case .events, .openEvents: _ = try current()
    case .index:
      // The events say all that an index does, so one that makes no sense costs only time.
      if let index = try? IndexChunk(payload, series: session.series, in: context) { catalog.add(index) }
    case .joins: joins += try JoinChunk.decode(payload, session, segments[try current()])
    case .names: try NameChunk.decode(payload, into: &session.names, &segments)
    case .note: session.notes.append(String(decoding: payload.rest, as: UTF8.self))
    case .code: session.code += try EmbeddedChunks.decodeCode(payload)
    case .source: session.sources.append(try EmbeddedChunks.decodeSource(payload))
    case .end: break
    default: return false
    }
    return true
  }

  private func current() throws(MalformedData) -> Int {
    guard !segments.isEmpty else { throw MalformedData("data stands outside any segment") }
    return segments.count - 1
  }

  private var context: EventChunk.Context {
    EventChunk.Context(
      seriesCount: session.series.count, threadCount: session.threads.count, textCount: session.texts.count,
      stacks: (segments.last?.firstStack ?? 0)..<session.stacks.count)
  }

  /// It fails at the first chunk of events that is damaged.
  mutating func finish(checksAll: Bool) throws(Damage) -> Session {
    let stored = try catalog.storedEvents(of: session.series, in: file, checksAll: checksAll)
    for index in stored.indices { session.series[index].stored = stored[index] }
    session.apply(exchange(&joins, with: []))
    LateReleases.apply(to: &session)
    return exchange(&session, with: Session())
  }
}
