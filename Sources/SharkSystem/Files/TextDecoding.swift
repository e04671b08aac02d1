import SharkModel

/// The one place that undoes how editors and shells save text.
package enum TextDecoding {
  /// The text as UTF-8 with no byte order mark. UTF-16 is known by its mark, or by the zero bytes of its ASCII.
  package static func utf8(from bytes: [UInt8]) -> [UInt8] {
    if bytes.starts(with: [0xEF, 0xBB, 0xBF]) { return Array(bytes.dropFirst(3)) }
    guard let isLittleEndian = utf16IsLittleEndian(bytes) else { return bytes }
    let units = stride(from: 0, to: bytes.count - 1, by: 2).lazy.map { start -> UInt16 in
      let (first, second) = (UInt16(bytes[start]), UInt16(bytes[start + 1]))
      return isLittleEndian ? second << 8 | first : first << 8 | second
    }
    var result: [UInt8] = []
    result.reserveCapacity(bytes.count / 2)
    _ = transcode(units.drop { $0 == 0xFEFF }.makeIterator(), from: UTF16.self, to: UTF8.self, stoppingOnError: false) {
      result.append($0)
    }
    return result
  }

  private static func utf16IsLittleEndian(_ bytes: [UInt8]) -> Bool? {
    if bytes.starts(with: [0xFF, 0xFE]) { return true }
    if bytes.starts(with: [0xFE, 0xFF]) { return false }
    let pairs = min(bytes.count, 256) / 2
    let evenZeros = (0..<pairs).count { bytes[2 * $0] == 0 }
    let oddZeros = (0..<pairs).count { bytes[2 * $0 + 1] == 0 }
    if evenZeros == 0 && oddZeros * 2 > pairs { return true }
    if oddZeros == 0 && evenZeros * 2 > pairs { return false }
    return nil
  }
}
