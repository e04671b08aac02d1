import SharkModel
import SharkSystem
import Synchronization

/// A session file that is still being written, as it stood at the end of a segment. Copying its chunks as they are gives
/// a whole file, with nothing to decode.
package final class FileCheckpoint: Sendable {
  let lastSegment: Int
  /// The start of the file, and the later chunks that name its frames.
  private let ranges: Mutex<[Range<Int>]>

  init(byteCount: Int, lastSegment: Int) {
    self.lastSegment = lastSegment
    ranges = Mutex([0..<byteCount])
  }

  func addNames(at range: Range<Int>) { ranges.withLock { $0.append(range) } }

  /// Call it once its last segment is complete.
  package func copy(from source: OutputFile, to output: OutputFile, endingWith run: Run) throws(Failure) {
    let file = try Files.openInput(source.ownPath)
    for range in ranges.withLock({ $0 }) { try output.copy(range, of: file, named: source.name) }
    var update = SessionUpdate()
    update.runs = [(RunID(0), run)]
    let zstd = Zstandard()
    for chunk in DescriptionChunk.encode(update).map({ Chunk(.descriptions, $0) })
      + SessionWriter.closingChunks(notes: [])
    {
      try output.write(try chunk.encoded(with: zstd))
    }
  }
}
