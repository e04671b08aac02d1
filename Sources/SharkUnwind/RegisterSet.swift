import SharkModel

/// How one architecture numbers its registers, in each place that Shark reads them from.
package struct RegisterSet: Sendable {
  /// By DWARF number.
  package let dwarf: [Register]
  /// The column of call frame information that says where the return address is.
  package let returnAddressColumn: Int
  /// By their bits in perf's `sample_regs_user`.
  let perf: [Register]
  /// In the order of `mcontext_t`.
  let signalContext: [Register]
  /// Where a function takes its first three integer arguments, and gives its result.
  package let arguments: [Register]
  package let result: Register
  /// Where an async function of Swift takes its context.
  package var asyncContext = Register.unknown
  /// With one, a leaf needs no frame, a return address may be signed, and a frame's record may be anywhere in it.
  package var hasLinkRegister = false

  /// Of an architecture that Shark cannot unwind: no register is ever known.
  package static let empty = RegisterSet(
    dwarf: [], returnAddressColumn: -1, perf: [], signalContext: [], arguments: [], result: .unknown)

  package subscript(dwarf number: UInt64) -> Register { number < dwarf.count ? dwarf[Int(number)] : .unknown }

  /// The registers that a sample must bring to be unwound.
  package var perfMask: UInt64 { perfMask(of: dwarf) }
  /// Those that say where a thread is, from which a join can give it callers.
  package var perfPlaceMask: UInt64 { perfMask(of: [.programCounter, .stackPointer]) }
  /// Those that describe a call or its return.
  package var perfCallMask: UInt64 { perfPlaceMask | perfMask(of: arguments + [result]) }
  package var signalContextCount: Int { signalContext.count }

  /// Reads the registers of a perf sample, which come in the order of their bits in `mask`.
  package func read(perfValues values: UnsafeRawBufferPointer, mask: UInt64) -> Registers {
    var registers = Registers()
    var remaining = mask
    var offset = 0
    while remaining.trailingZeroBitCount < perf.count && offset + 8 <= values.count {
      registers[perf[remaining.trailingZeroBitCount]] = values.loadUnaligned(fromByteOffset: offset, as: UInt64.self)
      remaining &= remaining - 1
      offset += 8
    }
    return registers
  }

  package func read(signalContext values: UnsafeRawBufferPointer) -> Registers {
    var registers = Registers()
    for (index, register) in signalContext.prefix(values.count / 8).enumerated() {
      registers[register] = values.loadUnaligned(fromByteOffset: index * 8, as: UInt64.self)
    }
    return registers
  }

  private func perfMask(of wanted: [Register]) -> UInt64 {
    perf.indices.filter { perf[$0] != .unknown && wanted.contains(perf[$0]) }.reduce(0) { $0 | 1 << UInt64($1) }
  }
}

extension Architecture {
  /// Nil where Shark cannot unwind its stacks.
  package var registers: RegisterSet? { self == .amd64 ? .amd64 : self == .arm64 ? .arm64 : nil }
  /// Nil where Shark does not know its machine code.
  package var unwindPatterns: (any UnwindPatterns)? {
    switch self {
    case .amd64: X8664UnwindPatterns()
    case .arm64: ARM64UnwindPatterns()
    default: nil
    }
  }
}
