/// A DWARF expression, as PLT stubs, signal frames and realigned stacks use them (DWARF 5, section 2.5).
package struct Expression: Equatable, Sendable {
  package enum Operation: Equatable, Sendable {
    case constant(UInt64)
    case register(Register, plus: Int64)
    case frameAddress
    case load
    /// Pushes a copy of the entry this far from the top.
    case pick(Int)
    case drop, swap, negate, not
    case binary(BinaryOperator)
    /// Anything else. An expression that holds it has no value.
    case unsupported
  }

  package enum BinaryOperator: Sendable {
    case add, subtract, multiply, and, or, xor, shiftLeft, shiftRight
    case equal, notEqual, less, lessOrEqual, greater, greaterOrEqual

    func apply(_ left: UInt64, _ right: UInt64) -> UInt64 {
      let (signedLeft, signedRight) = (Int64(bitPattern: left), Int64(bitPattern: right))
      return switch self {
      case .add: left &+ right
      case .subtract: left &- right
      case .multiply: left &* right
      case .and: left & right
      case .or: left | right
      case .xor: left ^ right
      case .shiftLeft: left << right
      case .shiftRight: left >> right
      case .equal: left == right ? 1 : 0
      case .notEqual: left != right ? 1 : 0
      case .less: signedLeft < signedRight ? 1 : 0
      case .lessOrEqual: signedLeft <= signedRight ? 1 : 0
      case .greater: signedLeft > signedRight ? 1 : 0
      case .greaterOrEqual: signedLeft >= signedRight ? 1 : 0
      }
    }
  }

  package let operations: [Operation]

  package init(_ operations: [Operation]) { self.operations = operations }

  /// Nil where it needs a register or memory that is not known.
  package func value(registers: Registers, frameAddress: UInt64?, stack memory: StackCopy) -> UInt64? {
    var stack: [UInt64] = []
    for operation in operations {
      let result: UInt64?
      switch operation {
      case .constant(let value): result = value
      case .register(let register, let offset): result = registers[register].map { $0 &+ UInt64(bitPattern: offset) }
      case .frameAddress: result = frameAddress
      case .load: result = stack.popLast().flatMap { memory[$0] }
      case .pick(let depth): result = stack.dropLast(depth).last
      case .negate: result = stack.popLast().map { 0 &- $0 }
      case .not: result = stack.popLast().map { ~$0 }
      case .swap: result = stack.count >= 2 ? stack.remove(at: stack.count - 2) : nil
      case .drop:
        guard stack.popLast() != nil else { return nil }
        continue
      case .binary(let binary):
        guard let right = stack.popLast(), let left = stack.popLast() else { return nil }
        result = binary.apply(left, right)
      case .unsupported: result = nil
      }
      guard let result else { return nil }
      stack.append(result)
    }
    return stack.last
  }
}
