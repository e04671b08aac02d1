/// A register, by its role in unwinding. A `RegisterSet` maps an architecture's own numbers to these.
package struct Register: Equatable, Sendable {
  package let number: UInt8

  init(_ number: UInt8) { self.number = number }

  package static var programCounter: Register { Register(0) }
  package static var stackPointer: Register { Register(1) }
  package static var framePointer: Register { Register(2) }
  /// Where a call leaves its return address, if not on the stack. It has the place of the last preserved one.
  package static var link: Register { preserved(10) }
  /// One that no `RegisterSet` has. Its value is never known.
  package static var unknown: Register { Register(.max) }

  /// Another that a function must preserve for its caller. There is room for arm64's 11.
  static func preserved(_ index: UInt8) -> Register { Register(3 + index) }
  /// One that a call may overwrite. There is room for arm64's 19.
  static func scratch(_ index: UInt8) -> Register { Register(firstScratch + index) }

  static var firstScratch: UInt8 { 14 }

  /// Whether a caller's value of it can be recovered: the three with a role, and the preserved ones.
  package var outlivesCalls: Bool { number < Self.firstScratch }
}

/// The registers of one frame. Those that unwinding could not recover are unknown. A scratch register keeps its callee's
/// value: a rule uses one across a call only where the callee leaves it alone, as in OpenSSL's assembly.
package struct Registers: Sendable {
  private var values = InlineArray<33, UInt64>(repeating: 0)
  private var known: UInt64 = 0

  package init() {}

  package subscript(register: Register) -> UInt64? {
    @inline(__always) get { known >> UInt64(register.number) & 1 != 0 ? values[Int(register.number)] : nil }
    @inline(__always) set {
      guard Int(register.number) < values.count else { return }
      let bit = UInt64(1) &<< UInt64(register.number)
      values[Int(register.number)] = newValue ?? 0
      known = newValue == nil ? known & ~bit : known | bit
    }
  }
}
