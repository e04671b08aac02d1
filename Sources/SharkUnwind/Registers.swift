/// A register, by its DWARF number. All that the unwinder knows about x86-64 is in this file.
package struct Register: Equatable, Sendable {
  package let number: UInt8

  package init(_ number: UInt8) { self.number = number }

  package static var count: Int { 17 }
  package static var framePointer: Register { Register(6) }
  package static var stackPointer: Register { Register(7) }
  package static var result: Register { Register(0) }
  package static var arguments: [Register] { [Register(5), Register(4), Register(1)] }
  /// In call frame information, this column holds the return address.
  package static var programCounter: Register { Register(16) }

  /// What a function must preserve for its caller: rbx, rbp and r12 to r15.
  static var calleeSaved: InlineArray<6, UInt8> { [3, 6, 12, 13, 14, 15] }
  static var calleeSavedMask: UInt32 { 0b1111_0000_0100_1000 }

  package var isCalleeSaved: Bool { Self.calleeSavedMask >> UInt32(number) & 1 != 0 }
}

/// The registers of one frame. Those that unwinding could not recover are unknown.
package struct Registers: Sendable {
  private var values = InlineArray<17, UInt64>(repeating: 0)
  private var known: UInt32 = 0

  package init() {}

  /// The registers to ask perf for, by their bits in `enum perf_event_x86_regs`: all general ones, and rip.
  package static let perfMask: UInt64 = 0xFF_01FF
  /// The result, the first three arguments, rsp and rip.
  package static let perfCallMask: UInt64 = 0x1B9
  /// Only rsp and rip.
  package static let perfPlaceMask: UInt64 = 0x180

  /// Reads the registers of a perf sample, which come in the order of their bits in `mask`.
  package init(perfValues: UnsafeRawBufferPointer, mask: UInt64) {
    let dwarfNumbers: InlineArray<24, UInt8> = [
      0, 3, 2, 1, 4, 5, 6, 7, 16, 99, 99, 99, 99, 99, 99, 99, 8, 9, 10, 11, 12, 13, 14, 15,
    ]
    var offset = 0
    for bit in dwarfNumbers.indices where mask >> UInt64(bit) & 1 != 0 && offset + 8 <= perfValues.count {
      self[Register(dwarfNumbers[bit])] = perfValues.loadUnaligned(fromByteOffset: offset, as: UInt64.self)
      offset += 8
    }
  }

  /// Reads the first registers of an `mcontext_t`.
  package init(signalContext values: UnsafeRawBufferPointer) {
    let dwarfNumbers: InlineArray<17, UInt8> = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16]
    for index in 0..<min(17, values.count / 8) {
      self[Register(dwarfNumbers[index])] = values.loadUnaligned(fromByteOffset: index * 8, as: UInt64.self)
    }
  }

  package subscript(register: Register) -> UInt64? {
    get { known >> UInt32(register.number) & 1 != 0 ? values[Int(register.number)] : nil }
    set {
      guard register.number < Register.count else { return }
      values[Int(register.number)] = newValue ?? 0
      known = newValue == nil ? known & ~(1 << UInt32(register.number)) : known | 1 << UInt32(register.number)
    }
  }

  mutating func forgetAllButCalleeSaved() { known &= Register.calleeSavedMask }
}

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
