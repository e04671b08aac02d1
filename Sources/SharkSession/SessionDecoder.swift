import SharkModel
import SharkSystem

/// Builds a session from chunks. Whatever they hold, every ID in the result refers to something.
struct SessionDecoder {
  private var builder = SessionBuilder()
  private var segments: [Segment] = []
  /// The sum of each weight column of each series: without the events that are under way, and with them.
  private var weightTotals: [Int: [Int64]] = [:]
  private var totalsWithOpenEvents: [Int: [Int64]] = [:]

  /// Returns whether the chunk's kind is known.
  mutating func decode(_ chunk: Chunk) throws(MalformedData) -> Bool {
    try chunk.payload.reading { payload throws(MalformedData) in
      switch chunk.kind {
      case .segment:
        segments.append(Segment(firstFrame: builder.session.frames.count, firstStack: builder.session.stacks.count))
      case .descriptions: try DescriptionChunk.decode(payload, into: &builder.session)
      case .frames: try FrameChunk.decode(payload, into: &builder.session, &segments[try current()])
      case .stacks: try StackChunk.decode(payload, into: &builder.session.stacks.nodes, &segments[try current()])
      case .events:
        let segment = segments[try current()]
        let (series, events) = try EventChunk.decode(payload, builder.session, segment, totals: &weightTotals)
        builder.add(events, to: SeriesID(series))
        totalsWithOpenEvents = weightTotals
      case .openEvents where chunk.payload.isEmpty:
        builder.discardOpenEvents()
        totalsWithOpenEvents = weightTotals
      case .openEvents:
        let segment = segments[try current()]
        let (series, events) = try EventChunk.decode(payload, builder.session, segment, totals: &totalsWithOpenEvents)
        builder.add(open: events, to: SeriesID(series))
      case .joins: builder.add(try JoinChunk.decode(payload, builder.session, segments[try current()]))
      case .names: try NameChunk.decode(payload, into: &builder.session.names, &segments)
      case .note: builder.session.notes.append(String(decoding: chunk.payload, as: UTF8.self))
      case .code: builder.session.code += try EmbeddedChunks.decodeCode(payload)
      case .source: builder.session.sources.append(try EmbeddedChunks.decodeSource(payload))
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

  consuming func finish() -> Session { builder.finish() }
}
