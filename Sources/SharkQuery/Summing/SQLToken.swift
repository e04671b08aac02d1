/// A word or a sign of a statement that SQLite has accepted. See sqlite.org/lang_keywords.html for the quotes.
struct SQLToken {
  enum Kind {
    /// A keyword or a name.
    case word
    case quotedName
    /// A text, a number, or one character of an operator.
    case other
  }

  let kind: Kind
  let range: Range<Int>
  /// In lower case, and without the quotes of a name.
  let text: String

  func isWord(among words: Set<String>) -> Bool { kind == .word && words.contains(text) }
  func isSign(_ sign: String) -> Bool { kind == .other && text == sign }
  var name: String? { kind == .other ? nil : text }

  /// Without blanks and comments.
  static func all(in bytes: [UInt8]) -> [SQLToken] {
    var tokens: [SQLToken] = []
    var start = 0
    while start < bytes.count {
      let (kind, end) = next(in: bytes, at: start)
      if let kind {
        let inner = kind == .quotedName ? bytes[start..<end].dropFirst().dropLast() : bytes[start..<end]
        tokens.append(
          SQLToken(kind: kind, range: start..<end, text: String(decoding: inner, as: UTF8.self).lowercased()))
      }
      start = end
    }
    return tokens
  }

  /// A doubled quote reads as two tokens, which matches nothing that is looked for.
  private static func next(in bytes: [UInt8], at start: Int) -> (kind: Kind?, end: Int) {
    func end(after closing: String, from first: Int) -> Int {
      bytes[min(first, bytes.count)...].firstRange(of: Array(closing.utf8))?.upperBound ?? bytes.count
    }
    let rest = bytes[start...]
    if rest.starts(with: "--".utf8) { return (nil, end(after: "\n", from: start)) }
    if rest.starts(with: "/*".utf8) { return (nil, end(after: "*/", from: start + 2)) }
    switch Unicode.Scalar(bytes[start]) {
    case "'": return (.other, end(after: "'", from: start + 1))
    case "\"": return (.quotedName, end(after: "\"", from: start + 1))
    case "`": return (.quotedName, end(after: "`", from: start + 1))
    case "[": return (.quotedName, end(after: "]", from: start + 1))
    case ..." ": return (nil, start + 1)
    case let first where isInWord(bytes[start]):
      return (("0"..."9").contains(first) ? .other : .word, rest.firstIndex { !isInWord($0) } ?? bytes.count)
    default: return (.other, start + 1)
    }
  }

  private static func isInWord(_ byte: UInt8) -> Bool {
    let character = Character(Unicode.Scalar(byte))
    return !character.isASCII || character.isLetter || character.isNumber || character == "_" || character == "$"
  }
}
