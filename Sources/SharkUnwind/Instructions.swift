/// Recognises the x86-64 instructions that unwinding and naming depend on.
package enum Instructions {
  package enum Call: Equatable {
    /// `offset` counts from the return address.
    case direct(offset: Int32)
    case indirect
  }

  /// The call that ends where `code` does, if one may.
  package static func call(endingWith code: [UInt8]) -> Call? {
    if code.count >= 5 && code[code.count - 5] == 0xE8 { return .direct(offset: displacement(code.suffix(4))) }
    // An indirect call is FF with 2 in the middle bits of its ModRM byte, and takes two to seven bytes.
    let isIndirect = (2...7).contains { length in
      code.count >= length && code[code.count - length] == 0xFF && code[code.count - length + 1] & 0x38 == 0x10
    }
    return isIndirect ? .indirect : nil
  }

  /// Whether `code` starts like Go's `runtime.goexit`, the return address at the root of every goroutine: nop, call, nop.
  package static func isGoroutineRoot(_ code: [UInt8]) -> Bool {
    code.count >= 7 && code.starts(with: [0x90, 0xE8]) && code[6] == 0x90
  }

  /// Whether `code`, the start of a function, is all of Go's `runtime.mstart`: a call and a return. Above it the frame
  /// pointer is still that of the thread that started this one.
  package static func isGoThreadStart(_ code: [UInt8]) -> Bool { code.count >= 6 && code[0] == 0xE8 && code[5] == 0xC3 }

  /// The calls and long jumps in `code` that lead to `target`, an offset from its start.
  package static func countOfBranches(in code: UnsafeRawBufferPointer, toOffset target: UInt64) -> Int {
    func isBranch(at place: Int) -> Bool {
      code[place] & 0xFE == 0xE8
        && code.loadUnaligned(fromByteOffset: place &+ 1, as: UInt32.self)
          == UInt32(truncatingIfNeeded: target &- 5 &- UInt64(place))
    }
    // An image can have 100 MB of code. The opcode and the displacement's low byte rule out eight places at a time.
    let ones: UInt64 = 0x0101_0101_0101_0101
    let lowBytes = InlineArray<32, UInt64> { word in
      let first = target &- 5 &- UInt64(8 * word)
      return (UInt64(0)..<8).reversed().reduce(0) { (bytes: UInt64, place) in bytes << 8 | (first &- place) & 0xFF }
    }
    var (count, start) = (0, 0)
    while start &+ 12 <= code.count {
      let opcodes = code.loadUnaligned(fromByteOffset: start, as: UInt64.self) & ~ones
      let next = code.loadUnaligned(fromByteOffset: start &+ 1, as: UInt64.self)
      let differences = (opcodes ^ (ones &* 0xE8)) | (next ^ lowBytes[(start &>> 3) & 31])
      let hasZeroByte = (differences &- ones) & ~differences & (ones &<< 7) != 0
      if hasZeroByte { count += (start..<start + 8).count(where: isBranch) }
      start &+= 8
    }
    return count + (start..<max(start, code.count - 4)).count(where: isBranch)
  }

  /// Where a PLT stub that begins with `code` keeps its destination, counted from the stub's start.
  package static func slotOffset(ofStub code: [UInt8]) -> Int? {
    var rest = code[...]
    if rest.starts(with: [0xF3, 0x0F, 0x1E, 0xFA]) { rest = rest.dropFirst(4) }  // endbr64
    if rest.starts(with: [0x41, 0xBB]) { rest = rest.dropFirst(6) }  // mold's mov $index, %r11d
    if rest.first == 0xF2 { rest = rest.dropFirst() }  // bnd
    guard rest.count >= 6, rest.starts(with: [0xFF, 0x25]) else { return nil }  // jmp *slot(%rip)
    return rest.startIndex + 6 + Int(displacement(rest.dropFirst(2).prefix(4)))
  }

  private static func displacement(_ bytes: ArraySlice<UInt8>) -> Int32 {
    Int32(bitPattern: bytes.reversed().reduce(0) { $0 << 8 | UInt32($1) })
  }
}
