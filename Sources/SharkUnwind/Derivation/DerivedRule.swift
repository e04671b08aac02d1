/// A rule that was worked out from the instructions between an address and its function's return.
package final class DerivedRule: Sendable {
  /// The stack pointer at the return. Without a link register, that is where the return address is.
  private let slot: Term
  /// What the caller's registers will be; nil where that is not known.
  private let preserved: [(register: Register, value: Term?)]

  private var link: Term? { preserved.first { $0.register == .link }?.value }
  /// Whether the return address is still in the link register.
  package var isLeaf: Bool { link == Term(.link) }

  private static let wordSize: UInt64 = 8

  private init(slot: Term, preserved: [(register: Register, value: Term?)]) {
    self.slot = slot
    self.preserved = preserved
  }

  /// At the return instruction.
  convenience init(returningWith registers: RegisterSet) {
    let kept = registers.dwarf.filter { $0.outlivesCalls && $0 != .programCounter && $0 != .stackPointer }
    self.init(slot: Term(.stackPointer), preserved: kept.map { ($0, Term($0)) })
  }

  /// Whether the function has nothing on the stack, as at its first instruction.
  var hasNoFrame: Bool { slot == Term(.stackPointer) }

  /// The rule at the instruction before. A callee is taken to leave alone whatever the code relies on after the call.
  func before(_ step: Step) -> DerivedRule? {
    var slot: Term? = slot
    var preserved = preserved
    var hasChanged = false
    for change in step.changes.reversed() {
      slot = slot?.before(change)
      for index in preserved.indices {
        let earlier = preserved[index].value?.before(change)
        guard earlier != preserved[index].value else { continue }
        preserved[index].value = earlier
        hasChanged = true
      }
    }
    guard let slot, !preserved.contains(where: { $0.register == .link && $0.value == nil }) else { return nil }
    return hasChanged || slot != self.slot ? DerivedRule(slot: slot, preserved: preserved) : self
  }

  func caller(of current: Registers, stack: StackCopy) -> Registers? {
    guard let place = value(of: slot, in: current, stack: stack) else { return nil }
    var caller = current
    for (register, term) in preserved where term != Term(register) {
      // A slot that is still below the stack pointer has yet to be filled from the register.
      let isYetToBeSaved = term.map { $0.register == .stackPointer && $0.offset < 0 && $0.loads == [0] } ?? false
      if !isYetToBeSaved { caller[register] = term.flatMap { value(of: $0, in: current, stack: stack) } }
    }
    caller[.programCounter] = link == nil ? stack[place] : caller[.link]
    caller[.stackPointer] = link == nil ? place &+ Self.wordSize : place
    return caller[.programCounter] == nil ? nil : caller
  }

  /// Whether the return address is higher on the stack than the copy reaches.
  func isPastCopy(from current: Registers, stack: StackCopy) -> Bool {
    value(of: slot, in: current, stack: stack).map(stack.endsBefore) ?? false
  }

  private func value(of term: Term, in registers: Registers, stack: StackCopy) -> UInt64? {
    term.loads.reduce(registers[term.register].map { $0 &+ UInt64(bitPattern: term.offset) }) { address, offset in
      address.flatMap { stack[$0] }.map { $0 &+ UInt64(bitPattern: offset) }
    }
  }
}
