/// How to get from a frame to its caller, at one address.
package enum UnwindRule: Sendable {
  /// The code has no call frame information.
  case missing
  /// The frame has no caller: a thread starts here.
  case outermost
  /// Go code, whose frame pointers also lead from a system stack back to its goroutine's, and end in zero. The exact
  /// rule, where there is one, serves a function that was interrupted before it set up its frame pointer, or has none.
  case linked(exact: SimpleRule?)
  case simple(SimpleRule)
  case general(FrameDescription)

  /// The smallest rule that means the same as `description`.
  package init(_ description: FrameDescription) {
    if !description.registers.contains(where: { $0.register == .programCounter }) {
      self = .outermost
    } else {
      self = SimpleRule(description).map(Self.simple) ?? .general(description)
    }
  }
}

/// A row of call frame information in full.
package final class FrameDescription: Sendable {
  package enum Recovery: Equatable, Sendable {
    case savedAt(Expression)
    case value(Expression)
  }

  /// The canonical frame address: the stack pointer just before the call.
  let frameAddress: Expression
  /// The caller's registers. A callee-saved one that is not listed is unchanged.
  let registers: [(register: Register, recovery: Recovery)]
  /// Above a signal frame, the caller's address is that of the interrupted instruction, not a return address.
  let isSignalFrame: Bool

  package init(
    frameAddress: Expression, registers: [(register: Register, recovery: Recovery)], isSignalFrame: Bool = false
  ) {
    self.frameAddress = frameAddress
    self.registers = registers
    self.isSignalFrame = isSignalFrame
  }

  func caller(of current: Registers, stack: StackCopy) -> Registers? {
    guard let frame = frameAddress.value(registers: current, frameAddress: nil, stack: stack) else { return nil }
    var caller = current
    caller.forgetAllButCalleeSaved()
    caller[.stackPointer] = frame
    for (register, recovery) in registers {
      switch recovery {
      case .value(let expression):
        caller[register] = expression.value(registers: current, frameAddress: frame, stack: stack)
      case .savedAt(let expression):
        caller[register] = expression.value(registers: current, frameAddress: frame, stack: stack).flatMap { stack[$0] }
      }
    }
    return caller
  }
}

/// The usual case in a few bytes: the frame is at a register plus an offset, the return address lies just below it,
/// and callee-saved registers are at fixed places in it.
package struct SimpleRule: Sendable {
  private let base: Register
  private let offset: Int32
  /// For each callee-saved register, its offset from the frame address; zero where it is unchanged.
  private var slots = InlineArray<6, Int16>(repeating: 0)

  package static var framePointer: SimpleRule {
    var rule = SimpleRule(base: .framePointer, offset: 16)
    rule.slots[1] = -16
    return rule
  }

  package init(base: Register, offset: Int32) {
    self.base = base
    self.offset = offset
  }

  init?(_ description: FrameDescription) {
    guard !description.isSignalFrame, description.frameAddress.operations.count == 1,
      case .register(let base, let wideOffset) = description.frameAddress.operations[0],
      let offset = Int32(exactly: wideOffset)
    else { return nil }
    self.init(base: base, offset: offset)
    for (register, recovery) in description.registers {
      if register == .stackPointer && recovery == .value(Expression([.frameAddress])) { continue }
      guard case .savedAt(let place) = recovery, place.operations.count == 3,
        case .constant(let constant) = place.operations[1],
        place.operations[0] == .frameAddress, place.operations[2] == .binary(.add),
        let slot = Int16(exactly: Int64(bitPattern: constant)), slot != 0
      else { return nil }
      if register == .programCounter && slot == -8 { continue }
      guard let index = slots.indices.first(where: { Register.calleeSaved[$0] == register.number }) else { return nil }
      slots[index] = slot
    }
  }

  /// Whether the frame is a link in the chain that the kernel walks.
  var keepsFramePointer: Bool { base == .framePointer && offset == 16 && slots[1] == -16 }

  /// A Go function with any frame at all keeps its frame pointer just below the return address.
  var heightOfGoFramePointer: UInt64? { base == .stackPointer && offset >= 16 ? UInt64(offset - 16) : nil }

  /// Whether the frame pointer points into this frame, and not a caller's.
  func ownsFramePointer(in registers: Registers) -> Bool {
    registers[base].map { $0 &+ UInt64(bitPattern: Int64(offset)) &- 16 } == registers[.framePointer]
  }

  /// Turns `registers` into the caller's, unless the return address is out of reach.
  func unwind(_ registers: inout Registers, stack: StackCopy) -> Bool {
    guard let baseValue = registers[base], let stackPointer = registers[.stackPointer] else { return false }
    let frame = baseValue &+ UInt64(bitPattern: Int64(offset))
    guard let returnAddress = stack[frame &- 8] else { return false }
    registers.forgetAllButCalleeSaved()
    for index in slots.indices where slots[index] != 0 {
      let place = frame &+ UInt64(bitPattern: Int64(slots[index]))
      // In an epilogue the rules still name slots that have been popped; those registers are restored already.
      if place >= stackPointer { registers[Register(Register.calleeSaved[index])] = stack[place] }
    }
    registers[.stackPointer] = frame
    registers[.programCounter] = returnAddress
    return true
  }
}

extension UnwindRule {
  package var isOutermost: Bool { if case .outermost = self { true } else { false } }
}
