import CCompression

package enum Compression {
  /// The CRC-32 of zlib, PNG and `.gnu_debuglink`, continued from `previous`.
  package static func checksum(_ bytes: [UInt8], after previous: UInt32 = 0) -> UInt32 {
    bytes.isEmpty ? previous : UInt32(truncatingIfNeeded: crc32_z(UInt(previous), bytes, bytes.count))
  }

  /// Nil only where memory ran out.
  package static func gzip(_ bytes: [UInt8]) -> [UInt8]? {
    var stream = z_stream()
    // 16 added to the window size asks for gzip's framing.
    guard
      deflateInit2_(
        &stream, 4, Z_DEFLATED, 15 + 16, 8, Z_DEFAULT_STRATEGY, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size))
        == Z_OK
    else { return nil }
    defer { deflateEnd(&stream) }
    var (input, result, block) = (bytes, [UInt8](), [UInt8](repeating: 0, count: 1 << 20))
    let status = input.withUnsafeMutableBufferPointer { input in
      var (status, offered) = (Z_OK, 0)
      while status == Z_OK {
        if stream.avail_in == 0 {
          (stream.next_in, stream.avail_in) = (
            input.baseAddress?.advanced(by: offered), UInt32(min(input.count - offered, 1 << 30))
          )
          offered += Int(stream.avail_in)
        }
        block.withUnsafeMutableBufferPointer { block in
          (stream.next_out, stream.avail_out) = (block.baseAddress, UInt32(block.count))
          status = deflate(&stream, offered == input.count ? Z_FINISH : Z_NO_FLUSH)
        }
        result += block.dropLast(Int(stream.avail_out))
      }
      return status
    }
    return status == Z_STREAM_END ? result : nil
  }

  /// Nil where `bytes` are not xz, or hold more than `limit` bytes.
  package static func unxz(_ bytes: UnsafeRawBufferPointer, limit: Int) -> [UInt8]? {
    var capacity = max(1 << 16, bytes.count * 16)
    while true {
      var output = [UInt8](repeating: 0, count: min(capacity, limit))
      var (memory, read, written) = (UInt64(limit), 0, 0)
      let input = bytes.bindMemory(to: UInt8.self).baseAddress
      let status = lzma_stream_buffer_decode(
        &memory, 0, nil, input, &read, bytes.count, &output, &written, output.count)
      if status == LZMA_OK { return Array(output[..<written]) }
      guard status == LZMA_BUF_ERROR, capacity < limit else { return nil }
      capacity *= 4
    }
  }
}
