import SharkModel
import SharkPerf
import SharkUnwind

/// What to ask a source for on one architecture, and how to make raw samples of its answers.
package struct SampleFormat: Sendable {
  private let registers: RegisterSet

  /// Of an architecture that Shark cannot unwind, it knows no registers.
  package init(_ architecture: Architecture) { registers = architecture.registers ?? .empty }

  package var canUnwind: Bool { !registers.dwarf.isEmpty }
  package var hasLinkRegister: Bool { registers.hasLinkRegister }
  /// The registers that a perf sample must bring to be unwound.
  package var registerMask: UInt64 { registers.perfMask }
  /// Those that say where a thread is, from which a join can give it callers.
  package var placeMask: UInt64 { registers.perfPlaceMask }
  /// The words of an `mcontext_t` that hold registers.
  package var signalContextWords: Int { registers.signalContextCount }

  package func sample(from sample: PerfSample) -> RawSample { RawSample(sample, registers: registers) }

  package func sample(signalContext: UnsafeRawBufferPointer, stack: UnsafeRawBufferPointer) -> RawSample {
    RawSample(registers: registers.read(signalContext: signalContext), stack: stack)
  }
}
