import CCompression

/// Writes one gzip stream, a piece at a time.
package final class Deflater {
  /// zlib keeps a pointer to it, so it must not move.
  private let stream = UnsafeMutablePointer<z_stream>.allocate(capacity: 1)

  private static let level: Int32 = 4
  /// 16 added to the window size asks for gzip's framing.
  private static let windowBits: Int32 = 15 + 16
  private static let blockSize = 1 << 16

  /// Nil only where memory ran out.
  package init?() {
    stream.initialize(to: z_stream())
    let size = Int32(MemoryLayout<z_stream>.size)
    guard
      deflateInit2_(stream, Self.level, Z_DEFLATED, Self.windowBits, 8, Z_DEFAULT_STRATEGY, ZLIB_VERSION, size) == Z_OK
    else { return nil }
  }

  deinit {
    deflateEnd(stream)
    stream.deallocate()
  }

  /// The compressed bytes that are ready, which may be none.
  package func compress(_ bytes: [UInt8], isLast: Bool) -> [UInt8] {
    var result: [UInt8] = []
    for first in stride(from: 0, to: bytes.count, by: Self.blockSize) {
      var input = Array(bytes[first...].prefix(Self.blockSize))
      input.withUnsafeMutableBufferPointer { run(on: $0, flush: Z_NO_FLUSH, into: &result) }
    }
    if isLast { run(on: UnsafeMutableBufferPointer(start: nil, count: 0), flush: Z_FINISH, into: &result) }
    return result
  }

  private func run(on input: UnsafeMutableBufferPointer<UInt8>, flush: Int32, into result: inout [UInt8]) {
    stream.pointee.next_in = input.baseAddress
    stream.pointee.avail_in = UInt32(input.count)
    withUnsafeTemporaryAllocation(of: UInt8.self, capacity: Self.blockSize) { block in
      repeat {
        stream.pointee.next_out = block.baseAddress
        stream.pointee.avail_out = UInt32(block.count)
        deflate(stream, flush)
        result += block.dropLast(Int(stream.pointee.avail_out))
      } while stream.pointee.avail_out == 0
    }
  }
}
