import SharkModel

package struct X8664UnwindPatterns: UnwindPatterns {
  package let longestCall = 7
  package let entryPointLength: UInt64 = 80

  private static var callOpcode: UInt8 { 0xE8 }
  private static var nop: UInt8 { 0x90 }
  private static var ret: UInt8 { 0xC3 }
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

  /// An image can have 100 MB of code, so this rules out a block of 256 places at a time, by two bytes of each: the
  /// opcode, and the displacement's low byte, which repeats from block to block.
  package func countOfBranches(in code: UnsafeRawBufferPointer, toOffset target: UInt64, limit: Int) -> Int {
    typealias Bytes = SIMD16<UInt8>
    let blockSize = 256
    guard let base = code.baseAddress else { return 0 }
    func wanted(at place: Int) -> UInt32 { UInt32(truncatingIfNeeded: target &- UInt64(place &+ Self.branchLength)) }
    // The opcode of a long jump is that of a call, plus one.
    func isBranch(at place: Int) -> Bool {
      code[place] & ~1 == Self.callOpcode
        && code.loadUnaligned(fromByteOffset: place &+ 1, as: UInt32.self) == wanted(at: place)
    }
    let firstLowBytes = Bytes((0..<Bytes.scalarCount).map { UInt8(truncatingIfNeeded: wanted(at: $0)) })
    var count = 0
    var start = 0
    while start &+ blockSize &+ Self.branchLength <= code.count && count < limit {
      var lowBytes = firstLowBytes
      var hits = SIMDMask<Bytes.MaskStorage>(repeating: false)
      for offset in stride(from: start, to: start &+ blockSize, by: Bytes.scalarCount) {
        let opcodes = base.loadUnaligned(fromByteOffset: offset, as: Bytes.self) & ~1
        let next = base.loadUnaligned(fromByteOffset: offset &+ 1, as: Bytes.self)
        hits .|= (opcodes .== Self.callOpcode) .& (next .== lowBytes)
        lowBytes &-= UInt8(Bytes.scalarCount)
      }
      if unsafeBitCast(hits, to: SIMD2<UInt64>.self) != .zero {
        count += (start..<start + blockSize).count(where: isBranch)
      }
      start &+= blockSize
    }
    guard count < limit else { return limit }
    let end = max(start, code.count - Self.branchLength + 1)
    return min(limit, count + (start..<end).count(where: isBranch))
  }

  /// A lazy stub pushes its index at byte 6 and jumps to the section's header, which pushes again.
  package func stubRule(at offset: UInt64, isLazy: Bool) -> SimpleRule {
    let stubLength: UInt64 = 16
    var pushes: Int32 = 0
    if isLazy && offset < stubLength {
      pushes = offset < 6 ? 1 : 2
    } else if isLazy {
      pushes = offset % stubLength < 11 ? 0 : 1
    }
    return SimpleRule(base: .stackPointer, offset: 8 + 8 * pushes)
  }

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

  private static func displacement(_ bytes: ArraySlice<UInt8>) -> Int32 {
    Int32(bitPattern: bytes.reversed().reduce(0) { $0 << 8 | UInt32($1) })
  }
}
