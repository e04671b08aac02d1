import SharkModel

package struct X8664UnwindPatterns: UnwindPatterns {
  package let longestCall = 7
  package let entryPointLength: UInt64 = 80

  private static var callOpcode: UInt8 { 0xE8 }
  private static var nop: UInt8 { 0x90 }
  private static var ret: UInt8 { 0xC3 }
  private static var halt: UInt8 { 0xF4 }
  private static var endBranch: [UInt8] { [0xF3, 0x0F, 0x1E, 0xFA] }
  /// Of a direct call or a long jump: the opcode, and a displacement from the instruction's end.
  private static var branchLength: Int { 5 }

  package init() {}

  package func call(endingWith code: [UInt8]) -> CallInstruction? {
    if code.dropLast(Self.branchLength - 1).last == Self.callOpcode {
      return .direct(offset: Self.displacement(code.suffix(4)))
    }
    // An indirect call is FF with 2 in the middle bits of its ModRM byte, and takes two to seven bytes.
    let isIndirect = (2...longestCall).contains { length in
      code.count >= length && code[code.count - length] == 0xFF && code[code.count - length + 1] & 0x38 == 0x10
    }
    return isIndirect ? .indirect : nil
  }

  /// An image can have 100 MB of code, so this looks for the opcodes in 64 bytes at a time.
  package func addBranchTargets(in code: UnsafeRawBufferPointer, at address: UInt64, to targets: inout BranchTargets) {
    func addTarget(ofBranchAt place: Int) {
      let displacement = code.loadUnaligned(fromByteOffset: place &+ 1, as: Int32.self)
      targets.add(address &+ UInt64(truncatingIfNeeded: place &+ Self.branchLength &+ Int(displacement)))
    }
    let blockSize = UInt64.bitWidth
    let placeCount = max(0, code.count - Self.branchLength + 1)
    let blocksEnd = placeCount - placeCount % blockSize
    for start in stride(from: 0, to: blocksEnd, by: blockSize) {
      var matches: UInt64 = 0
      for offset in stride(from: 0, to: blockSize, by: 8) {
        let word = code.loadUnaligned(fromByteOffset: start &+ offset, as: UInt64.self).littleEndian
        matches |= Self.branchOpcodes(in: word) &<< UInt64(offset)
      }
      while matches != 0 {
        addTarget(ofBranchAt: start &+ matches.trailingZeroBitCount)
        matches &= matches &- 1
      }
    }
    for place in blocksEnd..<placeCount where code[place] & ~1 == Self.callOpcode { addTarget(ofBranchAt: place) }
  }

  package func jumpTargets(in code: [UInt8], at address: UInt64) -> [UInt64] {
    // A conditional one has an opcode of two bytes, 0F and 8x.
    func isJump(at place: Int) -> Bool {
      code[place] == Self.callOpcode + 1 || (place > 0 && code[place - 1] == 0x0F && code[place] & 0xF0 == 0x80)
    }
    return code.indices.dropLast(Self.branchLength - 1).filter(isJump).map { place in
      let end = place + Self.branchLength
      return address &+ UInt64(truncatingIfNeeded: end + Int(Self.displacement(code[place + 1..<end])))
    }
  }

  /// A bit for each byte of `word` that is the opcode of a call, or that of a long jump, which is one more.
  @inline(__always) private static func branchOpcodes(in word: UInt64) -> UInt64 {
    let eachByte: UInt64 = 0x0101_0101_0101_0101
    let lowBits = eachByte * 0x7F
    let difference = (word & ~eachByte) ^ (eachByte * UInt64(callOpcode))
    let topBitsOfZeroBytes = ~(((difference & lowBits) &+ lowBits) | difference | lowBits)
    // The product has each byte's top bit in its highest byte.
    return (topBitsOfZeroBytes &* 0x0002_0408_1020_4081) &>> 56
  }

  /// A lazy stub pushes its index at byte 6 and jumps to the section's header, which pushes again.
  package func stubRule(at offset: UInt64, isLazy: Bool, sectionStart: [UInt8]) -> SimpleRule {
    let stubLength: UInt64 = 16
    var pushes: Int32 = 0
    if isLazy && offset < stubLength {
      pushes = offset < 6 ? 1 : 2
    } else if isLazy {
      pushes = offset % stubLength < 11 ? 0 : 1
    }
    return SimpleRule(base: .stackPointer, offset: 8 + 8 * pushes)
  }

  package func signalRule(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> FrameDescription? {
    // Padding, and then `mov rax, 15; syscall`.
    let signalReturn: [UInt8] = [0x48, 0xC7, 0xC0, 0x0F, 0, 0, 0, 0x0F, 0x05]
    let breakpoint: UInt8 = 0xCC
    let bytes = code(address, 1 + signalReturn.count)
    guard bytes.first == breakpoint || bytes.first == Self.nop, bytes.dropFirst().elementsEqual(signalReturn) else {
      return nil
    }
    // The stack pointer is at a `ucontext_t`, whose registers follow its flags, its link and its `stack_t`.
    return .signalFrame(of: .amd64, savedAt: 40)
  }

  package func isFiberRoot(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool {
    let bytes = code(address, 16)
    let body = bytes.dropFirst(bytes.starts(with: Self.endBranch) ? Self.endBranch.count : 0)
    // glibc's `__start_context` is `mov rsp, rbx; mov rdi, [rsp]`.
    if body.starts(with: [0x48, 0x89, 0xDC, 0x48, 0x8B, 0x3C, 0x24]) { return true }
    // `finish` in Boost's `make_fcontext` is `xor rdi, rdi; call _exit; hlt`.
    return body.starts(with: [0x48, 0x31, 0xFF, Self.callOpcode]) && body.dropFirst(8).first == Self.halt
  }

  /// gcc ends `__builtin_eh_return` with `lea rcx, [rbp + REGISTER + 8]`, the place of the new return address. The two
  /// calls before that write the handler's registers, and tell a debugger.
  package func handlerEntry(in code: [UInt8]) -> Range<Int>? {
    let pattern: [UInt8] = [0x48, 0x8D, 0x4C, 0x05, 0x08]
    // The register's number is in the first byte and the fourth.
    let mask: [UInt8] = [0xFD, 0xFF, 0xFF, 0xC7, 0xFF]
    let end = code.indices.first { zip(code[$0...], mask).map(&).elementsEqual(pattern) }
    guard let end else { return nil }
    let longestEntry = 256
    let start = max(0, end - longestEntry)
    // A near call's displacement ends in two bytes of its sign, which tells it from an operand.
    func isCall(at place: Int) -> Bool {
      let sign: UInt8 = code[place + 4]
      guard code[place] == Self.callOpcode, code[place + 3] == sign else { return false }
      return sign == .min || sign == .max
    }
    let calls: [Int] = (start..<end).filter(isCall)
    return (calls.dropLast().last ?? start)..<end
  }

  package func goRule(frameSize: Int32) -> SimpleRule { SimpleRule(base: .stackPointer, offset: frameSize &+ 8) }

  package func isGoRoot(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool {
    // `runtime.mstart` is a call and a return, aligned to 32 bytes. Above it the frame pointer is still that of the
    // thread that started this one.
    if address.value % 32 == 4, case let start = code(FileAddress(address.value - 4), 6), start.count == 6,
      start.first == Self.callOpcode, start.last == Self.ret
    {
      return true
    }
    // `runtime.goexit` is a nop, a call and a nop.
    let bytes = code(address, 7)
    return bytes.count == 7 && bytes.starts(with: [Self.nop, Self.callOpcode]) && bytes.last == Self.nop
  }

  package func entersOldGoScheduler(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool {
    Self.oldGoSchedulerCalls.contains { bytes, callEnd in
      code(FileAddress(address.value &+ 1 &- callEnd), bytes.count) == bytes
    }
  }

  /// The code around each such call, and the offset in it of the return address.
  private static let oldGoSchedulerCalls: [(bytes: [UInt8], callEnd: UInt64)] = [
    // `clone` up to Go 1.16, which leaves the frame pointer of the thread that called it: call r12; mov edi, 111
    ([0x41, 0xFF, 0xD4, 0xBF, 0x6F, 0x00, 0x00, 0x00], 3),
    // `mcall` up to Go 1.16: mov rsp, [rsi + 0x38]; push rax; mov rdx, rdi; mov rdi, [rdi]; call rdi
    ([0x48, 0x8B, 0x66, 0x38, 0x50, 0x48, 0x89, 0xFA, 0x48, 0x8B, 0x3F, 0xFF, 0xD7], 13),
    // `mcall` in Go 1.17: mov rsp, [r14 + 0x38]; push rax; mov r12, [rdx]; call r12
    ([0x49, 0x8B, 0x66, 0x38, 0x50, 0x4C, 0x8B, 0x22, 0x41, 0xFF, 0xD4], 11),
    // `morestack`: mov rsp, [rbx + 0x38]; call newstack
    ([0x48, 0x8B, 0x63, 0x38, callOpcode], 9),
  ]

  private static func displacement(_ bytes: ArraySlice<UInt8>) -> Int32 {
    Int32(bitPattern: bytes.reversed().reduce(0) { $0 << 8 | UInt32($1) })
  }
}
