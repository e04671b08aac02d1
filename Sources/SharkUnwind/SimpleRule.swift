/// The usual case of call frame information, in a few bytes: the frame is at a register plus an offset, and the return
/// address and the preserved registers are at fixed places in it.
package struct SimpleRule: Sendable {
  private let offset: Int32
  /// A bit for each register that has a slot. The program counter's slot, of the return address, is always there.
  private var savedMask: UInt16 = 0
  private let base: Register
  /// By register: its offset from the frame address, in words.
  private var slots = InlineArray<14, Int8>(repeating: 0)

  /// The saved frame pointer and the return address, side by side.
  private static var frameRecordSize: Int32 { 16 }

  package static var framePointer: SimpleRule {
    var rule = SimpleRule(base: .framePointer, offset: frameRecordSize)
    _ = rule.save(.framePointer, at: -Int64(frameRecordSize))
    return rule
  }

  /// With the return address in the frame's top word.
  package init(base: Register, offset: Int32) {
    self.base = base
    self.offset = offset
    slots[Int(Register.programCounter.number)] = -1
  }

  /// Notes where a caller's register is kept, in bytes from the frame address. Returns false where that does not fit.
  package mutating func save(_ register: Register, at place: Int64) -> Bool {
    guard register.outlivesCalls, register != .stackPointer, place % 8 == 0, let slot = Int8(exactly: place / 8) else {
      return false
    }
    slots[Int(register.number)] = slot
    if register != .programCounter { savedMask |= 1 << UInt16(register.number) }
    return true
  }

  /// Whether the function has more on the stack than its return address.
  package var hasFrame: Bool { base != .stackPointer || offset > 8 }

  /// Whether the frame is a link in the chain that the kernel walks.
  var keepsFramePointer: Bool {
    base == .framePointer && offset == Self.frameRecordSize && slots[Int(Register.framePointer.number)] == -2
  }

  /// A Go function with any frame at all keeps its frame pointer just below the return address.
  var heightOfGoFramePointer: UInt64? {
    base == .stackPointer && offset >= Self.frameRecordSize ? UInt64(offset - Self.frameRecordSize) : nil
  }

  /// Whether the frame pointer points into this frame, and not a caller's.
  func ownsFramePointer(in registers: Registers) -> Bool {
    let height = UInt64(bitPattern: Int64(offset) - Int64(Self.frameRecordSize))
    return registers[base].map { $0 &+ height } == registers[.framePointer]
  }

  /// False only where the frame is known to be elsewhere than past the end of the copy.
  func mayBePastCopy(from registers: Registers, stack: StackCopy) -> Bool {
    registers[base].map { stack.endsBefore($0 &+ UInt64(bitPattern: Int64(offset) - 8)) } ?? true
  }

  /// Turns `registers` into the caller's. Where the return address is out of reach, it changes nothing.
  @inline(__always) func unwind(_ registers: inout Registers, stack: StackCopy) -> Bool {
    guard let baseValue = registers[base], let stackPointer = registers[.stackPointer] else { return false }
    let frame = baseValue &+ UInt64(bitPattern: Int64(offset))
    func place(ofSlot index: Int) -> UInt64 { frame &+ UInt64(bitPattern: Int64(slots[index]) &* 8) }
    guard let returnAddress = stack[place(ofSlot: Int(Register.programCounter.number))] else { return false }
    var remaining = savedMask
    while remaining != 0 {
      let index = remaining.trailingZeroBitCount
      remaining &= remaining &- 1
      // In an epilogue the rules still name slots that have been popped; those registers are restored already.
      if place(ofSlot: index) >= stackPointer { registers[Register(UInt8(index))] = stack[place(ofSlot: index)] }
    }
    registers[.stackPointer] = frame
    registers[.programCounter] = returnAddress
    return true
  }
}
