/// A command's arguments and the names of files are bytes, and a string holds only Unicode. So each byte that is no part of a character
/// travels as one of the last code points for private use.
extension String {
  private static let firstEscape: UInt32 = 0x10_FE00
  private static let firstByteOfEscapes: UInt8 = 0xF4

  package init(argument bytes: [UInt8]) {
    let isEscape = { (scalar: Unicode.Scalar) in scalar.value &- Self.firstEscape < 256 }
    if let text = String(validating: bytes, as: UTF8.self), !text.unicodeScalars.contains(where: isEscape) {
      self = text
    } else {
      self.init(UnicodeScalarView(bytes.compactMap { Unicode.Scalar(UInt32($0) + ($0 < 0x80 ? 0 : Self.firstEscape)) }))
    }
  }

  /// From a C string.
  package init(systemText start: UnsafePointer<CChar>) {
    let length = (0...).first { start[$0] == 0 } ?? 0
    self.init(argument: Array(UnsafeRawBufferPointer(start: start, count: length)))
  }

  /// As a C string, for a system call.
  package var systemText: [CChar] {
    let hasEscapes = utf8.contains(Self.firstByteOfEscapes)
    return hasEscapes ? (argumentBytes + [0]).map(CChar.init(bitPattern:)) : Array(utf8CString)
  }

  /// The byte that a scalar stands for, if it is an escape.
  static func escapedByte(_ scalar: Unicode.Scalar) -> UInt8? { UInt8(exactly: scalar.value &- firstEscape) }

  package var argumentBytes: [UInt8] {
    unicodeScalars.flatMap { Self.escapedByte($0).map { [$0] } ?? Array($0.utf8) }
  }
}
