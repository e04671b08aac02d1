/// How to get from a frame to its caller, at one address.
package enum UnwindRule: Sendable {
  /// The code has no call frame information.
  case missing
  /// The frame has no caller: a thread starts here.
  case outermost
  /// The same, where a fiber starts. No call led here, so the frame is at the return address itself.
  case fiberRoot
  /// The code cannot be read, or is overwriting what its rules point to, so the stack is cut here.
  case unreliable
  /// Go code, whose frame pointers also lead from a system stack back to its goroutine's, and end in zero. The exact
  /// rule, where there is one, serves a function that was interrupted before it set up its frame pointer, or has none.
  case linked(exact: SimpleRule?)
  case simple(SimpleRule)
  case general(FrameDescription)

  /// A row that has no way to a return address marks where a thread starts.
  package init(_ description: FrameDescription) {
    let hasCaller = description.registers.contains { $0.register == .programCounter }
    self = hasCaller ? .general(description) : .outermost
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
  /// The caller's registers. One that is not listed is unchanged.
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

  /// Of a trampoline whose stack has the interrupted registers from this offset on.
  static func signalFrame(of set: RegisterSet, savedAt offset: Int) -> FrameDescription {
    let saved = set.signalContext.enumerated().map { index, register in
      let place = Expression([.register(.stackPointer, plus: Int64(offset + 8 * index))])
      return (register: register, recovery: Recovery.savedAt(place))
    }
    return FrameDescription(
      frameAddress: Expression([.register(.stackPointer, plus: 0)]), registers: saved, isSignalFrame: true)
  }

  /// False where the frame is known to be elsewhere than past the end of the copy, or is found through memory that is.
  func mayBePastCopy(from current: Registers, stack: StackCopy) -> Bool {
    let beforeLoad = Expression(Array(frameAddress.operations.prefix { $0 != .load }))
    let place =
      frameAddress.value(registers: current, frameAddress: nil, stack: stack)
      ?? beforeLoad.value(registers: current, frameAddress: nil, stack: stack)
    return isSignalFrame || place.map(stack.endsBefore) ?? true
  }

  func caller(of current: Registers, stack: StackCopy) -> Registers? {
    guard let frame = frameAddress.value(registers: current, frameAddress: nil, stack: stack) else { return nil }
    var caller = current
    caller[.programCounter] = nil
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

extension UnwindRule {
  @inline(__always) func givesWayToInstructions(isDoubted: Bool) -> Bool {
    switch self {
    case .missing: true
    case .simple: isDoubted
    case .general(let description): isDoubted && !description.isSignalFrame
    default: false
    }
  }

  /// Whether it is of a Go function that makes a call with no frame of its own, as `systemstack` did before Go 1.21. The
  /// frame pointer then leads past its caller, whose return address is on another stack.
  @inline(__always) var hidesCaller: Bool {
    guard case .linked(let exact?) = self else { return false }
    return exact.heightOfGoFramePointer == nil
  }

  package var isOutermost: Bool {
    switch self {
    case .outermost, .fiberRoot: true
    default: false
    }
  }
}
