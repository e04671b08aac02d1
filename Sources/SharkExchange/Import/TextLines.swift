import SharkModel

/// The lines of a text, numbered from 1. Each ends at LF, CRLF or CR.
struct TextLines: Sequence, IteratorProtocol {
  private let text: UnsafeRawBufferPointer
  private var (start, number) = (0, 0)

  init(_ text: UnsafeRawBufferPointer) { self.text = text }

  static func isBreak(_ byte: UInt8) -> Bool { byte == 0x0A || byte == 0x0D }

  mutating func next() -> (number: Int, line: Slice<UnsafeRawBufferPointer>)? {
    guard start < text.count else { return nil }
    let line = text[start..<(text[start...].firstIndex(where: Self.isBreak) ?? text.count)]
    (start, number) = (line.endIndex + (text[line.endIndex...].starts(with: [0x0D, 0x0A]) ? 2 : 1), number + 1)
    return (number, line)
  }
}

/// A part of a text that is in memory.
typealias TextSlice = Slice<UnsafeRawBufferPointer>

extension UInt8 {
  var isBlank: Bool { self == 0x20 || self == 0x09 }
  var isDigit: Bool { self &- UInt8(ascii: "0") < 10 }
}

extension TextSlice {
  var trimmed: TextSlice {
    var rest = drop(while: \.isBlank)
    while rest.last?.isBlank == true { rest = rest.dropLast() }
    return rest
  }

  /// For numbers and keywords.
  var text: String { String(decoding: UnsafeRawBufferPointer(rebasing: self), as: UTF8.self) }

  /// For names, which stay apart where they differ only in bytes that are not UTF-8.
  var name: String { String(argument: Array(prefix(Limits.nameBytes))) }

  /// Takes the next word away, with the blanks before it. It is empty at the end.
  mutating func takeWord() -> TextSlice {
    let rest = drop(while: \.isBlank)
    let word = rest.prefix { !$0.isBlank }
    self = rest[word.endIndex...]
    return word
  }

  /// The value of decimal digits, or of hexadecimal ones after `0x`. Nil for anything else, and past 64 bits.
  var unsigned: UInt64? {
    let radix: UInt64 = starts(with: "0x".utf8) ? 16 : 10
    let digits = dropFirst(radix == 16 ? 2 : 0)
    var number: UInt64 = 0
    for byte in digits {
      let letter = (byte | 0x20) &- UInt8(ascii: "a")
      guard byte.isDigit || radix == 16 && letter < 6 else { return nil }
      let (shifted, isTooLarge) = number.multipliedReportingOverflow(by: radix)
      number = shifted &+ UInt64(byte.isDigit ? byte - UInt8(ascii: "0") : letter + 10)
      if isTooLarge || number < shifted { return nil }
    }
    return digits.isEmpty ? nil : number
  }
}
