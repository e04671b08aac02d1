import CDemangle
import Glibc
import SharkModel

extension Function {
  /// The function that a linker symbol stands for: demangled, and without the suffixes of the compiler's copies.
  package init(symbol: String, library: Library?) {
    let plain = SymbolName.withoutSuffixes(symbol)
    self.init(name: plain, library: library)
    // The demanglers use stack in proportion to the length, so an absurd name stays as it is.
    guard plain.utf8.count <= 16 << 10 else { return }
    if let rust = Demangler.rust(plain) {
      name = rust
      module = SymbolName.outermostScope(of: rust.drop { "<&*".contains($0) })
    } else if let operation = SwiftCounting.operation(of: plain) {
      name = operation
    } else if let (title, list) = Demangler.cPlusPlus(plain) {
      (name, parameters, module) = (title, list, SymbolName.outermostScope(of: title[...]))
    } else if let swift = Demangler.swift(plain) {
      (name, module) = (swift, Demangler.extendingModule(of: plain) ?? SymbolName.swiftModule(of: plain))
    } else if let (title, list) = Demangler.d(plain) {
      name = title
      parameters = list
      module = String(title.prefix { $0 != "." })
    } else if let spelt = SourceSpelling.name(of: plain) {
      name = spelt.name
      module = spelt.module
    }
  }
}

enum Demangler {
  private static func taking(_ text: UnsafeMutablePointer<CChar>?) -> String? {
    defer { free(text) }
    return text.map { String(cString: $0) }
  }

  /// libiberty leaves out the hash.
  static func rust(_ symbol: String) -> String? {
    SymbolName.isRust(symbol) ? taking(rust_demangle(symbol, DMGL_RUST)) : nil
  }

  static func cPlusPlus(_ symbol: String) -> (name: String, parameters: String)? {
    guard symbol.hasPrefix("_Z"),
      let text = taking(cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT))
    else { return nil }
    return splittingParameters(of: text)
  }

  static func d(_ symbol: String) -> (name: String, parameters: String)? {
    guard symbol.hasPrefix("_D") else { return nil }
    return taking(dlang_demangle(symbol, DMGL_DLANG)).map(splittingParameters)
  }

  private static func splittingParameters(of text: String) -> (name: String, parameters: String) {
    let bytes = Array(text.utf8)
    // The parameter list is the last bracket, and only qualifiers may follow it.
    guard let close = bytes.lastIndex(of: UInt8(ascii: ")")),
      bytes[(close + 1)...].allSatisfy({ $0 == UInt8(ascii: " ") || $0 == UInt8(ascii: "&") || $0 >= UInt8(ascii: "a") }
      )
    else { return (text, "") }
    var (open, depth) = (close, 1)
    while depth > 0 && open > 0 {
      open -= 1
      depth += bytes[open] == UInt8(ascii: ")") ? 1 : bytes[open] == UInt8(ascii: "(") ? -1 : 0
    }
    var name = String(decoding: bytes[..<open], as: UTF8.self)
    if bytes.contains(UInt8(ascii: "[")) { name = name.replacing("[abi:cxx11]", with: "") }
    return open == 0 ? (text, "") : (name, String(decoding: bytes[open...], as: UTF8.self))
  }

  /// The module of the extension that a Swift symbol is in. A symbol starts with its context, and an extension's ends
  /// with an `E`. Its module may be spelled with pieces of earlier words, so the runtime reads that part.
  static func extendingModule(of symbol: String) -> String? {
    let (bytes, opening) = (Array(symbol.utf8), "(extension in ")
    for end in bytes.indices.lazy.filter({ bytes[$0] == UInt8(ascii: "E") }).prefix(8) {
      guard let context = taking(swift_demangle(symbol, end + 1, nil, nil, 0)), context.hasPrefix(opening) else {
        continue
      }
      return String(context.dropFirst(opening.count).prefix { $0 != ")" })
    }
    return nil
  }

  static func swift(_ symbol: String) -> String? {
    guard SymbolName.isSwift(symbol),
      var name = taking(_swift_backtrace_demangle(symbol, symbol.utf8.count, nil, nil))?[...], name != symbol
    else { return nil }
    // These mark the optimiser's copies of a function, which count with it.
    while let prefix = ["specialized ", "merged "].first(where: name.hasPrefix) { name = name.dropFirst(prefix.count) }
    return name.hasSuffix(" in ") ? name + "top-level code" : String(name)
  }
}
