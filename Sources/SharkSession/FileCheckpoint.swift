import SharkModel
import SharkSystem
import Synchronization

/// A session file that is still being written, as it stood at the end of a segment. Copying its chunks as they are gives
/// a whole file, with nothing to decode.
package final class FileCheckpoint: Sendable {
  let lastSegment: Int
  /// The start of the file, and the later chunks that name its frames.
  private let ranges: Mutex<[Range<Int>]>

  private static let blockSize = 1 << 20

  init(byteCount: Int, lastSegment: Int) {
    self.lastSegment = lastSegment
    ranges = Mutex([0..<byteCount])
  }

  func addNames(at range: Range<Int>) { ranges.withLock { $0.append(range) } }

  /// Call it once its last segment is complete.
  package func copy(from source: OutputFile, to output: OutputFile, endingWith run: Run) throws(Failure) {
    let file = try Files.openInput(source.ownPath)
    for range in ranges.withLock({ $0 }) {
      for start in stride(from: range.lowerBound, to: range.upperBound, by: Self.blockSize) {
        let count = min(Self.blockSize, range.upperBound - start)
        let bytes = try attempt("read \(source.name)") { () throws(SystemError) in try file.read(upTo: count, at: start)
        }
        guard bytes.count == count else { throw Failure("cannot take a snapshot: \(source.name) has been cut short.") }
        try output.write(bytes)
      }
    }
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
