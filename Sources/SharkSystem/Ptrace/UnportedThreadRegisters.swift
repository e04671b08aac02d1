import CLinux

#if !arch(x86_64)
  /// What the ptrace sampler needs of an architecture. It is refused on one that has only this, so nothing reads these.
  package struct ThreadRegisters: Sendable {
    var raw = user_regs_struct()

    package let is32Bit = false
    package let framePointer: UInt64 = 0
    package let threadPointer: UInt64 = 0
    package var programCounter: UInt64 = 0
    package var stackPointer: UInt64 = 0
    package let call: Int64? = nil
    package var result: Int64 = 0
    package let arguments: [UInt64] = []
    package let signalContext: [UInt64] = []

    package mutating func prepare(call number: Int64, arguments: [UInt64], at address: UInt64) {}
  }
#endif
