import SharkModel

/// Finds the mistakes in a config's text that the JSON5 decoder passes over, or does not place.
struct ConfigProofreader {
  private struct Token {
    enum Kind { case sign, quoted, bare }

    let kind: Kind
    let text: String
    let line: Int

    func isSign(among signs: String) -> Bool { kind == .sign && signs.contains(text) }
  }

  private var tokens: [Token] = []

  init(_ text: String) {
    var (rest, line) = (Array(text.utf8)[...], 1)
    func take(_ count: Int) -> ArraySlice<UInt8> {
      let taken = rest.prefix(count)
      (rest, line) = (rest.dropFirst(count), line + taken.count { $0 == UInt8(ascii: "\n") })
      return taken
    }
    while let first = rest.first {
      let (start, kind, length) = (line, Self.kind(startingWith: first), Self.lengthOfFirstPart(of: rest))
      let isBlank = first <= 32 || rest.starts(with: "//".utf8) || rest.starts(with: "/*".utf8)
      let bytes = take(length)
      if isBlank { continue }
      let text = String(decoding: kind == .quoted ? bytes.dropFirst().dropLast() : bytes, as: UTF8.self)
      tokens.append(Token(kind: kind, text: text, line: start))
    }
  }

  private static func kind(startingWith byte: UInt8) -> Token.Kind {
    "{}[]:,".utf8.contains(byte) ? .sign : "\"'".utf8.contains(byte) ? .quoted : .bare
  }

  /// Of the token, comment or space that `text` starts with.
  private static func lengthOfFirstPart(of text: ArraySlice<UInt8>) -> Int {
    let first = text[text.startIndex]
    func length(upTo isEnd: (Int) -> Bool) -> Int {
      (text.indices.dropFirst().first(where: isEnd) ?? text.endIndex) - text.startIndex
    }
    if text.starts(with: "//".utf8) { return length { text[$0] == 10 || text[$0] == 13 } }
    if text.starts(with: "/*".utf8) {
      return length { $0 > text.startIndex + 1 && text[$0...].starts(with: "*/".utf8) } + 2
    }
    switch kind(startingWith: first) {
    case .sign: return 1
    case .bare where first <= 32: return 1
    case .bare:
      return length {
        text[$0] <= 32 || kind(startingWith: text[$0]) != .bare || text[$0...].starts(with: "//".utf8)
          || text[$0...].starts(with: "/*".utf8)
      }
    case .quoted:
      var isEscaped = false
      return 1
        + length { index in
          defer { isEscaped = !isEscaped && text[index] == UInt8(ascii: "\\") }
          return !isEscaped && text[index] == first
        }
    }
  }

  private func isKey(_ index: Int) -> Bool { tokens.dropFirst(index + 1).first?.isSign(among: ":") == true }

  /// The line of each key and of each item of a list, by its path. An item's part of a path is its index.
  var lines: [[String]: Int] {
    var lines: [[String]: Int] = [:]
    // For each open bracket: the current key, or the index of the current item.
    var open: [(name: String, index: Int?)] = []
    for (place, token) in tokens.enumerated() {
      if token.isSign(among: "}]") {
        _ = open.popLast()
      } else if let last = open.indices.last, let index = open[last].index, token.isSign(among: ",") {
        open[last] = (String(index + 1), index + 1)
      } else if let last = open.indices.last, isKey(place) || open[last].index != nil {
        if isKey(place) { open[last].name = token.text }
        lines[open.map(\.name)] = token.line
      }
      if token.isSign(among: "{") { open.append(("", nil)) }
      if token.isSign(among: "[") { open.append(("0", 0)) }
    }
    return lines
  }

  /// The decoder would keep one of the two, and say nothing.
  var repeatedKey: Failure? {
    var objects: [[String: Int]] = [[:]]
    for (index, token) in tokens.enumerated() {
      if token.isSign(among: "{") { objects.append([:]) }
      if token.isSign(among: "}") && objects.count > 1 { objects.removeLast() }
      guard isKey(index), let first = objects[objects.count - 1].updateValue(token.line, forKey: token.text) else {
        continue
      }
      return Failure(
        "line \(token.line): the key '\(token.text.prefix(80))' was given already, on line \(first).",
        "Keep one. A key that may repeat as a flag takes a list.")
    }
    return nil
  }

  /// The first of the usual mistakes, in a text that is known to be invalid.
  var syntaxMistake: String? {
    for (index, token) in tokens.enumerated() {
      let word = token.text.prefix(80)
      if token.kind == .bare && word.hasPrefix("#") { return "On line \(token.line), a comment must start with //." }
      if index > 0, token.kind != .sign || token.isSign(among: "{["), !tokens[index - 1].isSign(among: "{[:,") {
        return "On line \(token.line), a comma or a colon is missing before '\(word)'."
      }
      guard token.kind == .bare else { continue }
      let isValid =
        isKey(index)
        ? token.text.allSatisfy { $0.isLetter || $0.isNumber || "_$".contains($0) }
        : Double(token.text) != nil || ["true", "false", "null"].contains(token.text)
      if !isValid { return "On line \(token.line), \(word) needs quotes: \"\(word)\"" }
    }
    let (opened, closed) = (tokens.count { $0.isSign(among: "{[") }, tokens.count { $0.isSign(among: "}]") })
    return opened > closed ? "A bracket, a quote or a comment is not closed." : nil
  }
}
