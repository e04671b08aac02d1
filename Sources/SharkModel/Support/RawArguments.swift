/// A command's arguments are bytes, and a string holds only Unicode. So each byte that is no part of a character
/// travels as one of the last code points for private use.
extension String {
  private static let firstEscape: UInt32 = 0x10_FE00

  package init(argument bytes: [UInt8]) {
    let isEscape = { (scalar: Unicode.Scalar) in scalar.value &- Self.firstEscape < 256 }
    if let text = String(validating: bytes, as: UTF8.self), !text.unicodeScalars.contains(where: isEscape) {
      self = text
    } else {
      self.init(UnicodeScalarView(bytes.compactMap { Unicode.Scalar(UInt32($0) + ($0 < 0x80 ? 0 : Self.firstEscape)) }))
    }
  }

  package var argumentBytes: [UInt8] {
    unicodeScalars.flatMap { UInt8(exactly: $0.value &- Self.firstEscape).map { [$0] } ?? Array($0.utf8) }
  }
}
