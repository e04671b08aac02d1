import SharkModel

/// A function's name, with or without its parameter list, or `/a regular expression/`.
package struct FunctionPattern: Hashable, Sendable, ExpressibleByStringLiteral {
  package let text: String

  package init(_ text: String) { self.text = text }
  package init(stringLiteral text: String) { self.text = text }

  /// For each function, whether it matches.
  func matches(in catalog: FunctionCatalog) throws(Failure) -> [Bool] {
    let functions = catalog.functions
    if let expression = try RegularExpression(between: text) {
      return functions.map {
        expression.isFound(in: $0.name) || (!$0.parameters.isEmpty && expression.isFound(in: $0.name + $0.parameters))
      }
    }
    var found = functions.map { Self.isName(text, of: $0) }
    for (id, distinction) in catalog.distinctions where functions[id].name + distinction == text {
      found[id.index] = true
    }
    // A Python function also answers to the end of its qualified name.
    let ending = "." + text
    for index in functions.indices where functions[index].library?.kind == .python {
      if functions[index].name.hasSuffix(ending) { found[index] = true }
    }
    // JIT code answers to its name without the path, or without the types.
    let lastPart = String(text.split(separator: ".").last ?? "")
    for index in functions.indices where functions[index].library?.kind == .jit && functions[index].name.has(lastPart) {
      if JITName(functions[index].name).answers(to: text) { found[index] = true }
    }
    if found.contains(true) { return found }
    // A report adds the words in which a shortened name differs from its lookalikes.
    if text.hasSuffix("]"), let open = text.ranges(of: " [").last, text[..<open.lowerBound].contains("…") {
      let words = text[open.upperBound...].dropLast().split(separator: " ")
      let lookalikes = try FunctionPattern(String(text[..<open.lowerBound])).matches(in: catalog)
      return zip(lookalikes, functions).map { $0 && Set(($1.name + $1.parameters).nameWords).isSuperset(of: words) }
    }
    // A report shortens template arguments to `<…>`, and that spelling, or none, stands for every instance.
    let bare = text.withoutTemplateArguments(leaving: "")
    guard bare == text || text.contains("…") else { return found }
    return functions.map {
      ($0.name.utf8.contains(UInt8(ascii: "<")) && $0.name.withoutTemplateArguments(leaving: "") == bare)
        || ($0.name.hasPrefix("static ") && Self.isName("static " + text, of: $0))
    }
  }

  private static func isName(_ text: String, of function: Function) -> Bool {
    let (typed, name) = (text.utf8, function.name.utf8)
    if typed.count == name.count { return text == function.name }
    if typed.count < name.count {
      // Swift's names, and imported ones, end with their parameter list.
      return name.starts(with: typed) && name.dropFirst(typed.count).first == UInt8(ascii: "(")
        && function.name.hasSuffixList(from: typed.count)
    }
    guard !function.parameters.isEmpty, typed.starts(with: name) else { return false }
    let (list, known) = (typed.dropFirst(name.count).filter { $0 != 32 }, function.parameters.utf8.filter { $0 != 32 })
    return list == known
      || (list.last == UInt8(ascii: ")") && known.starts(with: list)
        && known.lastIndex(of: UInt8(ascii: ")")) == list.count - 1)
  }

  func noMatch(in catalog: FunctionCatalog, flag: String) -> Failure {
    let named = catalog.functions.lazy.filter(\.isNamed)
    let overloads = named.filter { !$0.parameters.isEmpty && text.hasPrefix($0.name + "(") }.map {
      $0.name + $0.parameters
    }
    let nearest =
      overloads.isEmpty ? nearestNames(to: text, among: named.map(\.name), limit: 5) : Array(overloads.prefix(5))
    return Failure(
      "\(flag): no function in the session matches '\(text)'.",
      advice: nearest.isEmpty
        ? ["Names match whole; /…/ is a regular expression. A function that no sample met is not in the session."]
        : ["The nearest names:"] + nearest.map { "  " + $0.abridged })
  }
}

extension String {
  /// The identifiers and numbers in a function's name, with the marks of pointers and references.
  package var nameWords: [Substring] { split { !$0.isLetter && !$0.isNumber && !"_*&-".contains($0) } }

  /// For a list in an error. A C++ name can be megabytes long.
  var abridged: String {
    let longest = 400
    return utf8.count <= longest ? self : prefix(longest / 2) + "…" + suffix(longest / 2)
  }

  /// Whether the bracket at `offset` closes at the end, with only qualifiers after it.
  fileprivate func hasSuffixList(from offset: Int) -> Bool {
    var (depth, rest) = (0, utf8.dropFirst(offset))
    while let byte = rest.popFirst() {
      depth += byte == UInt8(ascii: "(") ? 1 : byte == UInt8(ascii: ")") ? -1 : 0
      if depth == 0 { break }
    }
    return depth == 0 && (rest.isEmpty || rest.starts(with: " const".utf8))
  }

  /// With each outermost `<…>` that follows a name replaced by `mark`. The brackets of operators, of Java's
  /// constructors and of Python's scopes stay.
  package func withoutTemplateArguments(leaving mark: String) -> String {
    var (result, depth, rest) = ([UInt8](), 0, Array(utf8)[...])
    let operators =
      ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"].map { Array(("operator" + $0).utf8) }
      + [
        "->", ".<init>", ".<clinit>", ".<locals>", ".<lambda>", ".<genexpr>", ".<listcomp>", ".<dictcomp>",
        ".<setcomp>",
      ]
      .map { Array($0.utf8) }
    while let byte = rest.first {
      let length =
        "o-.".utf8.contains(byte)
        ? operators.first { rest.starts(with: $0) }?.count ?? 1 : 1
      if byte == UInt8(ascii: "<") && rest.startIndex > 0 {
        if depth == 0 { result += mark.utf8 }
        depth += 1
      } else if depth == 0 {
        result += rest.prefix(length)
      } else if byte == UInt8(ascii: ">") {
        depth -= 1
      }
      rest = rest.dropFirst(length)
    }
    return depth == 0 ? String(decoding: result, as: UTF8.self) : self
  }
}
