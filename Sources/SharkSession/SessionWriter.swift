import SharkModel
import SharkSystem
import Synchronization

/// Appends chunks to a session file. Each call is one write, so a reader sees all that was written before a crash.
package final class SessionWriter: SessionSink {
  private struct State {
    let zstd = Zstandard()
    /// Their descriptions alone.
    var series: [Series] = []
    var segmentCount = 0
    var stackCount = 0
    var framesUsed = 0
    var hasOpenEvents = false
    var indexer = Indexer()
    var nameEncoders: [Int: NameEncoder] = [:]
    var byteCount = SessionFormat.preamble.count
    /// What the next write holds.
    var pending: [UInt8] = []
    /// Those whose last segment still lacks names.
    var checkpoints: [FileCheckpoint] = []
    /// After a failed write the file ends inside a chunk, and nothing more can follow.
    var failure: Failure?

    mutating func add(_ chunk: Chunk) throws(Failure) { pending += try chunk.encoded(with: zstd) }

    mutating func add(_ events: EncodedEvents) throws(Failure) {
      pending += events.bytes
      indexer.add(events, of: series[events.summary.series])
      if indexer.isFull { try endIndex(fewestEvents: 0) }
    }

    mutating func endIndex(fewestEvents: Int) throws(Failure) {
      let ended = exchange(&indexer, with: Indexer())
      if ended.eventCount > 0 && ended.eventCount >= fewestEvents { try add(ended.chunk) }
    }
  }

  package typealias Output = @Sendable ([UInt8]) throws(Failure) -> Void

  private let output: Output
  private let state = Mutex(State())
  private let eventsPerChunk: Int
  private let fewestIndexed: Int

  /// Frames or stacks in one chunk, which bounds the memory that a reader needs for it.
  private static let rowsPerChunk = 1 << 18
  private static let namesPerChunk = 1 << 15

  /// With `eventsPerChunk`, a small session is laid out as a large one would be: in many chunks, with an index.
  package init(eventsPerChunk: Int? = nil, _ output: @escaping Output) throws(Failure) {
    self.output = output
    self.eventsPerChunk = eventsPerChunk ?? EventBlock.usualRows
    fewestIndexed = eventsPerChunk ?? Indexer.fewestEvents
    try output(SessionFormat.preamble)
  }

  package convenience init(_ file: OutputFile) throws(Failure) {
    try self.init { bytes throws(Failure) in try file.write(bytes) }
  }

  package var byteCount: Int { state.withLock { $0.byteCount } }

  package func beginSegment() throws(Failure) -> Int {
    var number = 0
    try append { state throws(Failure) in
      try state.endIndex(fewestEvents: fewestIndexed)
      number = state.segmentCount
      state.segmentCount += 1
      state.stackCount = 0
      state.framesUsed = 0
      try state.add(Chunk(.segment))
    }
    return number
  }

  package func write(_ update: SessionUpdate) throws(Failure) {
    try append { state throws(Failure) in
      state.series += update.series.map(\.value.emptied)
      for payload in DescriptionChunk.encode(update) { try state.add(Chunk(.descriptions, payload)) }
      for rows in Self.parts(of: update.frames.count) {
        try state.add(Chunk(.frames, FrameChunk.encode(update.frames[rows])))
      }
      for rows in Self.parts(of: update.stacks.count) {
        let payload = StackChunk.encode(update.stacks[rows], firstID: state.stackCount, framesUsed: &state.framesUsed)
        try state.add(Chunk(.stacks, payload))
        state.stackCount += rows.count
      }
      for (id, table) in update.events {
        for rows in Self.parts(of: table.count, size: eventsPerChunk) {
          try state.add(try EncodedEvents(table.selecting(rows), of: state.series[id], id: id, zstd: state.zstd))
        }
      }
      if state.hasOpenEvents && !update.events.isEmpty { try state.add(Chunk(.openEvents)) }
      for (series, table) in update.openEvents {
        try state.add(Chunk(.openEvents, EventChunk.encode(table, series: series)))
      }
      if !update.events.isEmpty { state.hasOpenEvents = !update.openEvents.isEmpty }
      if !update.joins.isEmpty { try state.add(Chunk(.joins, JoinChunk.encode(update.joins))) }
      for chunk in EmbeddedChunks.encode(update.code) { try state.add(chunk) }
    }
  }

  /// Names come segment by segment: those of one close the segments before it.
  package func write(_ names: [FrameName], segment: Int) throws(Failure) {
    try append(namesOf: segment) { state throws(Failure) in
      state.nameEncoders = state.nameEncoders.filter { $0.key >= segment }
      for rows in Self.parts(of: names.count, size: Self.namesPerChunk) {
        let payload = state.nameEncoders[segment, default: NameEncoder()].encode(names[rows], segment: segment)
        try state.add(Chunk(.names, payload))
      }
    }
  }

  package func complete(segment: Int) {
    state.withLock { $0.checkpoints.removeAll { $0.lastSegment <= segment } }
  }

  /// The file so far. The segment must have ended; its names may still be on their way.
  package func checkpoint() -> FileCheckpoint {
    state.withLock { state in
      let checkpoint = FileCheckpoint(byteCount: state.byteCount, lastSegment: state.segmentCount - 1)
      state.checkpoints.append(checkpoint)
      return checkpoint
    }
  }

  /// Marks the clean end of the file.
  package func finish(notes: [String] = []) throws(Failure) {
    try append { state throws(Failure) in
      try state.endIndex(fewestEvents: fewestIndexed)
      for chunk in Self.closingChunks(notes: notes) { try state.add(chunk) }
    }
  }

  static func closingChunks(notes: [String]) -> [Chunk] {
    notes.map { Chunk(.note, Array($0.utf8), isRequired: false) } + [Chunk(.end)]
  }

  /// Writes all of `session` as one segment, and ends the file.
  package func write(whole session: Session) throws(Failure) {
    var update = SessionUpdate(describing: session)
    update.frames = session.frames
    update.stacks = session.stacks.nodes
    let segment = try beginSegment()
    try write(update)
    for id in session.series.ids { try write(eventsOf: session.series[id], id: id) }
    for frames in Self.parts(of: session.frames.count, size: Self.namesPerChunk) {
      try write(frames.map { session.names.name(of: FrameID($0)) }.filter { !$0.locations.isEmpty }, segment: segment)
    }
    try append { state throws(Failure) in
      for chunk in EmbeddedChunks.encode(session) { try state.add(chunk) }
    }
    try finish(notes: session.notes)
  }

  /// The blocks are decoded and encoded again on all cores, a few at a time.
  private func write(eventsOf series: Series, id: SeriesID) throws(Failure) {
    let blocks = series.blocks.reader(of: .all) { [blank = series.emptied, eventsPerChunk] table throws(Failure) in
      let zstd = Zstandard()
      return try Self.parts(of: table.count, size: eventsPerChunk).map { rows throws(Failure) in
        try EncodedEvents(table.selecting(rows), of: blank, id: id, zstd: zstd)
      }
    }
    while let chunks = try blocks.next() {
      try append { state throws(Failure) in
        for chunk in chunks { try state.add(chunk) }
      }
    }
  }

  private static func parts(of count: Int, size: Int = rowsPerChunk) -> [Range<Int>] {
    stride(from: 0, to: count, by: size).map { $0..<min(count, $0 + size) }
  }

  private func append(namesOf segment: Int? = nil, _ fill: (inout State) throws(Failure) -> Void) throws(Failure) {
    try state.withLock { state throws(Failure) in
      if let failure = state.failure { throw failure }
      do throws(Failure) {
        try fill(&state)
        let bytes = exchange(&state.pending, with: [])
        try output(bytes)
        for checkpoint in state.checkpoints where segment ?? .max <= checkpoint.lastSegment {
          checkpoint.addNames(at: state.byteCount..<state.byteCount + bytes.count)
        }
        state.byteCount += bytes.count
      } catch {
        state.failure = error
        throw error
      }
    }
  }
}
