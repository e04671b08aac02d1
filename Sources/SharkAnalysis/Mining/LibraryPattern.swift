import SharkModel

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
