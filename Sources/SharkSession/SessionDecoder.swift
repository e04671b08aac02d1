import SharkModel
import SharkSystem

/// Builds a session from chunks. Whatever they hold, every ID in the result refers to something.
struct SessionDecoder {
  private var session = Session()
  private var segments: [Segment] = []
  private var joins: [Join] = []
  private var weightTotals: [Int: [Int64]] = [:]
  /// The events that were under way at the last update. They count only if nothing follows them.
  private var open: (tables: [(series: Int, events: EventTable)], totals: [Int: [Int64]]) = ([], [:])

  /// Returns whether the chunk's kind is known.
  mutating func decode(_ chunk: Chunk) throws(MalformedData) -> Bool {
    try chunk.payload.reading { payload throws(MalformedData) in
      switch chunk.kind {
      case .segment: segments.append(Segment(firstFrame: session.frames.count, firstStack: session.stacks.count))
      case .descriptions: try DescriptionChunk.decode(payload, into: &session)
      case .frames: try FrameChunk.decode(payload, into: &session, &segments[try current()])
      case .stacks: try StackChunk.decode(payload, into: &session.stacks.nodes, &segments[try current()])
      case .events:
        let (series, events) = try EventChunk.decode(payload, session, segments[try current()], totals: &weightTotals)
        session.series[series].events.append(contentsOf: events)
        open = ([], weightTotals)
      case .openEvents where chunk.payload.isEmpty: open = ([], weightTotals)
      case .openEvents:
        open.tables.append(try EventChunk.decode(payload, session, segments[try current()], totals: &open.totals))
      case .joins: joins += try JoinChunk.decode(payload, session, segments[try current()])
      case .names: try NameChunk.decode(payload, into: &session.names, &segments)
      case .note: session.notes.append(String(decoding: chunk.payload, as: UTF8.self))
      case .code: session.code += try EmbeddedChunks.decodeCode(payload)
      case .source: session.sources.append(try EmbeddedChunks.decodeSource(payload))
      case .end: break
      default: return false
      }
      return true
    }
  }

  private func current() throws(MalformedData) -> Int {
    guard !segments.isEmpty else { throw MalformedData("data stands outside any segment") }
    return segments.count - 1
  }

  consuming func finish() -> Session {
    for (series, events) in open.tables { session.series[series].events.append(contentsOf: events) }
    session.apply(joins)
    session.applyReleases()
    return session
  }
}
