/// A register, by its DWARF number. All that the unwinder knows of x86-64 is here and in `Instructions`.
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
