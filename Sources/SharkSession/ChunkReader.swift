import SharkModel
import SharkSystem

/// Where a chunk is in its file, and what its header says.
struct ChunkPlace: Sendable {
  let offset: Int
  let kind: ChunkKind
  let isRequired: Bool
  let storedSize: Int
  let size: Int
  let checksum: UInt32

  var end: Int { offset + Chunk.headerSize + storedSize }
}

/// Why a file cannot be read past some point.
struct Damage: Error, Sendable {
  enum Kind {
    case cut
    case malformed(String)
    case unreadable(SystemError)
  }

  let offset: Int
  let kind: Kind

  /// It follows the file's name.
  var description: String {
    switch kind {
    case .cut: "is cut short after byte \(offset.grouped)"
    case .malformed(let reason): "is damaged after byte \(offset.grouped): \(reason)"
    case .unreadable(let error): "cannot be read after byte \(offset.grouped): \(error.reason)"
    }
  }
}

/// Reads the chunks of a file in any order, from any thread.
struct ChunkReader: Sendable {
  private enum Source {
    case memory([UInt8])
    case file(FileDescriptor)
  }

  let name: String
  let size: Int
  private let source: Source

  /// A file up to this size is read at once, so that thousands can be open together.
  private static let smallFileBytes = 256 << 10
  /// A pipe is copied to a temporary file once it has given this much.
  private static let smallPipeBytes = 32 << 20

  /// `start` has been read from the file already. With `holdsAll`, it keeps the bytes and lets go of the file.
  init(_ file: FileDescriptor, name: String, after start: [UInt8], holdsAll: Bool) throws(Failure) {
    func size(of file: FileDescriptor) throws(Failure) -> Int {
      try attempt("read \(name)") { () throws(SystemError) in Int(try file.status().size) }
    }
    self.name = name
    var seekable = file
    let knownSize = file.isRegular(andAt: start.count) ? try size(of: file) : nil
    if holdsAll || knownSize ?? 0 <= Self.smallFileBytes {
      let limit = holdsAll ? .max : Self.smallPipeBytes
      let rest = try attempt("read \(name)") { () throws(SystemError) in try file.read(upTo: limit) }
      guard rest.count == limit else {
        source = .memory(start + rest)
        self.size = start.count + rest.count
        return
      }
      seekable = try ByteStream(file, after: start + rest).seekable(name: name, limit: Limits.copyBytes)
    }
    source = .file(seekable)
    self.size = try size(of: seekable)
  }

  /// Nil at the end of the file.
  func place(at offset: Int) throws(Damage) -> ChunkPlace? {
    guard offset < size else { return nil }
    let words = try bytes(offset..<offset + Chunk.headerSize, ofChunkAt: offset).withUnsafeBytes { header in
      (0..<5).map { header.loadUnaligned(fromByteOffset: $0 * 4, as: UInt32.self) }
    }
    let place = ChunkPlace(
      offset: offset, kind: ChunkKind(code: words[0]), isRequired: words[1] & 1 != 0, storedSize: Int(words[2]),
      size: Int(words[3]), checksum: words[4])
    guard place.storedSize <= 2 * Limits.chunkBytes,
      place.size <= min(Limits.chunkBytes, (place.storedSize + Chunk.headerSize) * Limits.chunkRatio)
    else { throw Damage(offset: offset, kind: .malformed("a chunk's length is impossible")) }
    guard place.end <= size else { throw Damage(offset: offset, kind: .cut) }
    return place
  }

  /// The chunk's payload as it is stored, once its checksum has been found right.
  func storedPayload(of place: ChunkPlace) throws(Damage) -> [UInt8] {
    let header = try bytes(place.offset..<place.offset + Chunk.checkedHeaderSize, ofChunkAt: place.offset)
    let stored = try bytes(place.offset + Chunk.headerSize..<place.end, ofChunkAt: place.offset)
    guard Compression.checksum(stored, after: Compression.checksum(header)) == place.checksum else {
      throw Damage(offset: place.offset, kind: .malformed("a checksum is wrong"))
    }
    return stored
  }

  /// What `body` makes of the chunk's payload.
  func decode<Result>(_ place: ChunkPlace, _ body: (ByteReader) throws(MalformedData) -> Result) throws(Damage)
    -> Result
  {
    let stored = try storedPayload(of: place)
    guard let payload = place.size == 0 ? [] : Zstandard().decompress(stored, size: place.size) else {
      throw Damage(offset: place.offset, kind: .malformed("a chunk does not decompress"))
    }
    do { return try payload.reading(body) } catch { throw Damage(offset: place.offset, kind: .malformed(error.reason)) }
  }

  /// For damage that comes to light after the file was opened.
  func failure(for damage: Damage) -> Failure {
    Failure(
      "\(name) \(damage.description).",
      "If it has not changed since it was opened, save what precedes that with: shark merge \(name.shellQuoted) -o NEW.shk"
    )
  }

  private func bytes(_ range: Range<Int>, ofChunkAt offset: Int) throws(Damage) -> [UInt8] {
    let found: [UInt8]
    switch source {
    case .memory(let all): found = Array(all[range.clamped(to: all.indices)])
    case .file(let file):
      do { found = try file.read(upTo: range.count, at: range.lowerBound) } catch {
        throw Damage(offset: offset, kind: .unreadable(error))
      }
    }
    guard found.count == range.count else { throw Damage(offset: offset, kind: .cut) }
    return found
  }
}
