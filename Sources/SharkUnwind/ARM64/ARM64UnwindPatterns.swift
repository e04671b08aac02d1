import SharkModel

package struct ARM64UnwindPatterns: UnwindPatterns {
  private typealias Instruction = ARM64Instruction

  package let longestCall = Instruction.size
  package let entryPointLength: UInt64 = 128

  private static var size: UInt64 { UInt64(Instruction.size) }
  /// A compiler may put this many other instructions among those of a prologue or an epilogue.
  private static var longestEdge: Int { 16 }

  package init() {}

  package func call(endingWith code: [UInt8]) -> CallInstruction? {
    guard case .call(let distance) = Instruction.all(in: code).last?.flow else { return nil }
    return distance.map { .direct(offset: Int32($0) - Int32(Instruction.size)) } ?? .indirect
  }

  package func addBranchTargets(in code: UnsafeRawBufferPointer, at address: UInt64, to targets: inout BranchTargets) {
    for offset in stride(from: 0, through: code.count - Instruction.size, by: Instruction.size) {
      switch Instruction(in: code, at: offset).flow {
      case .call(let distance?), .jump(let distance?):
        targets.add(address &+ UInt64(truncatingIfNeeded: Int64(offset) + distance))
      default: break
      }
    }
  }

  package func jumpTargets(in code: [UInt8], at address: UInt64) -> [UInt64] {
    Instruction.all(in: code).enumerated().compactMap { index, instruction in
      switch instruction.flow {
      case .jump(let distance?), .branch(let distance):
        address &+ UInt64(truncatingIfNeeded: Int64(index * Instruction.size) + distance)
      default: nil
      }
    }
  }

  /// Only the header of a section of lazy stubs moves the stack, by `stp x16, x30, [sp, #-16]!`.
  package func stubRule(at offset: UInt64, isLazy: Bool, sectionStart: [UInt8]) -> SimpleRule {
    let headerLength: UInt64 = 32
    let push = Instruction.all(in: sectionStart).firstIndex(of: Instruction(0xA9BF_7BF0))
    let hasPushed = push.map { offset > UInt64($0) * Self.size + 3 && offset < headerLength } ?? false
    return .leaf(base: .stackPointer, offset: hasPushed ? 16 : 0)
  }

  package func signalRule(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> FrameDescription? {
    // `mov x8, #139; svc 0`
    let signalReturn = [Instruction(0xD280_1168), Instruction(0xD400_0001)]
    let own = address.value & ~(Self.size - 1)
    let starts = [(address.value &+ 1) & ~(Self.size - 1), own, own &- Self.size]
    guard starts.contains(where: { Instruction.all(in: code(FileAddress($0), 8)) == signalReturn }) else { return nil }
    // The stack pointer is at a `siginfo_t` of 128 bytes. A `ucontext_t` follows, whose `mcontext_t` is at 176 and starts
    // with the address of a fault.
    return .signalFrame(of: .arm64, savedAt: 128 + 176 + 8)
  }

  package func isFiberRoot(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool {
    let around = Instruction.all(in: code(FileAddress(address.value &- Self.size), 16))
    guard address.value % Self.size == 0, around.count == 4, !around[0].isCall else { return false }
    // glibc's `__startcontext` is `mov x0, x19; cbnz x0, …`, perhaps after a `bti` or a `nop`.
    let body = Array(around.dropFirst(around[1].isHint ? 2 : 1))
    if body[0].word == 0xAA13_03E0 && body[1].matches(0xB500_0000, mask: 0xFF00_001F) { return true }
    // `finish` in Boost's `make_fcontext` is `mov x0, #0; bl _exit`, just after its return.
    return around[0].flow == .return && body[0].word == 0xD280_0000 && body[1].isCall
  }

  /// gcc ends a function that calls `__builtin_eh_return` with `add sp, sp, x4`. The new return address is stored at
  /// `[x29, #8]`, and the two calls before that write the handler's registers, and tell a debugger.
  package func handlerEntry(in code: [UInt8]) -> Range<Int>? {
    let all = Instruction.all(in: code)
    guard all.contains(Instruction(0x8B24_63FF)) else { return nil }
    guard let store = all.lastIndex(where: { $0.matches(0xF900_07A0, mask: 0xFFFF_FFE0) }) else {
      return code.indices
    }
    let start = all[..<store].indices.filter { all[$0].isCall }.dropLast().last ?? 0
    return start * Instruction.size..<store * Instruction.size
  }

  /// Go keeps the return address at the bottom of a frame.
  package func goRule(frameSize: Int32) -> SimpleRule {
    SimpleRule(base: .stackPointer, offset: frameSize, returnAddressAt: -Int64(frameSize))
      ?? .leaf(base: frameSize == 0 ? .stackPointer : .unknown, offset: 0)
  }

  package func setsFramePointer(inFunction code: [UInt8]) -> Bool {
    Instruction.all(in: code).contains(where: \.setsFramePointer)
  }

  package func isFrameLinked(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool? {
    let reach = Self.longestEdge * Instruction.size
    for instruction in Instruction.all(in: code(address, reach)) {
      if instruction.setsFramePointer || instruction.flow == .return { return false }
      if instruction.flow != .next || instruction.loads(.link) || instruction.loads(.framePointer) { break }
    }
    let before = code(FileAddress(address.value &- UInt64(reach)), reach)
    for instruction in Instruction.all(in: before.count == reach ? before : []).reversed() {
      if instruction.flow != .next { break }
      if instruction.setsFramePointer { return true }
      if instruction.loads(.link) && instruction.loads(.framePointer) { return false }
    }
    return nil
  }
}
