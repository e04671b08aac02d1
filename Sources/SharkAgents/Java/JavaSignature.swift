/// The JVM's descriptors of types, as a programmer writes them.
package enum JavaSignature {
  private typealias Bytes = ArraySlice<UInt8>

  private static let primitives: [Unicode.Scalar: String] = [
    "B": "byte", "C": "char", "D": "double", "F": "float", "I": "int", "J": "long", "S": "short", "Z": "boolean",
    "V": "void",
  ]
  private static let lambdaMark = Array("$$Lambda".utf8)
  private static let slash = UInt8(ascii: "/")
  private static let dot = UInt8(ascii: ".")
  private static let digits = UInt8(ascii: "0")...UInt8(ascii: "9")

  /// `[Ljava/lang/String;` is `java.lang.String[]`.
  package static func typeName(_ descriptor: String) -> String {
    var rest = Bytes(descriptor.utf8)
    return takeType(from: &rest, keepsPackage: true)
  }

  /// `(I[Ljava/lang/String;)V` is `(int, String[])`.
  package static func parameters(_ descriptor: String) -> String {
    var rest = Bytes(descriptor.utf8).dropFirst().prefix { $0 != UInt8(ascii: ")") }
    var types: [String] = []
    while !rest.isEmpty { types.append(takeType(from: &rest, keepsPackage: false)) }
    return "(\(types.joined(separator: ", ")))"
  }

  private static func takeType(from rest: inout Bytes, keepsPackage: Bool) -> String {
    let dimensions = rest.prefix { $0 == UInt8(ascii: "[") }.count
    rest.removeFirst(dimensions)
    guard let kind = rest.popFirst().map(Unicode.Scalar.init) else { return "[unknown]" }
    let brackets = String(repeating: "[]", count: dimensions)
    guard kind == "L" else { return (primitives[kind] ?? "[unknown]") + brackets }
    let path = rest.prefix { $0 != UInt8(ascii: ";") }
    rest = rest[path.endIndex...].dropFirst()
    var name = withoutSerial(path)
    if !keepsPackage, let last = name.lastIndex(of: slash) { name = name[(last + 1)...] }
    return String(decoding: name.map { $0 == slash ? dot : $0 }, as: UTF8.self) + brackets
  }

  /// A lambda's class has a number and an address, such as `$$Lambda$14.0x800c01000`, which differ from run to run.
  private static func withoutSerial(_ path: Bytes) -> Bytes {
    if let lambda = path.indices.first(where: { path[$0] == lambdaMark[0] && path[$0...].starts(with: lambdaMark) }) {
      return path[..<(lambda + lambdaMark.count)]
    }
    // Java 11 puts a hidden class's number after a slash.
    if let last = path.lastIndex(of: slash), path[(last + 1)...].first.map(digits.contains) == true {
      return path[..<last]
    }
    return path.prefix { $0 != dot }
  }
}

extension String {
  /// The JVM writes a character past U+FFFF as two surrogates, of three bytes each.
  package init(modifiedUTF8 bytes: some Collection<UInt8>) {
    guard bytes.contains(0xED) else {
      self.init(decoding: bytes, as: UTF8.self)
      return
    }
    var units: [UInt16] = []
    for byte in bytes {
      if byte & 0xC0 == 0x80, let last = units.popLast() {
        units.append(last << 6 | UInt16(byte & 0x3F))
      } else {
        units.append(UInt16(byte < 0x80 ? byte : byte < 0xE0 ? byte & 0x1F : byte & 0x0F))
      }
    }
    self.init(decoding: units, as: UTF16.self)
  }
}
