import SharkModel

/// How a uprobe's definition names what to fetch, on one architecture. The kernel's uprobetracer.rst has the syntax.
package struct ProbeSyntax: Sendable {
  /// Where a function's arguments and result are. `owner` and `stackTop` are for code whose stacks move between threads.
  package struct Convention: Sendable {
    package let arguments: [String]
    package let result: String
    package var owner = ProbeSyntax.nothing
    package var stackTop = ProbeSyntax.nothing
  }

  /// One argument of a USDT probe.
  package struct Operand: Equatable, Sendable {
    package let fetch: String
    /// In bytes, and negative for a signed value.
    package let size: Int

    /// The value within the 64 bits that were fetched.
    package func value(in word: Int64) -> Int64 {
      let unused = Int64(64 - 8 * abs(size))
      return size < 0 ? (word << unused) >> unused : Int64(bitPattern: UInt64(bitPattern: word << unused) >> unused)
    }
  }

  package static let nothing = "\\0"

  package let stackPointer: String
  package let native: Convention
  package let go: Convention
  /// From each name of a register, whatever its width, to the kernel's.
  private let registers: [String: String]
  /// The kernel puts no probe on an instruction with one of these.
  private let refusedPrefixes: Set<UInt8>
  private let otherPrefixes: Set<UInt8>

  package func canProbe(instruction bytes: some Sequence<UInt8>) -> Bool {
    bytes.first { !otherPrefixes.contains($0) }.map(refusedPrefixes.contains) == false
  }

  /// Nil for one that the kernel cannot fetch: with an index register, or by a symbol.
  package func operand(ofStaticProbe text: String) -> Operand? {
    let parts = text.split(separator: "@", maxSplits: 1)
    guard parts.count == 2, let size = Int(parts[0]), [1, 2, 4, 8].contains(size.magnitude) else { return nil }
    let place = parts[1]
    if place.hasPrefix("$") {
      return Int64(place.dropFirst()).map { Operand(fetch: "\\\(UInt64(bitPattern: $0))", size: size) }
    }
    if let register = registers[String(place)] { return Operand(fetch: register, size: size) }
    guard let open = place.firstIndex(of: "("), place.hasSuffix(")"),
      let base = registers[String(place[open...].dropFirst().dropLast())],
      let offset = open == place.startIndex ? 0 : Int32(place[..<open])
    else { return nil }
    return Operand(fetch: "\(offset < 0 ? "" : "+")\(offset)(\(base))", size: size)
  }

  /// From the System V psABI, Go's internal ABI, and the kernel's arch/x86/kernel/uprobes.c.
  fileprivate static let amd64: ProbeSyntax = {
    var registers: [String: String] = [:]
    for name in ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"] {
      let lowByte = name.hasSuffix("x") ? name.dropLast() + "l" : name + "l"
      for spelling in ["r" + name, "e" + name, name, String(lowByte)] { registers["%" + spelling] = "%" + name }
    }
    for number in 8...15 { for suffix in ["", "d", "w", "b"] { registers["%r\(number)\(suffix)"] = "%r\(number)" } }
    return ProbeSyntax(
      stackPointer: "%sp", native: Convention(arguments: ["%di", "%si", "%dx", "%cx"], result: "%ax"),
      go: Convention(arguments: ["%ax", "%bx", "%cx", "%di"], result: "%ax", owner: "%r14", stackTop: "+8(%r14)"),
      registers: registers, refusedPrefixes: [0x26, 0x2E, 0x36, 0x3E, 0xF0, 0x62, 0xCC, 0xF4],
      otherPrefixes: [0x64, 0x65, 0x66, 0x67, 0xF2, 0xF3])
  }()
}

extension Architecture {
  /// Nil where Shark cannot probe its code.
  package var probeSyntax: ProbeSyntax? { self == .amd64 ? .amd64 : nil }
}
