import CCapstone

/// An x86-64 instruction, as far as following a function's flow and its stack needs it.
struct X8664Instruction {
  enum Operand: Equatable {
    case register(x86_reg)
    case immediate(Int64)
    /// With no index register.
    case memory(base: x86_reg, displacement: Int64)
    case other
  }

  enum Flow { case next, call, branch, jump, stop }

  let operation: x86_insn
  let size: Int
  /// The destination comes first.
  let operands: [Operand]
  let flow: Flow
  let writesStackPointer: Bool
}

/// Decodes instructions through capstone.
final class X8664Disassembler {
  private var handle = csh()

  init?() {
    guard cs_open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK else { return nil }
    cs_option(handle, CS_OPT_DETAIL, Int(CS_OPT_ON.rawValue))
  }

  deinit { cs_close(&handle) }

  /// Nil where the bytes do not decode. Jump targets are offsets into `code`.
  func instruction(in code: [UInt8], at offset: Int) -> X8664Instruction? {
    var decoded: UnsafeMutablePointer<cs_insn>?
    let bytes = Array(code.dropFirst(offset).prefix(X8664Decoder.longestInstruction))
    guard cs_disasm(handle, bytes, bytes.count, UInt64(offset), 1, &decoded) == 1, let decoded else { return nil }
    defer { cs_free(decoded, 1) }
    guard var detail = decoded.pointee.detail?.pointee.x86 else { return nil }
    let count = Int(detail.op_count)
    let raw = withUnsafeBytes(of: &detail.operands) { Array($0.bindMemory(to: cs_x86_op.self).prefix(count)) }
    let operation = x86_insn(decoded.pointee.id)
    func belongs(to group: x86_insn_group) -> Bool { cs_insn_group(handle, decoded, group.rawValue) }
    let flow: X8664Instruction.Flow =
      if belongs(to: X86_GRP_RET) || [X86_INS_UD2, X86_INS_HLT, X86_INS_INT3].contains(operation) {
        .stop
      } else if belongs(to: X86_GRP_JUMP) {
        operation == X86_INS_JMP ? .jump : .branch
      } else {
        belongs(to: X86_GRP_CALL) ? .call : .next
      }
    let namesStackPointer = raw.enumerated().contains { index, operand in
      operand.type == X86_OP_REG && [X86_REG_RSP, X86_REG_ESP, X86_REG_SP].contains(operand.reg)
        && (operation == X86_INS_XCHG || (index == 0 && ![X86_INS_CMP, X86_INS_TEST].contains(operation)))
    }
    return X8664Instruction(
      operation: operation, size: Int(decoded.pointee.size), operands: raw.map(Self.operand), flow: flow,
      writesStackPointer: namesStackPointer || cs_reg_write(handle, decoded, X86_REG_RSP.rawValue))
  }

  private static func operand(_ raw: cs_x86_op) -> X8664Instruction.Operand {
    switch raw.type {
    case X86_OP_REG: .register(raw.reg)
    case X86_OP_IMM: .immediate(raw.imm)
    case X86_OP_MEM where raw.mem.index == X86_REG_INVALID: .memory(base: raw.mem.base, displacement: raw.mem.disp)
    default: .other
    }
  }
}
