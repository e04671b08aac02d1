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
