import CCompression

package enum Compression {
  /// The CRC-32 of zlib, PNG and `.gnu_debuglink`, continued from `previous`.
  package static func checksum(_ bytes: [UInt8], after previous: UInt32 = 0) -> UInt32 {
    bytes.isEmpty ? previous : UInt32(truncatingIfNeeded: crc32_z(UInt(previous), bytes, bytes.count))
  }

  /// Nil only where memory ran out.
  package static func gzip(_ bytes: [UInt8]) -> [UInt8]? {
    Deflater()?.compress(bytes, isLast: true)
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
