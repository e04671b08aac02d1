/// The usual case of call frame information, in a few bytes: the frame is at a register plus an offset, and the return
/// address and the preserved registers are at fixed places in it, or where they were.
package struct SimpleRule: Sendable {
  private var offset: Int32
  /// A bit for each register that has a slot.
  private var savedMask: UInt16 = 0
  /// Where the return address is, in words from the frame address; 0 while it is in the link register.
  private var returnSlot: Int16 = -1
  private let base: Register
  /// By register, from the frame pointer on: its place in words from `returnSlot`. gcc for arm64 saves them all at the
  /// bottom of the frame, however large that is.
  private var slots = InlineArray<12, Int8>(repeating: 0)

  private static var firstSaved: Int { Int(Register.framePointer.number) }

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
  }

  /// `place` is in bytes from the frame address. Nil where that does not fit.
  package init?(base: Register, offset: Int32, returnAddressAt place: Int64) {
    guard place % 8 == 0, let slot = Int16(exactly: place / 8), slot != 0 else { return nil }
    self.init(base: base, offset: offset)
    returnSlot = slot
  }

  /// With the return address in the link register.
  package static func leaf(base: Register, offset: Int32) -> SimpleRule {
    var rule = SimpleRule(base: base, offset: offset)
    rule.returnSlot = 0
    return rule
  }

  /// Notes where a caller's register is kept, in bytes from the frame address. Returns false where that does not fit.
  package mutating func save(_ register: Register, at place: Int64) -> Bool {
    guard register.outlivesCalls, register.number >= Self.firstSaved, place % 8 == 0,
      let slot = Int8(exactly: place / 8 - Int64(returnSlot))
    else { return false }
    slots[Int(register.number) - Self.firstSaved] = slot
    savedMask |= 1 << UInt16(register.number)
    return true
  }

  /// Where the return address is above the frame address, the rule whose frame takes that in.
  package var widenedToReturnAddress: SimpleRule? {
    guard returnSlot > 0, let wider = Int32(exactly: returnOffset + 8) else { return nil }
    var rule = self
    rule.offset = wider
    rule.returnSlot = -1
    return rule
  }

  package var isLeaf: Bool { returnSlot == 0 }

  /// Whether the function has more on the stack than its return address.
  package var hasFrame: Bool { base != .stackPointer || offset > (isLeaf ? 0 : 8) }

  /// With a link register, whether it is the rule of a function's first instruction.
  var isAsAtEntry: Bool { isLeaf && !hasFrame }

  func hasSameFrameAddress(as other: SimpleRule) -> Bool { base == other.base && offset == other.offset }
  func losesBase(in step: Step) -> Bool { step.sets(base) }

  /// From the base register, where the frame pointer is saved just below the return address.
  private var recordOffset: Int64? {
    let hasRecord = !isLeaf && savedMask >> Self.firstSaved & 1 != 0 && slots[0] == -1
    return hasRecord ? returnOffset - 8 : nil
  }

  private var returnOffset: Int64 { Int64(offset) + 8 * Int64(returnSlot) }

  /// Whether the frame is known to be a link in the chain that the kernel walks.
  package var keepsFramePointer: Bool { base == .framePointer && recordOffset == 0 }
  var countsFromStackPointer: Bool { base == .stackPointer }
  /// How far above the stack pointer the frame pointer is, if the function sets it.
  package var heightOfRecord: UInt64? { countsFromStackPointer ? recordOffset.flatMap { UInt64(exactly: $0) } : nil }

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
    !isLeaf && registers[base].map { stack.endsBefore($0 &+ UInt64(bitPattern: returnOffset)) } ?? true
  }

  /// Turns `registers` into the caller's. Where the return address is out of reach, it changes nothing.
  @inline(__always) func unwind(_ registers: inout Registers, stack: StackCopy) -> Bool {
    guard let baseValue = registers[base], let stackPointer = registers[.stackPointer] else { return false }
    let frame = baseValue &+ UInt64(bitPattern: Int64(offset))
    let origin = frame &+ UInt64(bitPattern: Int64(returnSlot) &* 8)
    func place(ofSlot index: Int) -> UInt64 {
      origin &+ UInt64(bitPattern: Int64(slots[index &- Self.firstSaved]) &* 8)
    }
    guard let returnAddress = isLeaf ? registers[.link] : stack[origin] else { return false }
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
