import CCompression

/// Decompresses a gzip or zstd stream, which may be several joined end to end, piece by piece.
package final class Inflater {
  private let gzip: UnsafeMutablePointer<z_stream>?
  private let zstd: OpaquePointer?
  /// Whether what it has been given so far ends where a stream does.
  package private(set) var isAtEnd = false

  package static let gzipMagic: [UInt8] = [0x1F, 0x8B]
  package static let zstdMagic: [UInt8] = [0x28, 0xB5, 0x2F, 0xFD]

  package init(isGzip: Bool) {
    (gzip, zstd) = isGzip ? (.allocate(capacity: 1), nil) : (nil, ZSTD_createDCtx())
    gzip?.initialize(to: z_stream())
    // 16 added to the window size asks for gzip's framing.
    if let gzip { inflateInit2_(gzip, 15 + 16, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size)) }
  }

  deinit {
    if let gzip { inflateEnd(gzip) }
    gzip?.deallocate()
    ZSTD_freeDCtx(zstd)
  }

  /// Returns how much it took and how much it gave. Where both are zero, it needs more input.
  package func inflate(_ input: UnsafeRawBufferPointer, into output: UnsafeMutableRawBufferPointer)
    throws(MalformedData) -> (read: Int, written: Int)
  {
    guard let gzip else {
      var (source, target) = (
        ZSTD_inBuffer(src: input.baseAddress, size: input.count, pos: 0),
        ZSTD_outBuffer(dst: output.baseAddress, size: output.count, pos: 0)
      )
      let result = ZSTD_decompressStream(zstd, &target, &source)
      guard ZSTD_isError(result) == 0 else { throw MalformedData("it does not decompress") }
      if source.pos + target.pos > 0 { isAtEnd = result == 0 }
      return (source.pos, target.pos)
    }
    if isAtEnd && input.isEmpty { return (0, 0) }
    if isAtEnd { inflateReset(gzip) }
    let (offered, room) = (min(input.count, 1 << 30), min(output.count, 1 << 30))
    (gzip.pointee.next_in, gzip.pointee.avail_in) = (
      UnsafeMutablePointer(mutating: input.assumingMemoryBound(to: UInt8.self).baseAddress), UInt32(offered)
    )
    (gzip.pointee.next_out, gzip.pointee.avail_out) = (
      output.assumingMemoryBound(to: UInt8.self).baseAddress, UInt32(room)
    )
    let status = CCompression.inflate(gzip, Z_NO_FLUSH)
    guard [Z_OK, Z_STREAM_END, Z_BUF_ERROR].contains(status) else { throw MalformedData("it does not decompress") }
    isAtEnd = status == Z_STREAM_END
    return (offered - Int(gzip.pointee.avail_in), room - Int(gzip.pointee.avail_out))
  }
}
