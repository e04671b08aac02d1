/// What can be read off a symbol's spelling.
package enum SymbolName {
  private static let copySuffixes: Set<Substring> = [
    "cold", "isra", "constprop", "part", "llvm", "lto_priv", "localalias", "clone", "__uniq", "specialized", "abi0",
    "hot", "unlikely", "__part", "_omp_fn", "omp_outlined", "omp_outlined_debug__", "argprom", "argelim", "retelim",
    "memprof",
    "cfi_jt",
  ]

  /// Swift's entry point for top-level code that awaits. Its name is not mangled, but those of its parts end like any other's.
  private static let asyncMain = "async_Main"

  private static func isPartOfAsyncMain(_ symbol: String) -> Bool {
    symbol.utf8.starts(with: asyncMain.utf8) && isResumedPart(symbol)
  }

  /// Without its version (`@@GLIBC_2.34`) and the marks of a compiler's copies (`.cold`, `.isra.0`, `.llvm.123`).
  static func withoutSuffixes(_ symbol: String) -> String {
    if isPartOfAsyncMain(symbol) { return asyncMain }
    var text = symbol[...]
    if let at = symbol.utf8.dropFirst().firstIndex(of: UInt8(ascii: "@")), !symbol.utf8.contains(UInt8(ascii: "/")) {
      text = symbol[..<at]
    }
    guard text.utf8.contains(UInt8(ascii: ".")) else { return String(text) }
    if symbol.hasPrefix("_Z") && !isRust(String(text.prefix { $0 != "." })) && !text.contains("..")
      && !text.contains("$")
    {
      return withoutCPlusPlusSuffixes(text)
    }
    let parts = text.split(separator: ".", omittingEmptySubsequences: false)
    func isNumber(_ part: Substring) -> Bool {
      !part.isEmpty && part.allSatisfy(\.isHexDigit) && part.contains(where: \.isNumber)
    }
    var end = parts.count
    while end > 1 && (copySuffixes.contains(parts[end - 1]) || isNumber(parts[end - 1])) { end -= 1 }
    // Numbers alone are part of the name, as in Go's `main.main.func1.2`; after a mangled name they are not.
    let isMangled = symbol.hasPrefix("_Z") || symbol.hasPrefix("_R") || isSwift(symbol)
    while !isMangled && end < parts.count && !copySuffixes.contains(parts[end]) { end += 1 }
    return parts[..<end].joined(separator: ".")
  }

  /// A C++ symbol has no dot of its own, so any starts a suffix. But gcc names the parts of a coroutine after a type,
  /// `SYMBOL.Frame`, whose name is the coroutine's own symbol.
  private static func withoutCPlusPlusSuffixes(_ symbol: Substring) -> String {
    let stem = symbol.prefix { $0 != "." }
    let rest = symbol.dropFirst(stem.count)
    guard rest.hasPrefix(".Frame") || rest.hasPrefix(".frame") else { return String(stem) }
    let inner = stem.ranges(of: "_Z").dropFirst().first { start in
      let length = String(stem[start.lowerBound...].utf8.count + ".Frame".count)
      return stem[..<start.lowerBound].hasSuffix(length)
    }
    return String(inner.map { stem[$0.lowerBound...] } ?? symbol)
  }

  static func isSwift(_ symbol: String) -> Bool {
    symbol.hasPrefix("$s") || symbol.hasPrefix("$S") || symbol.hasPrefix("_$s")
  }

  /// Legacy Rust names are valid C++ too, and are told apart by the hash that they end with.
  static func isRust(_ symbol: String) -> Bool {
    symbol.hasPrefix("_R") || (symbol.hasPrefix("_ZN") && symbol.utf8.dropLast(17).suffix(3).elementsEqual("17h".utf8))
  }

  /// `std` for `std::vector<int>::size`; empty for a name in no scope.
  static func outermostScope(of name: Substring) -> String {
    let scope = name.utf8.prefix {
      $0 == UInt8(ascii: "_") || $0 >= 0x80 || (48...57).contains($0) || (97...122).contains($0 | 0x20)
    }
    return name.utf8.dropFirst(scope.count).starts(with: "::".utf8) ? String(decoding: scope, as: UTF8.self) : ""
  }

  /// A Swift symbol starts with its module, as a length and a name, or with a letter for the standard library.
  static func swiftModule(of symbol: String) -> String {
    let rest = symbol.drop { $0 == "_" }.dropFirst(2)
    let digits = rest.prefix(while: \.isNumber)
    guard let length = Int(digits) else { return "Swift" }
    return String(rest.dropFirst(digits.count).prefix(length))
  }

  /// `net/http` for `net/http.(*Server).Serve`.
  package static func goPackage(of name: String) -> String {
    let head = name.prefix { $0 != "[" && $0 != "(" }
    let lastPart = head.lastIndex(of: "/") ?? head.startIndex
    return head[lastPart...].firstIndex(of: ".").map { String(head[..<$0]) } ?? ""
  }

  /// Whether it is a Swift `async` function, or a part of one that resumes after an `await` (`TY0_`, `TQ0_`).
  package static func isSwiftAsync(_ symbol: String) -> Bool {
    guard isSwift(symbol) else { return isPartOfAsyncMain(symbol) }
    return symbol.hasSuffix("YaF") || symbol.hasSuffix("YaKF") || isResumedPart(symbol)
  }

  private static func isResumedPart(_ symbol: String) -> Bool {
    guard symbol.hasSuffix("_") else { return false }
    let tail = String(symbol.dropLast().reversed().drop(while: \.isNumber).prefix(2))
    return tail == "YT" || tail == "QT"
  }
}
