import CCapstone
import SharkUnwind

/// Through capstone.
final class X8664StepDecoder: StepDecoder {
  private var handle = csh()
  private let decoded: UnsafeMutablePointer<cs_insn>
  /// By capstone's number: the register that a name is, or is a part of.
  private var registers = [Register?](repeating: nil, count: Int(X86_REG_ENDING.rawValue))

  private static let wordSize: Int64 = 8
  /// In DWARF's order, each with the names of its parts.
  private static let names: [[x86_reg]] = [
    [X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH],
    [X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH],
    [X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH],
    [X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH],
    [X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL], [X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL],
    [X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL], [X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL],
    [X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B], [X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B],
    [X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B], [X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B],
    [X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B], [X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B],
    [X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B], [X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B],
  ]

  init?(_ set: RegisterSet) {
    guard cs_open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK else { return nil }
    cs_option(handle, CS_OPT_DETAIL, Int(CS_OPT_ON.rawValue))
    guard let decoded = cs_malloc(handle) else { return nil }
    self.decoded = decoded
    for (register, names) in zip(set.dwarf, Self.names) {
      for name in names { registers[Int(name.rawValue)] = register }
    }
  }

  deinit {
    cs_free(decoded, 1)
    cs_close(&handle)
  }

  func step(in code: UnsafeRawBufferPointer, at address: UInt64) -> Step? {
    // capstone advances these three.
    var next = code.baseAddress?.assumingMemoryBound(to: UInt8.self)
    var count = code.count
    var place = address
    guard cs_disasm_iter(handle, &next, &count, &place, decoded), let detail = decoded.pointee.detail else {
      return Self.sizeOfVectorInstruction(in: code).map { Step(size: UInt64($0), flow: .next, changes: []) }
    }
    let operation = x86_insn(decoded.pointee.id)
    let x86 = detail.pointee.x86
    let operands = withUnsafeBytes(of: x86.operands) {
      Array($0.bindMemory(to: cs_x86_op.self).prefix(Int(x86.op_count)))
    }
    let flow = flow(of: operation, operands)
    let changes = flow == .next ? exactChanges(of: operation, operands) ?? overwrites(of: operation, operands) : []
    return Step(size: UInt64(decoded.pointee.size), flow: flow, changes: changes)
  }

  /// capstone 4 lacks some instructions of AVX2, and many of AVX-512. None of those moves the stack or jumps, so their
  /// size is enough: Intel's manual, volume 2, sections 2.1.5, 2.3 and 2.7.
  private static func sizeOfVectorInstruction(in code: UnsafeRawBufferPointer) -> Int? {
    let prefixSizes: [UInt8: Int] = [0xC5: 2, 0xC4: 3, 0x62: 4]
    guard let prefixSize = code.first.flatMap({ prefixSizes[$0] }), code.count > prefixSize + 2 else { return nil }
    let map = prefixSize == 2 ? 1 : code[1] & 7
    let opcode = code[prefixSize]
    let hasImmediate = map == 3 || (map == 1 && [0x70, 0x71, 0x72, 0x73, 0xC2, 0xC4, 0xC5, 0xC6].contains(opcode))
    let mode = code[prefixSize + 1] >> 6
    let operand = code[prefixSize + 1] & 7
    let hasIndexByte = mode != 3 && operand == 4
    let base = hasIndexByte ? code[prefixSize + 2] & 7 : operand
    let displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0
    return prefixSize + 2 + (hasIndexByte ? 1 : 0) + displacement + (hasImmediate ? 1 : 0)
  }

  private func flow(of operation: x86_insn, _ operands: [cs_x86_op]) -> Step.Flow {
    let target = operands.first.flatMap { $0.type == X86_OP_IMM ? UInt64(bitPattern: $0.imm) : nil }
    switch operation {
    case X86_INS_RET: return operands.isEmpty ? .return : .unknown
    case X86_INS_NOP: return .padding
    case X86_INS_CALL: return .call(target)
    case X86_INS_JMP: return target.map(Step.Flow.jump) ?? .unknown
    case X86_INS_UD2, X86_INS_HLT, X86_INS_INT3, X86_INS_LJMP, X86_INS_LCALL, X86_INS_RETF, X86_INS_RETFQ,
      X86_INS_IRETQ:
      return .unknown
    default:
      guard let target, cs_insn_group(handle, decoded, X86_GRP_JUMP.rawValue) else { return .next }
      return .branch(target)
    }
  }

  /// Nil for any instruction that does not just move whole registers, or add constants to them.
  private func exactChanges(of operation: x86_insn, _ operands: [cs_x86_op]) -> [Step.Change]? {
    let top = Term(.stackPointer)
    let grow = Step.Change.set(.stackPointer, Term(.stackPointer, plus: -Self.wordSize))
    let shrink = Step.Change.set(.stackPointer, Term(.stackPointer, plus: Self.wordSize))
    let first = operands.first.flatMap(wholeRegister)
    let second = operands.count == 2 ? operands[1] : nil
    switch operation {
    case X86_INS_PUSH, X86_INS_PUSHFQ: return [grow] + (first.map { [.store($0, at: top)] } ?? [])
    case X86_INS_POP where first == .stackPointer: return [.set(.stackPointer, top.loaded)]
    case X86_INS_POP, X86_INS_POPFQ: return (first.map { [.set($0, top.loaded)] } ?? []) + [shrink]
    case X86_INS_LEAVE: return [.set(.stackPointer, Term(.framePointer)), .set(.framePointer, top.loaded), shrink]
    case X86_INS_ADD, X86_INS_SUB:
      guard let first, let second, second.type == X86_OP_IMM else { return nil }
      let amount = Int64(Int32(truncatingIfNeeded: second.imm))
      return [.set(first, Term(first, plus: operation == X86_INS_ADD ? amount : -amount))]
    case X86_INS_LEA: return first.map { [.set($0, second.flatMap(address))] }
    case X86_INS_MOV:
      guard let second else { return nil }
      if let first { return [.set(first, wholeRegister(second).map { Term($0) } ?? address(of: second)?.loaded)] }
      guard let source = wholeRegister(second), let place = address(of: operands[0]) else { return nil }
      return [.store(source, at: place)]
    default: return nil
    }
  }

  /// capstone 4 does not mark every destination as written, so a first operand counts unless it is known to be read.
  private func overwrites(of operation: x86_insn, _ operands: [cs_x86_op]) -> [Step.Change] {
    let onlyReads = operation == X86_INS_CMP || operation == X86_INS_TEST || operation == X86_INS_BT
    var written: [Register] = []
    for (index, operand) in operands.enumerated() where operand.type == X86_OP_REG && !onlyReads {
      guard index == 0 || operand.access & UInt8(CS_AC_WRITE.rawValue) != 0,
        let register = register(operand.reg.rawValue)
      else { continue }
      written.append(register)
    }
    if let detail = decoded.pointee.detail, detail.pointee.regs_write_count > 0 {
      written += withUnsafeBytes(of: detail.pointee.regs_write) { bytes in
        bytes.bindMemory(to: UInt16.self).prefix(Int(detail.pointee.regs_write_count)).compactMap {
          register(UInt32($0))
        }
      }
    }
    return written.map { .set($0, nil) }
  }

  private func register(_ number: UInt32) -> Register? { number < registers.count ? registers[Int(number)] : nil }

  private func wholeRegister(_ operand: cs_x86_op) -> Register? {
    operand.type == X86_OP_REG && operand.size == Self.wordSize ? register(operand.reg.rawValue) : nil
  }

  private func address(of operand: cs_x86_op) -> Term? {
    guard operand.type == X86_OP_MEM, operand.mem.index == X86_REG_INVALID, operand.mem.segment == X86_REG_INVALID
    else { return nil }
    return register(operand.mem.base.rawValue).map { Term($0, plus: operand.mem.disp) }
  }
}
