/// The names of languages whose symbols are their source's names with little more than a prefix.
enum SourceSpelling {
  typealias Name = (name: String, module: String)

  /// GHC writes each character that an assembler would not take as `z` or `Z`, and a letter.
  private static let haskellEscapes: [Character: [Character: Character]] = [
    "z": Dictionary(uniqueKeysWithValues: zip("abcdeghilmnpqrstuvz", "&|^$=>#.<-!+'\\/*_%z")),
    "Z": Dictionary(uniqueKeysWithValues: zip("LRMNCZ", "()[]:Z")),
  ]

  static func name(of symbol: String) -> Name? { fortran(symbol) ?? ocaml(symbol) ?? haskell(symbol) }

  /// gfortran's `__MODULE_MOD_NAME`.
  private static func fortran(_ symbol: String) -> Name? {
    guard symbol.hasPrefix("__"), let mark = symbol.firstRange(of: "_MOD_"),
      case let module = symbol[..<mark.lowerBound].dropFirst(2),
      !module.isEmpty, !module.contains(where: \.isUppercase)
    else { return nil }
    return ("\(module)::\(symbol[mark.upperBound...])", String(module))
  }

  /// `camlModule__name_123`, where OCaml 5.1 and later may have `.` or `$` for the last `__`. The number is the compiler's.
  static func ocaml(_ symbol: String, keepingNumber: Bool = false) -> Name? {
    guard symbol.hasPrefix("caml"), symbol.dropFirst(4).first?.isUppercase == true else { return nil }
    var path = symbol.dropFirst(4).replacing("__", with: ".")[...]
    if !path.contains("."), let mark = path.firstIndex(of: "$") { path.replaceSubrange(mark...mark, with: ".") }
    guard let dot = path.firstIndex(of: ".") else { return nil }
    let module = String(path[..<dot])
    // Anonymous functions differ in nothing else.
    if let mark = path.lastIndex(of: "_"), Int(path[mark...].dropFirst()) != nil, !path[..<mark].hasSuffix(".fun"),
      !keepingNumber
    {
      path = path[..<mark]
    }
    return (decodeOCaml(path), module)
  }

  /// Any character but a letter, a digit or `_` is written as `$` and two hexadecimal digits.
  private static func decodeOCaml(_ encoded: Substring) -> String {
    let parts = encoded.split(separator: "$", omittingEmptySubsequences: false)
    return parts[0]
      + parts.dropFirst().map { part in
        UInt8(part.prefix(2), radix: 16).map { "\(UnicodeScalar($0))\(part.dropFirst(2))" } ?? "$\(part)"
      }.joined()
  }

  /// `PACKAGE_Module_name_info`. The main package's name is left out. `isCertain` is for an image that GHC linked.
  static func haskell(_ symbol: String, isCertain: Bool = false) -> Name? {
    guard symbol.hasSuffix("_info") else { return nil }
    let parts = symbol.split(separator: "_", omittingEmptySubsequences: false).dropLast()
    guard (2...3).contains(parts.count), case let encoded = parts.suffix(2),
      let module = encoded.first.flatMap(decodeHaskell), let name = encoded.last.flatMap(decodeHaskell), !name.isEmpty,
      // A C library's `Prefix_get_info` has the same shape, but for a dot in the module's name.
      isCertain || module == "Main" || module.contains("."),
      module.split(separator: ".").allSatisfy({ $0.first?.isUppercase == true })
    else { return nil }
    return ("\(module).\(name)", module)
  }

  private static func decodeHaskell(_ encoded: Substring) -> String? {
    var rest = encoded
    var decoded = ""
    while let next = rest.popFirst() {
      guard let character = haskellEscapes[next].map({ escapes in rest.popFirst().flatMap { escapes[$0] } }) ?? next
      else { return nil }
      decoded.append(character)
    }
    return decoded
  }
}
