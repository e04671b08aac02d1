/// The JVM's descriptors of types, as a programmer writes them.
package enum JavaSignature {
  private static let primitives: [Character: String] = [
    "B": "byte", "C": "char", "D": "double", "F": "float", "I": "int", "J": "long", "S": "short", "Z": "boolean",
    "V": "void",
  ]

  /// `[Ljava/lang/String;` is `java.lang.String[]`.
  package static func typeName(_ descriptor: String) -> String {
    var rest = descriptor[...]
    return takeType(from: &rest)
  }

  /// `(I[Ljava/lang/String;)V` is `(int, String[])`.
  package static func parameters(_ descriptor: String) -> String {
    var (rest, types) = (descriptor.dropFirst().prefix { $0 != ")" }, [Substring]())
    while !rest.isEmpty { types.append(takeType(from: &rest).split(separator: ".").last ?? "") }
    return "(\(types.joined(separator: ", ")))"
  }

  private static func takeType(from rest: inout Substring) -> String {
    let dimensions = rest.prefix { $0 == "[" }.count
    rest.removeFirst(dimensions)
    guard let kind = rest.popFirst() else { return "[unknown]" }
    var name = primitives[kind] ?? "[unknown]"
    if kind == "L" {
      let path = rest.prefix { $0 != ";" }
      rest = rest[path.endIndex...].dropFirst()
      name = withoutSerial(path).replacing("/", with: ".")
    }
    return name + String(repeating: "[]", count: dimensions)
  }

  /// A lambda's class has a number and an address, such as `$$Lambda$14.0x800c01000`, which differ from run to run.
  private static func withoutSerial(_ path: Substring) -> String {
    if let lambda = path.firstRange(of: "$$Lambda") { return String(path[..<lambda.upperBound]) }
    // Java 11 puts a hidden class's number after a slash.
    let isNumbered = path.split(separator: "/").last?.first?.isNumber == true
    return String(path[..<((isNumbered ? path.lastIndex(of: "/") : path.firstIndex(of: ".")) ?? path.endIndex)])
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
