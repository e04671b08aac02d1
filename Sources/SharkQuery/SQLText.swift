import SharkModel

/// The text of a statement, to show a place in it.
struct SQLText {
  let bytes: [UInt8]

  /// Of a long line, this many characters are shown on each side of the place.
  private static let reach = 50

  init(_ text: String) { bytes = Array(text.utf8) }

  /// Just past its last word.
  var end: Int { bytes.lastIndex { $0 > UInt8(ascii: " ") }.map { $0 + 1 } ?? 0 }

  func firstWord(from start: Int) -> Int { bytes[start...].firstIndex { $0 > UInt8(ascii: " ") } ?? start }

  /// Where it first stands by itself, in any letter case.
  func place(ofWord word: String, from start: Int) -> Int? {
    func lowered(_ byte: UInt8) -> UInt8 { (UInt8(ascii: "A")...UInt8(ascii: "Z")).contains(byte) ? byte | 0x20 : byte }
    func isInWord(_ index: Int) -> Bool {
      guard bytes.indices.contains(index), case let character = Character(Unicode.Scalar(bytes[index])) else {
        return false
      }
      return character.isLetter || character.isNumber || character == "_"
    }
    let wanted = word.utf8.map(lowered)
    return bytes.indices[start...].first {
      bytes[$0...].lazy.map(lowered).starts(with: wanted) && !isInWord($0 - 1) && !isInWord($0 + wanted.count)
    }
  }

  func failure(_ message: String, at offset: Int?, _ advice: String...) -> Failure {
    failure(message, at: offset, advice: advice)
  }

  /// With the line that has the place, and a mark under it.
  func failure(_ message: String, at offset: Int?, advice: [String]) -> Failure {
    guard let offset, offset <= bytes.count else {
      return Failure("cannot run the statement: \(message).", advice: advice)
    }
    let newline = UInt8(ascii: "\n")
    let lineStart = bytes[..<offset].lastIndex(of: newline).map { $0 + 1 } ?? 0
    let line = bytes[..<offset].count { $0 == newline } + 1
    func text(_ part: ArraySlice<UInt8>) -> String {
      String(decoding: part.map { max($0, UInt8(ascii: " ")) }, as: UTF8.self)
    }
    let before = text(bytes[lineStart..<offset])
    let after = text(bytes[offset...].prefix { $0 != newline })
    let head = (before.count > Self.reach ? "…" : "") + before.suffix(Self.reach)
    let tail = after.prefix(Self.reach) + (after.count > Self.reach ? "…" : "")
    return Failure(
      "line \(line), column \(before.count + 1) of the statement: \(message).",
      advice: ["  " + head + tail, String(repeating: " ", count: 2 + head.count) + "^"] + advice)
  }
}
