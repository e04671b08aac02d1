/// A register plus a number, or what is in memory there plus another, and so on.
package struct Term: Equatable, Sendable {
  package var register: Register
  package var offset: Int64
  /// For each load, what is added to the loaded word.
  var loads: [Int64] = []

  package init(_ register: Register, plus offset: Int64 = 0) {
    self.register = register
    self.offset = offset
  }

  package var loaded: Term { followed(by: [0]) }

  func adding(_ amount: Int64) -> Term {
    var term = self
    if loads.isEmpty { term.offset &+= amount } else { term.loads[loads.count - 1] &+= amount }
    return term
  }

  func followed(by more: some Sequence<Int64>) -> Term {
    var term = self
    term.loads += more
    return term
  }
}

/// What one instruction does, as far as finding a function's return address needs it.
package struct Step {
  package enum Flow: Equatable {
    case next
    /// The same, for an instruction that does nothing.
    case padding
    /// Nil where the target is in a register or in memory.
    case call(UInt64?)
    case branch(UInt64)
    case jump(UInt64)
    /// To the address at the stack pointer.
    case `return`
    /// To nowhere, or to a place that the instruction does not name.
    case unknown
  }

  package enum Change {
    /// Nil for a value that is no `Term`.
    case set(Register, Term?)
    case store(Register, at: Term)
  }

  package let size: UInt64
  package let flow: Flow
  /// In the order in which they happen.
  package let changes: [Change]

  package init(size: UInt64, flow: Flow, changes: [Change]) {
    self.size = size
    self.flow = flow
    self.changes = changes
  }

  /// Where control goes on, with the next instruction last.
  func successors(at address: UInt64) -> [UInt64] {
    switch flow {
    case .next, .padding, .call: [address &+ size]
    case .branch(let target): [target, address &+ size]
    case .jump(let target): [target]
    case .return, .unknown: []
    }
  }

  func sets(_ register: Register) -> Bool {
    changes.contains { if case .set(register, let value) = $0 { value != Term(register) } else { false } }
  }

  /// What it adds to the stack pointer, where that is a constant.
  var stackChange: Int64 {
    changes.reduce(0) { sum, change in
      guard case .set(.stackPointer, let term?) = change, term.register == .stackPointer, term.loads.isEmpty
      else { return sum }
      return sum &+ term.offset
    }
  }
}

extension Term {
  /// The same value, in terms of the registers and the memory before `change`. Nil where that destroys the trail.
  func before(_ change: Step.Change) -> Term? {
    switch change {
    case .set(register, let value):
      guard let value, value.loads.count + loads.count <= Self.mostLoads else { return nil }
      return value.adding(offset).followed(by: loads)
    case .store(let source, at: Term(register, plus: offset)) where !loads.isEmpty:
      return Term(source, plus: loads[0]).followed(by: loads.dropFirst())
    default: return self
    }
  }

  private static let mostLoads = 3
}
