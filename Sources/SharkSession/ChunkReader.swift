import SharkModel
import SharkSystem

/// Reads the chunks of a file in order.
struct ChunkReader {
  enum Item {
    case chunk(Chunk)
    case endOfFile
    case cut
    case damaged(String)
  }

  private let file: FileDescriptor
  private let zstd = Zstandard()
  /// Where the next chunk starts.
  private(set) var offset = SessionFormat.preamble.count

  /// `file` stands just past the preamble.
  init(_ file: FileDescriptor) { self.file = file }

  mutating func next() throws(SystemError) -> Item {
    let header = try file.read(upTo: Chunk.headerSize)
    guard header.count == Chunk.headerSize else { return header.isEmpty ? .endOfFile : .cut }
    let words = header.withUnsafeBytes { bytes in
      (0..<5).map { bytes.loadUnaligned(fromByteOffset: $0 * 4, as: UInt32.self) }
    }
    let (storedSize, size) = (Int(words[2]), Int(words[3]))
    guard storedSize <= 2 * Limits.chunkBytes,
      size <= min(Limits.chunkBytes, (storedSize + Chunk.headerSize) * Limits.chunkRatio)
    else {
      return .damaged("a chunk's length is impossible")
    }
    let stored = try file.read(upTo: storedSize)
    guard stored.count == storedSize else { return .cut }
    guard Compression.checksum(stored, after: Compression.checksum(Array(header[..<16]))) == words[4] else {
      return .damaged("a checksum is wrong")
    }
    guard let payload = size == 0 ? [] : zstd.decompress(stored, size: size) else {
      return .damaged("a chunk does not decompress")
    }
    offset += Chunk.headerSize + storedSize
    return .chunk(Chunk(ChunkKind(code: words[0]), payload, isRequired: words[1] & 1 != 0))
  }
}
