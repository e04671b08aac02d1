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
    if found.contains(true) { return found }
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
        : ["The nearest names:"] + nearest.map { "  " + $0 })
  }
}

extension String {
  /// Whether the bracket at `offset` closes at the end, with only qualifiers after it.
  fileprivate func hasSuffixList(from offset: Int) -> Bool {
    var (depth, rest) = (0, utf8.dropFirst(offset))
    while let byte = rest.popFirst() {
      depth += byte == UInt8(ascii: "(") ? 1 : byte == UInt8(ascii: ")") ? -1 : 0
      if depth == 0 { break }
    }
    return depth == 0 && (rest.isEmpty || rest.starts(with: " const".utf8))
  }

  /// With each outermost `<…>` that follows a name replaced by `mark`. The brackets of operators and of Java's constructors stay.
  package func withoutTemplateArguments(leaving mark: String) -> String {
    var (result, depth, rest) = ([UInt8](), 0, Array(utf8)[...])
    let operators =
      ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"].map { Array(("operator" + $0).utf8) }
      + ["->", ".<init>", ".<clinit>"].map { Array($0.utf8) }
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

/// A library's file name or stem, `module:NAME`, or `/a regular expression/`.
package struct LibraryPattern: Hashable, Sendable, ExpressibleByStringLiteral {
  package let text: String

  package init(_ text: String) { self.text = text }
  package init(stringLiteral text: String) { self.text = text }

  func matcher() throws(Failure) -> (Function) -> Bool {
    if text.hasPrefix("module:") {
      let name = String(text.dropFirst(7))
      if let expression = try RegularExpression(between: name) { return { expression.isFound(in: $0.moduleName) } }
      return { !name.isEmpty && $0.moduleName == name }
    }
    let expression = try RegularExpression(between: text)
    var known: [String: Bool] = [:]
    return { function in
      guard let library = function.library else { return false }
      if library.path == text { return true }
      if let answer = known[library.name] { return answer }
      let answer = expression?.isFound(in: library.name) ?? library.spellings.contains(text)
      known[library.name] = answer
      return answer
    }
  }

  func noMatch(among functions: [Function], flag: String) -> Failure {
    let modules = Set(functions.lazy.map(\.moduleName)).filter { !$0.isEmpty }.map { "module:" + $0 }
    let names = text.hasPrefix("module:") ? modules : Array(Set(functions.lazy.compactMap(\.library?.name)))
    let nearest = nearestNames(to: text, among: names + modules, limit: 5)
    let listed = nearest.isEmpty ? names.sorted().prefix(12) : nearest[...]
    return Failure(
      "\(flag): no library in the session matches '\(text)'.",
      listed.isEmpty
        ? "The session names none."
        : "\(nearest.isEmpty ? "It has" : "The nearest names"): \(listed.joined(separator: ", "))")
  }
}

extension Library {
  /// `libpython3.11.so.1.0` also answers to `libpython3.11.so.1`, `libpython3.11.so`, `libpython3.11` and `libpython3`;
  /// `libc-2.31.so` to `libc`, and `[kernel]` to `kernel`.
  /// In a comparison, `OLD|NEW` answers to both.
  var spellings: [String] {
    if name.contains("|") { return [name] + name.split(separator: "|").flatMap { Library(name: String($0)).spellings } }
    if name.hasPrefix("[") && name.hasSuffix("]") { return [name, String(name.dropFirst().dropLast())] }
    let ends = name.indices.filter {
      name[$0] == "." || (name[$0] == "-" && name[name.index(after: $0)...].first?.isNumber == true)
    }
    return [name] + ends.map { String(name[..<$0]) }
  }
}

extension Function {
  /// An imported name brings no module, but a C++ or Rust one shows it.
  var moduleName: String {
    guard module.isEmpty, let colon = name.utf8.firstIndex(of: UInt8(ascii: ":")), name[colon...].hasPrefix("::") else {
      return module
    }
    return name[..<colon].allSatisfy { $0.isLetter || $0.isNumber || $0 == "_" } ? String(name[..<colon]) : ""
  }
}
