import SharkModel
import SharkPerf
import SharkUnwind

/// Makes a stack of a sample: its user part from the registers and the copy, and the kernel's part below that.
struct SampleUnwinder {
  private let inspector: any ProcessInspector
  private var unwinder = Unwinder()

  init(inspector: any ProcessInspector) { self.inspector = inspector }

  mutating func stack(of sample: PerfSample, in entry: TaskTable.Entry, stacks: StackRecorder) -> StackID {
    stacks.add(kernelChain: sample.kernelChain, under: userStack(of: sample, in: entry, stacks: stacks))
  }

  private mutating func userStack(of sample: PerfSample, in entry: TaskTable.Entry, stacks: StackRecorder) -> StackID {
    let (process, thread) = entry
    let registers = Registers(perfValues: sample.registers, mask: sample.registerMask)
    guard let counter = registers[.programCounter], let stackPointer = registers[.stackPointer] else { return .absent }
    if !sample.isInKernel { process.isLoading = false }
    if process.isLoading && (sample.stack.isEmpty || process.space[RuntimeAddress(counter)] == nil) { return .absent }
    if sample.is32Bit {
      // The rules and registers are those of x86-64, so all that is known here is where the program was.
      return stacks.add(
        [UnwoundFrame(address: RuntimeAddress(counter), stackPointer: stackPointer)], isWhole: false, thread: thread.id,
        in: process.space)
    }
    let chain = UnsafeBufferPointer(rebasing: sample.userChain.dropFirst())
    unwinder.unwind(
      registers, stack: StackCopy(start: stackPointer, bytes: sample.stack), chain: chain, in: process.space)
    return stacks.add(unwinder.frames, isWhole: unwinder.isWhole, thread: thread.id, in: process.space)
  }
}
