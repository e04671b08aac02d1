import CCapstone
import SharkModel

/// Lists x86-64 instructions through capstone.
struct X8664Decoder: InstructionDecoder {
  /// In bytes.
  static let longestInstruction = 15

  func lines(of code: MachineCode, syntax: Syntax) -> [Listing.Line] {
    var handle = csh()
    guard cs_open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK else { return [] }
    defer { cs_close(&handle) }
    if syntax == .att { cs_option(handle, CS_OPT_SYNTAX, Int(CS_OPT_SYNTAX_ATT.rawValue)) }
    guard let decoded = cs_malloc(handle) else { return [] }
    defer { cs_free(decoded, 1) }
    var lines: [Listing.Line] = []
    lines.reserveCapacity(code.bytes.count / 4)
    code.bytes.withUnsafeBufferPointer { bytes in
      var offset = 0
      while offset < bytes.count {
        let start = code.start.value &+ UInt64(offset)
        // capstone advances these three.
        var next = bytes.baseAddress.map { $0 + offset }
        var count = bytes.count - offset
        var address = start
        let isDecoded = cs_disasm_iter(handle, &next, &count, &address, decoded)
        let line =
          isDecoded ? Listing.Line(decoded, bytes: bytes[offset...]) : Self.undecoded(bytes[offset...], at: start)
        lines.append(line)
        offset += line.size
      }
    }
    return lines
  }

  func framePointerHeight(inFunction code: [UInt8], at offset: Int) -> UInt64? {
    X8664StackHeights(ofFunction: code)[offset]
  }

  private static func undecoded(_ bytes: Slice<UnsafeBufferPointer<UInt8>>, at address: UInt64) -> Listing.Line {
    let raw = bytes.prefix(undecodedLength(of: Array(bytes.prefix(longestInstruction))))
    let operands = raw.map(\.hexadecimal).joined(separator: ", ")
    return Listing.Line(address: address, size: raw.count, mnemonic: ".byte", operands: operands)
  }

  /// capstone lacks some vector instructions. Their length follows from their form, so what comes next still decodes.
  private static func undecodedLength(of bytes: [UInt8]) -> Int {
    guard let prefix = [0x62: 4, 0xC4: 3, 0xC5: 2][bytes[0]], bytes.count > prefix + 1 else { return 1 }
    let map = prefix == 2 ? 1 : bytes[1] & 7
    let opcode = bytes[prefix]
    let form = bytes[prefix + 1]
    let hasIndex = form >> 6 != 3 && form & 7 == 4
    let base = hasIndex ? bytes.dropFirst(prefix + 2).first ?? 0 : form
    let displacement = form >> 6 == 1 ? 1 : form >> 6 == 2 || (form >> 6 == 0 && base & 7 == 5) ? 4 : 0
    let hasImmediate = map == 3 || (map == 1 && [0x70, 0x71, 0x72, 0x73, 0xC2, 0xC4, 0xC5, 0xC6].contains(opcode))
    return prefix + 2 + (hasIndex ? 1 : 0) + displacement + (hasImmediate ? 1 : 0)
  }
}

extension Listing.Line {
  fileprivate init(_ decoded: UnsafeMutablePointer<cs_insn>, bytes: Slice<UnsafeBufferPointer<UInt8>>) {
    address = decoded.pointee.address
    size = Int(decoded.pointee.size)
    (mnemonic, operands) = decoded.spelling
    let operation = x86_insn(decoded.pointee.id)
    isPadding = operation == X86_INS_NOP || operation == X86_INS_INT3
    isReturn = operation == X86_INS_RET
    switch operation {
    case X86_INS_CALL: flow = .call
    case X86_INS_JMP: flow = .jump
    case X86_INS_RET, X86_INS_UD2, X86_INS_HLT, X86_INS_INT3: flow = .stop
    case X86_INS_LOOP, X86_INS_LOOPE, X86_INS_LOOPNE: flow = .branch
    default:
      flow = mnemonic.utf8.first == UInt8(ascii: "j") || mnemonic.utf8.starts(with: "bnd j".utf8) ? .branch : .next
    }
    guard flow != .next && flow != .stop else { return }
    target = UInt64(operands.hasPrefix("0x") ? operands.dropFirst(2) : operands[...], radix: 16)
    isIndirect = target == nil
    // `call [rip + n]` and `jmp [rip + n]` end with FF 15 or FF 25, and n.
    let tail = Array(bytes.prefix(size).suffix(6))
    guard isIndirect, tail.count == 6, tail[0] == 0xFF, tail[1] == 0x15 || tail[1] == 0x25 else { return }
    let offset = tail.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: 2, as: Int32.self) }
    target = address &+ UInt64(size) &+ UInt64(truncatingIfNeeded: offset)
  }
}
