import CElfUtils
import SharkModel

/// How Swift's async functions, and the runtime that resumes them, look in one architecture's machine code.
protocol ConcurrencyCode: Sendable {
  /// Whether the runtime's instructions show the offsets in `Runtimes/swift/walker.h`.
  func showsTestedLayout(code: (ConcurrencyRuntime.Symbol) -> [UInt8]) -> Bool
  /// The offset of the last byte of each call that resumes a task.
  func resumingCalls(in code: [UInt8]) -> [Int]
  /// From the thread pointer to the start of a program's thread-local block.
  func offset(ofProgramBlock block: GElf_Phdr) -> UInt64
  /// For the variable at this offset in a library's block: the word in which the loader says where the block is, and the
  /// variable's offset from there.
  func place(ofLibraryVariable offset: UInt64, among relocations: [GElf_Rela]) -> (slot: UInt64, offset: UInt64)?

  /// Of an instruction.
  var alignment: Int { get }
  /// A resumed part has left the callee's context within this many bytes.
  var longestResumption: Int { get }
  /// Where the first instruction leads, if it only jumps.
  func target(ofJump code: [UInt8], at address: UInt64) -> UInt64?
  /// The addresses that these instructions may put into a register.
  func addresses(namedIn code: [UInt8], at address: UInt64) -> [UInt64]
}

extension Architecture {
  var concurrencyCode: (any ConcurrencyCode)? {
    switch self {
    case .amd64: X8664ConcurrencyCode()
    case .arm64: ARM64ConcurrencyCode()
    default: nil
    }
  }
}
