import Glibc
import SharkModel

/// Bytes that are read once, in order, through a buffer. What it returns holds until its next call.
package final class ByteStream {
  /// Fills some of the buffer, and returns how much; zero at the end.
  package typealias Source = (UnsafeMutableRawBufferPointer) throws(MalformedData) -> Int

  private let source: Source
  private let buffer = UnsafeMutableRawBufferPointer.allocate(byteCount: 2 * ByteStream.longestPiece, alignment: 8)
  private var held = 0..<0
  /// Why it ended early, if it did.
  package private(set) var damage: String?
  package private(set) var offset = 0
  /// The regular file that it reads from its start, if it does.
  package private(set) var file: FileDescriptor?

  package static let longestPiece = 1 << 19

  private static let excess = "it expands over \(Limits.streamRatio) times"

  /// What was read of a stream that expands past all reason is not worth the time that it would take.
  package func refuseExcess(name: String) throws(Failure) {
    guard damage != Self.excess else {
      throw Failure("cannot read \(name): \(Self.excess).", "If you trust it, decompress it into a file first.")
    }
  }

  package init(_ source: @escaping Source) { self.source = source }
  deinit { buffer.deallocate() }

  /// `start` has been read from the file already.
  package convenience init(_ file: FileDescriptor, after start: [UInt8] = []) {
    var start = start[...]
    let isFromStart = file.isRegular(andAt: start.count)
    self.init { buffer throws(MalformedData) in
      guard start.isEmpty else {
        let piece = start.prefix(buffer.count)
        buffer.copyBytes(from: piece)
        start = start.dropFirst(piece.count)
        return piece.count
      }
      do throws(SystemError) { return try file.read(into: buffer) } catch {
        throw MalformedData("it cannot be read: \(error.reason)")
      }
    }
    self.file = isFromStart ? file : nil
  }

  /// The stream without its gzip or zstd compression, if it has one.
  package var decompressed: ByteStream {
    let isGzip = peek(4).starts(with: Inflater.gzipMagic)
    guard isGzip || peek(4).starts(with: Inflater.zstdMagic) else { return self }
    let inflater = Inflater(isGzip: isGzip)
    var total = 0
    return ByteStream { buffer throws(MalformedData) in
      while true {
        guard total <= max(Limits.freeBytes, self.offset * Limits.streamRatio) else { throw MalformedData(Self.excess) }
        let (read, written) = try inflater.inflate(self.peek(1 << 16), into: buffer)
        self.skip(read)
        total += written
        if written > 0 || (read == 0 && inflater.isAtEnd) { return written }
        if read == 0 { throw MalformedData(self.damage ?? "its compression is cut short") }
      }
    }
  }

  /// The next `count` bytes, up to `longestPiece`; fewer only at the end.
  package func peek(_ count: Int) -> UnsafeRawBufferPointer {
    let count = min(count, Self.longestPiece)
    if held.count < count, let base = buffer.baseAddress {
      memmove(base, base + held.lowerBound, held.count)
      held = 0..<held.count
      while held.count < count && damage == nil {
        do {
          let added = try source(UnsafeMutableRawBufferPointer(rebasing: buffer[held.upperBound...]))
          if added == 0 { break }
          held = 0..<held.upperBound + added
        } catch { damage = error.reason }
      }
    }
    return UnsafeRawBufferPointer(rebasing: buffer[held.prefix(count)])
  }

  /// Returns whether there were as many.
  @discardableResult package func skip(_ count: Int) -> Bool {
    var left = count
    while left > 0, case let piece = peek(left).count, piece > 0 {
      (held, offset, left) = (held.dropFirst(piece), offset + piece, left - piece)
    }
    return left <= 0
  }

  /// Hands all that is left to `use`, and returns false as soon as that is over `limit`.
  package func drain<Thrown: Error>(limit: Int, to use: (UnsafeRawBufferPointer) throws(Thrown) -> Void) throws(Thrown)
    -> Bool
  {
    if (try? file?.status().size) ?? 0 > limit { return false }
    while case let piece = peek(Self.longestPiece), !piece.isEmpty, offset <= limit {
      try use(piece)
      skip(piece.count)
    }
    return offset <= limit
  }

  /// All of it as a file that can be read at any place: a nameless copy, unless it is such a file. Call it before `skip`.
  package func seekable(name: String, limit: Int) throws(Failure) -> FileDescriptor {
    if let file { return file }
    let folder = Files.temporaryFolder
    let (copy, fits) = try attempt("copy \(name) into \(folder)") { () throws(SystemError) in
      let copy = try FileDescriptor(namelessIn: folder)
      return (copy, try drain(limit: limit) { piece throws(SystemError) in try copy.write(piece) })
    }
    try refuseExcess(name: name)
    guard fits else {
      throw Failure(
        "cannot read \(name): it is over \(WeightUnit.bytes.describe(Int64(limit))).",
        "Decompress it into a file first.")
    }
    lseek(copy.number, 0, SEEK_SET)
    return copy
  }
}

extension FileDescriptor {
  package convenience init(namelessIn folder: String) throws(SystemError) {
    let path = "\(folder)/.shark-\(String(UInt64.random(in: 0 ... .max), radix: 36))"
    try self.init(path: path, flags: O_RDWR | O_CREAT | O_EXCL, mode: 0o600)
    unlink(path.systemText)
  }
}
