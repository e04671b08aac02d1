import CPythonWalker
import SharkModel

/// What the walker copies of a code object.
package struct PythonCode: Hashable, Sendable {
  /// Qualified from Python 3.11 on.
  package var name: String
  package var file: String
  package var firstLine: Int32
  package var lineTable: [UInt8]

  /// Python holds a byte of a file name that is no part of a character as a lone surrogate.
  private static let escapedBytes: ClosedRange<UInt32> = 0xDC80...0xDCFF

  /// Reads a `shark_python_code` record. Nil where it is malformed.
  package static func decode(_ record: UnsafeRawBufferPointer) -> (identity: UInt64, code: PythonCode)? {
    let headerSize = MemoryLayout<shark_python_code>.size
    guard record.count >= headerSize else { return nil }
    let header = record.loadUnaligned(as: shark_python_code.self)
    let fileStart = headerSize + Int(header.name_bytes)
    let tableStart = fileStart + Int(header.file_bytes)
    guard tableStart + Int(header.line_table_bytes) == record.count,
      let name = text(in: record[headerSize..<fileStart], width: Int(header.name_width)),
      let file = text(in: record[fileStart..<tableStart], width: Int(header.file_width))
    else { return nil }
    let code = PythonCode(name: name, file: file, firstLine: header.first_line, lineTable: Array(record[tableStart...]))
    return (header.identity, code)
  }

  /// A Python string is an array of code points, each `width` bytes long.
  private static func text(in bytes: Slice<UnsafeRawBufferPointer>, width: Int) -> String? {
    guard [1, 2, 4].contains(width), bytes.count % width == 0 else { return nil }
    if width == 1 && bytes.allSatisfy({ $0 < 0x80 }) { return String(decoding: bytes, as: UTF8.self) }
    var encoded: [UInt8] = []
    for start in stride(from: bytes.startIndex, to: bytes.endIndex, by: width) {
      let point = bytes[start..<start + width].reversed().reduce(UInt32(0)) { $0 << 8 | UInt32($1) }
      if escapedBytes.contains(point) {
        encoded.append(UInt8(truncatingIfNeeded: point))
      } else {
        encoded += (Unicode.Scalar(point) ?? "\u{FFFD}").utf8
      }
    }
    return String(argument: encoded)
  }

  /// From 3.13, a call of a class runs `__init__` under a frame of the interpreter's own, which no traceback shows.
  package var isShim: Bool { name == "__init__" && file == "__init__" }
}
