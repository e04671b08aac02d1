import SharkModel

/// A frame of a folded stack.
enum FoldedName {
  private static let tick = UInt8(ascii: "`")

  static func function(_ text: TextSlice) -> Function {
    let separator = endOfLibrary(in: text)
    let name = text[(separator.map { $0 + 1 } ?? text.startIndex)...].name
    if separator == nil && name == Function.async.name { return .async }
    let library = separator.map { Library(imported: text[..<$0].name) }
    return Function(name: name, library: library, kind: name == "[unknown]" ? .unnamed : .named)
  }

  /// The backtick of ``library`function``. In .NET's ``List`1`` one counts type parameters, and in Microsoft's C++ it
  /// opens a quotation.
  private static func endOfLibrary(in text: TextSlice) -> Int? {
    guard let place = text.firstIndex(of: tick), place > text.startIndex, let next = text[(place + 1)...].first else {
      return nil
    }
    let isArity = next == tick || next.isDigit && next != UInt8(ascii: "0")
    let isInName = text[..<place].contains { ":<(".utf8.contains($0) }
    return isArity || isInName ? nil : place
  }

  /// Whether the only frame of a line could be a function, and is not prose, a label or more numbers.
  static func isLikeFunction(_ text: TextSlice) -> Bool {
    guard let first = text.first, let last = text.last else { return false }
    let startsLikeNumber = first.isDigit && !text.starts(with: "0x".utf8) || "+-*".utf8.contains(first)
    let beforeBrackets = text.prefix { !"(<".utf8.contains($0) }
    let mostWords = 3
    return !startsLikeNumber && !":=,".utf8.contains(last)
      && beforeBrackets.split(whereSeparator: \.isBlank).count <= mostWords
  }
}
