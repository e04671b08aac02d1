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
  /// Whether the kernel puts no probe on the instruction that starts with these four bytes.
  private let refuses: @Sendable ([UInt8]) -> Bool

  package func canProbe(instruction bytes: [UInt8]) -> Bool { !refuses(bytes) }

  /// Nil for one that the kernel cannot fetch: with an index register, or by a symbol.
  package func operand(ofStaticProbe text: String) -> Operand? {
    let parts = text.split(separator: "@", maxSplits: 1)
    guard parts.count == 2, let size = Int(parts[0]), [1, 2, 4, 8].contains(size.magnitude) else { return nil }
    let place = parts[1]
    if let constant = Int64(place.trimmingPrefix("$")) {
      return Operand(fetch: "\\\(UInt64(bitPattern: constant))", size: size)
    }
    if let register = registers[String(place)] { return Operand(fetch: register, size: size) }
    // As in `-8(%rbp)`, and in `[sp, 12]`.
    let words = place.split { "()[], ".contains($0) }.map(String.init)
    let bases = words.compactMap { registers[$0] }
    let offsets = words.compactMap { Int32($0) }
    guard place.hasSuffix(")") || place.hasSuffix("]"), bases.count == 1, offsets.count <= 1,
      words.count == 1 + offsets.count
    else { return nil }
    let offset = offsets.first ?? 0
    return Operand(fetch: "\(offset < 0 ? "" : "+")\(offset)(\(bases[0]))", size: size)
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
      registers: registers
    ) { bytes in
      let refused: [UInt8] = [0x26, 0x2E, 0x36, 0x3E, 0xF0, 0x62, 0xCC, 0xF4]
      let harmless: [UInt8] = [0x64, 0x65, 0x66, 0x67, 0xF2, 0xF3]
      return bytes.first { !harmless.contains($0) }.map(refused.contains) != false
    }
  }()

  /// From AAPCS64, Go's internal ABI, and the kernel's arch/arm64/kernel/probes/decode-insn.c.
  fileprivate static let arm64: ProbeSyntax = {
    var registers = ["sp": "%sp"]
    for number in 0...30 { for width in ["x", "w"] { registers["\(width)\(number)"] = "%x\(number)" } }
    let native = Convention(arguments: ["%x0", "%x1", "%x2", "%x3"], result: "%x0")
    let go = Convention(arguments: native.arguments, result: native.result, owner: "%x28", stackTop: "+8(%x28)")
    return ProbeSyntax(stackPointer: "%sp", native: native, go: go, registers: registers) { bytes in
      let word = bytes.reversed().reduce(UInt32(0)) { $0 << 8 | UInt32($1) }
      let isExclusive = word & 0x3F80_0000 == 0x0800_0000
      let raisesException = word >> 24 == 0xD4
      let authenticatesBranch = word & 0xFE00_0800 == 0xD600_0800
      return bytes.count < 4 || isExclusive || raisesException || authenticatesBranch
    }
  }()
}

extension Architecture {
  /// Nil where Shark cannot probe its code.
  package var probeSyntax: ProbeSyntax? { self == .amd64 ? .amd64 : self == .arm64 ? .arm64 : nil }
}
