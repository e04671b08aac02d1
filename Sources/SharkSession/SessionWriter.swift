import SharkModel
import SharkSystem
import Synchronization

/// Appends chunks to a session file. Each call is one write, so a reader sees all that was written before a crash.
package final class SessionWriter: SessionSink {
  private struct State {
    let zstd = Zstandard()
    var segmentCount = 0
    var stackCount = 0
    var framesUsed = 0
    var hasOpenEvents = false
    var nameEncoders: [Int: NameEncoder] = [:]
    var byteCount = SessionFormat.preamble.count
    /// Those whose last segment still lacks names.
    var checkpoints: [FileCheckpoint] = []
    /// After a failed write the file ends inside a chunk, and nothing more can follow.
    var failure: Failure?
  }

  package typealias Output = @Sendable ([UInt8]) throws(Failure) -> Void

  private let output: Output
  private let state = Mutex(State())

  /// Rows in one chunk, which bounds the memory that a reader needs for it.
  private static let rowsPerChunk = 1 << 18
  private static let namesPerChunk = 1 << 15

  package init(_ output: @escaping Output) throws(Failure) {
    self.output = output
    try output(SessionFormat.preamble)
  }

  package convenience init(_ file: OutputFile) throws(Failure) {
    try self.init { bytes throws(Failure) in try file.write(bytes) }
  }

  package var byteCount: Int { state.withLock { $0.byteCount } }

  package func beginSegment() throws(Failure) -> Int {
    var number = 0
    try append { state in
      number = state.segmentCount
      state.segmentCount += 1
      state.stackCount = 0
      state.framesUsed = 0
      return [Chunk(.segment)]
    }
    return number
  }

  package func write(_ update: SessionUpdate) throws(Failure) {
    try append { state in
      var chunks = DescriptionChunk.encode(update).map { Chunk(.descriptions, $0) }
      for rows in Self.parts(of: update.frames.count) {
        chunks.append(Chunk(.frames, FrameChunk.encode(update.frames[rows])))
      }
      for rows in Self.parts(of: update.stacks.count) {
        chunks.append(
          Chunk(
            .stacks, StackChunk.encode(update.stacks[rows], firstID: state.stackCount, framesUsed: &state.framesUsed)))
        state.stackCount += rows.count
      }
      for (series, table) in update.events {
        for rows in Self.parts(of: table.count) {
          chunks.append(Chunk(.events, EventChunk.encode(table.selecting(rows), series: series)))
        }
      }
      if state.hasOpenEvents && !update.events.isEmpty { chunks.append(Chunk(.openEvents)) }
      for (series, table) in update.openEvents {
        chunks.append(Chunk(.openEvents, EventChunk.encode(table, series: series)))
      }
      if !update.events.isEmpty { state.hasOpenEvents = !update.openEvents.isEmpty }
      if !update.joins.isEmpty { chunks.append(Chunk(.joins, JoinChunk.encode(update.joins))) }
      return chunks
    }
  }

  /// Names come segment by segment: those of one close the segments before it.
  package func write(_ names: [FrameName], segment: Int) throws(Failure) {
    try append(namesOf: segment) { state in
      state.nameEncoders = state.nameEncoders.filter { $0.key >= segment }
      return Self.parts(of: names.count, size: Self.namesPerChunk).map {
        Chunk(.names, state.nameEncoders[segment, default: NameEncoder()].encode(names[$0], segment: segment))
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
    try append { _ in Self.closingChunks(notes: notes) }
  }

  static func closingChunks(notes: [String]) -> [Chunk] {
    notes.map { Chunk(.note, Array($0.utf8), isRequired: false) } + [Chunk(.end)]
  }

  /// Writes all of `session` as one segment, and ends the file.
  package func write(whole session: Session) throws(Failure) {
    var update = SessionUpdate(describing: session)
    update.frames = session.frames
    update.stacks = session.stacks.nodes
    update.events = update.series.map { ($0.id, $0.value.events) }
    let segment = try beginSegment()
    try write(update)
    try write(session.frames.ids.map(session.names.name).filter { !$0.locations.isEmpty }, segment: segment)
    try append { _ in EmbeddedChunks.encode(session) }
    try finish(notes: session.notes)
  }

  private static func parts(of count: Int, size: Int = rowsPerChunk) -> [Range<Int>] {
    stride(from: 0, to: count, by: size).map { $0..<min(count, $0 + size) }
  }

  private func append(namesOf segment: Int? = nil, _ make: (inout State) -> [Chunk]) throws(Failure) {
    try state.withLock { state throws(Failure) in
      if let failure = state.failure { throw failure }
      do throws(Failure) {
        var bytes: [UInt8] = []
        for chunk in make(&state) { bytes += try chunk.encoded(with: state.zstd) }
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
