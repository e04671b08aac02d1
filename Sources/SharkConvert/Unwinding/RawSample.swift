import SharkModel
import SharkPerf
import SharkRuntimes
import SharkUnwind

/// A thread at one moment, from any source: all that it takes to make its stack. It points into its source's memory.
package struct RawSample {
  /// Those of its user code. A kernel thread has none.
  var registers = Registers()
  /// The bytes from the stack pointer up.
  package var stack = UnsafeRawBufferPointer(start: nil, count: 0)
  /// The return addresses that the kernel found by following frame pointers.
  package var userChain = UnsafeBufferPointer<UInt64>(start: nil, count: 0)
  /// The kernel's own stack, from the leaf.
  package var kernelChain = UnsafeBufferPointer<UInt64>(start: nil, count: 0)
  package var isInKernel = false
  /// False where the registers are not those that the code's rules speak of, as in a 32-bit program.
  package var canBeUnwound = true
  /// Whether the program counter is a return address.
  package var hasJustReturned = false
  /// Its Python frames or Swift tasks, where they were read at that moment.
  package var runtime: RuntimeReading?
  /// Where the hardware named an earlier instruction than the one at which it interrupted the thread: that instruction.
  private(set) var preciseAddress: RuntimeAddress?

  package var programCounter: UInt64? { registers[.programCounter] }
  package var stackPointer: UInt64? { registers[.stackPointer] }

  package init(registers: Registers, stack: UnsafeRawBufferPointer) {
    self.registers = registers
    self.stack = stack
  }

  package init(_ sample: PerfSample, registers set: RegisterSet) {
    registers = set.read(perfValues: sample.registers, mask: sample.registerMask)
    stack = sample.stack
    // The chain's first entry is the program counter.
    userChain = UnsafeBufferPointer(rebasing: sample.userChain.dropFirst())
    kernelChain = sample.kernelChain
    isInKernel = sample.isInKernel
    canBeUnwound = !sample.is32Bit
    guard !isInKernel, let interrupted = sample.userChain.first, let precise = programCounter, precise != interrupted
    else { return }
    // PEBS and IBS put their address into the interrupt's registers. The call chain starts with the interrupt's own.
    preciseAddress = RuntimeAddress(precise)
    registers[.programCounter] = interrupted
    kernelChain = UnsafeBufferPointer(start: nil, count: 0)
  }
}

/// The native frames of a sample, before they are interned.
package struct UnwoundStack: Sendable {
  /// Where the stack went on past the copy.
  struct Cut: Sendable {
    /// Those of the last frame in the copy.
    let registers: Registers
    /// The frames from the copy. Any others are from the kernel's chain.
    let copiedFrameCount: Int
  }

  /// From the leaf.
  var frames: [UnwoundFrame]
  /// Whether the last frame is where the thread starts.
  var isWhole = false
  var cut: Cut?
  /// That of the address space in which it was unwound.
  let spaceVersion: UInt64

  /// Nil for a whole stack.
  var causeOfCut: Frame.Cause? { isWhole ? nil : cut == nil ? .noRule : .endOfCopy }
}
