import SharkModel

/// The classes and functions around each line of a source file. Before Python 3.11, a code object has no qualified name.
package struct PythonScopes {
  private struct Statement {
    let line: Int
    /// Such as `Shop.` or `main.<locals>.`
    let prefix: String
    /// The function or class that it defines, if any.
    let name: String?
    let isDecorator: Bool
  }

  private var statements: [Statement] = []

  /// Python itself allows no deeper indentation.
  private static let mostScopes = 100
  /// Enough of a statement to hold its keywords and its name.
  private static let headLength = 200

  package init(source: String) {
    var scopes: [(indent: Int, prefix: String)] = []
    var scanner = StatementScanner(Array(source.trimmingPrefix("\u{FEFF}").utf8))
    while let (line, indent, text) = scanner.next() {
      while let last = scopes.last, last.indent >= indent { scopes.removeLast() }
      let prefix = scopes.last?.prefix ?? ""
      let definition = Self.definition(in: text)
      statements.append(
        Statement(line: line, prefix: prefix, name: definition?.name, isDecorator: text.first == UInt8(ascii: "@")))
      guard let definition, scopes.count < Self.mostScopes else { continue }
      scopes.append((indent, prefix + definition.name + (definition.isClass ? "." : ".<locals>.")))
    }
  }

  /// Nil where the source does not show it, as when the file has changed since it was loaded.
  package func qualifiedName(of name: String, firstLine: Int) -> String? {
    let next = statements.partitionPoint { $0.line > firstLine }
    guard name != "<module>", next > 0 else { return nil }
    if name.hasPrefix("<") {
      // A lambda on the line of a `def` may be in its body or among its defaults.
      return statements[next - 1].name == nil ? statements[next - 1].prefix + name : nil
    }
    guard let statement = statements[(next - 1)...].first(where: { !$0.isDecorator }), statement.name == name else {
      return nil
    }
    return statement.prefix + name
  }

  private static func definition(in text: ArraySlice<UInt8>) -> (name: String, isClass: Bool)? {
    guard let first = text.first, "acd".utf8.contains(first) else { return nil }
    let words = text.prefix(headLength).split(maxSplits: 3) { " \t(:".utf8.contains($0) }
      .map { String(decoding: $0, as: UTF8.self) }.drop { $0 == "async" }
    guard let keyword = words.first, keyword == "def" || keyword == "class", let name = words.dropFirst().first else {
      return nil
    }
    return (name, keyword == "class")
  }
}

/// Splits source into logical lines, which go on through brackets, strings and backslashes.
private struct StatementScanner {
  private var rest: ArraySlice<UInt8>
  private var line = 1

  private static let newline = UInt8(ascii: "\n")
  private static let backslash = UInt8(ascii: "\\")
  private static let comment = UInt8(ascii: "#")

  init(_ bytes: [UInt8]) { rest = bytes[...] }

  /// `text` runs from the statement's first character to the end of the file. Blank lines and comments are passed over.
  mutating func next() -> (line: Int, indent: Int, text: ArraySlice<UInt8>)? {
    while !rest.isEmpty {
      let text = rest.drop { " \t\u{C}\r".utf8.contains($0) }
      let statement = (line, rest.count - text.count, text)
      skipStatement()
      if let first = text.first, first != Self.newline, first != Self.comment { return statement }
    }
    return nil
  }

  private mutating func take() -> UInt8? {
    if rest.first == Self.newline { line += 1 }
    return rest.popFirst()
  }

  private mutating func skipEscaped() {
    if take() == UInt8(ascii: "\r") && rest.first == Self.newline { _ = take() }
  }

  private mutating func skipStatement() {
    var depth = 0
    while let byte = take() {
      switch byte {
      case Self.newline where depth <= 0: return
      case Self.backslash: skipEscaped()
      case Self.comment: rest = rest.drop { $0 != Self.newline }
      case UInt8(ascii: "\""), UInt8(ascii: "'"): skipString(openedBy: byte)
      case UInt8(ascii: "("), UInt8(ascii: "["), UInt8(ascii: "{"): depth += 1
      case UInt8(ascii: ")"), UInt8(ascii: "]"), UInt8(ascii: "}"): depth -= 1
      default: break
      }
    }
  }

  private mutating func skipString(openedBy quote: UInt8) {
    let more = rest.starts(with: [quote, quote]) ? [quote, quote] : []
    rest = rest.dropFirst(more.count)
    while let byte = take() {
      if byte == Self.backslash { skipEscaped() }
      if byte == quote && rest.starts(with: more) { break }
    }
    rest = rest.dropFirst(more.count)
  }
}
