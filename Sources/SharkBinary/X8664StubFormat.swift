import CElfUtils

/// An x86-64 stub is a jump through its slot, after instructions that depend on the linker.
struct X8664StubFormat: StubFormat {
  /// Not every linker says which size its stubs have. Each starts at a multiple of it.
  private static let stubSizes = [8, 16]
  private static let endBranch: [UInt8] = [0xF3, 0x0F, 0x1E, 0xFA]
  /// mold's `mov $index, %r11d`, whose operand follows.
  private static let moveIndex: [UInt8] = [0x41, 0xBB]
  private static let boundsPrefix: UInt8 = 0xF2
  /// `jmp *slot(%rip)`, whose operand counts from the end of the instruction.
  private static let jump: [UInt8] = [0xFF, 0x25]
  private static let operandSize = 4

  func extents(ofStubAt offset: Int, in section: UnsafeRawBufferPointer) -> [Range<Int>] {
    Self.stubSizes.map { offset - offset % $0..<offset - offset % $0 + $0 }
  }

  func fillsSlot(relocationType type: Int32) -> Bool {
    type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE
  }

  func slot(ofStub code: ArraySlice<UInt8>, at address: UInt64) -> UInt64? {
    var rest = code
    if rest.starts(with: Self.endBranch) { rest = rest.dropFirst(Self.endBranch.count) }
    if rest.starts(with: Self.moveIndex) { rest = rest.dropFirst(Self.moveIndex.count + Self.operandSize) }
    if rest.first == Self.boundsPrefix { rest = rest.dropFirst() }
    let operand = rest.dropFirst(Self.jump.count).prefix(Self.operandSize)
    guard rest.starts(with: Self.jump), operand.count == Self.operandSize else { return nil }
    let distance = operand.withUnsafeBytes { $0.loadUnaligned(as: Int32.self) }
    let end = address &+ UInt64(operand.endIndex - code.startIndex)
    return end &+ UInt64(truncatingIfNeeded: distance)
  }
}
