import CCapstone

/// How far a function's frame pointer is above its stack pointer at each instruction. It follows every path from the
/// prologue, so a frame of dynamic size, or paths that disagree, give no answer.
package struct X8664StackHeights {
  private enum Height: Equatable {
    case beforePrologue
    case known(Int64)
    case unknown
  }

  private var instructions: [Int: (size: Int, height: Height)] = [:]

  package init(ofFunction code: [UInt8]) {
    guard let disassembler = X8664Disassembler() else { return }
    var pending: [(offset: Int, height: Height)] = [(0, .beforePrologue)]
    /// The heights at jumps through a table or a register, and the places that only such a jump can reach.
    var indirect = [Height]()
    var unreached = [Int]()
    while true {
      guard case (let offset, var height)? = pending.popLast() else {
        guard let next = unreached.popLast(), let first = indirect.first else { return }
        if instructions[next] == nil { pending.append((next, indirect.allSatisfy { $0 == first } ? first : .unknown)) }
        continue
      }
      if let earlier = instructions[offset]?.height {
        if earlier == height || earlier == .unknown { continue }
        height = .unknown
      }
      guard code.indices.contains(offset), let instruction = disassembler.instruction(in: code, at: offset) else {
        continue
      }
      instructions[offset] = (instruction.size, height)
      let next = offset + instruction.size
      let after = Self.height(after: instruction, from: height)
      if instruction.flow == .jump || instruction.flow == .stop {
        unreached.append(Self.skippingPadding(from: next, in: code, disassembler))
      } else {
        pending.append((next, after))
      }
      guard instruction.flow == .jump || instruction.flow == .branch else { continue }
      if case .immediate(let target) = instruction.operands.first {
        pending.append((Int(target), after))
      } else if after != .beforePrologue {
        indirect.append(after)
      }
    }
  }

  /// At the instruction that holds the byte at `offset`.
  package subscript(offset: Int) -> UInt64? {
    let holder = (0..<X8664Decoder.longestInstruction).lazy.compactMap { back in
      instructions[offset - back].flatMap { back < $0.size ? $0 : nil }
    }
    guard case .known(let height) = holder.first?.height else { return nil }
    return UInt64(exactly: height)
  }

  private static func skippingPadding(from start: Int, in code: [UInt8], _ disassembler: X8664Disassembler) -> Int {
    var offset = start
    while let padding = disassembler.instruction(in: code, at: offset), padding.operation == X86_INS_NOP {
      offset += padding.size
    }
    return offset
  }

  private static func height(after instruction: X8664Instruction, from height: Height) -> Height {
    let stack = X8664Instruction.Operand.register(X86_REG_RSP)
    let frame = X8664Instruction.Operand.register(X86_REG_RBP)
    let operation = instruction.operation
    let operands = instruction.operands
    if operation == X86_INS_MOV && operands == [frame, stack] { return .known(0) }
    if operation == X86_INS_LEAVE || (operation == X86_INS_POP && operands == [frame]) { return .beforePrologue }
    guard case .known(let bytes) = height, instruction.writesStackPointer, instruction.flow != .call else {
      return height
    }
    switch (operation, operands.last) {
    case (X86_INS_PUSH, _): return .known(bytes + 8)
    case (X86_INS_POP, _) where operands != [stack]: return .known(bytes - 8)
    case (X86_INS_SUB, .immediate(let amount)): return .known(bytes + Int64(Int32(truncatingIfNeeded: amount)))
    case (X86_INS_ADD, .immediate(let amount)): return .known(bytes - Int64(Int32(truncatingIfNeeded: amount)))
    case (X86_INS_LEA, .memory(X86_REG_RSP, let displacement)): return .known(bytes - displacement)
    default: return .unknown
    }
  }
}
