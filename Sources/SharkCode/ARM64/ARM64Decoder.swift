import CCapstone
import SharkModel
import SharkUnwind

/// Lists arm64 instructions through capstone. They have only one syntax.
struct ARM64Decoder: InstructionDecoder {
  func lines(of code: MachineCode, syntax: Syntax) -> [Listing.Line] {
    var handle = csh()
    guard cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) == CS_ERR_OK else { return [] }
    defer { cs_close(&handle) }
    guard let decoded = cs_malloc(handle) else { return [] }
    defer { cs_free(decoded, 1) }
    return ARM64Instruction.all(in: code.bytes).enumerated().map { index, instruction in
      let start = code.start.value &+ UInt64(index * ARM64Instruction.size)
      let isDecoded = withUnsafeBytes(of: instruction.word.littleEndian) { bytes in
        // capstone advances these three.
        var next = bytes.baseAddress?.assumingMemoryBound(to: UInt8.self)
        var count = bytes.count
        var address = start
        return cs_disasm_iter(handle, &next, &count, &address, decoded)
      }
      let text = instruction.newerSpelling ?? (isDecoded ? decoded.spelling : (".inst", instruction.word.hexadecimal))
      return Self.line(text, of: instruction, at: start)
    }
  }

  /// A thread's frame pointer is needed only to find a frame of dynamic size, whose height the code does not settle.
  func framePointerHeight(inFunction code: [UInt8], at offset: Int) -> UInt64? { nil }

  private static func line(_ text: Spelling, of instruction: ARM64Instruction, at address: UInt64) -> Listing.Line {
    var line = Listing.Line(
      address: address, size: ARM64Instruction.size, mnemonic: text.mnemonic, operands: text.operands)
    func lead(as flow: Listing.Line.Flow, by distance: Int64?) {
      line.flow = flow
      line.target = distance.map { address &+ UInt64(bitPattern: $0) }
      line.isIndirect = distance == nil
    }
    switch instruction.flow {
    case .next: break
    case .call(let distance): lead(as: .call, by: distance)
    case .jump(let distance): lead(as: .jump, by: distance)
    case .branch(let distance): lead(as: .branch, by: distance)
    case .return, .trap: line.flow = .stop
    }
    line.isReturn = instruction.flow == .return
    line.isPadding = instruction == .nop || instruction.word == 0
    return line
  }
}
