import SharkModel
import SharkPerf
import SharkUnwind

/// Makes a stack of a sample: its user part from the registers and the copy, and the kernel's part below that.
struct SampleUnwinder {
  private let inspector: any ProcessInspector
  private var unwinder = Unwinder()
  private var lateUnwinder = Unwinder()
  /// The most of each copy to use.
  private let copyLimit: Int

  /// A late reading starts small, and is repeated with more where the stack goes on.
  private static let lateReadingSizes = [256 << 10, 8 << 20]

  init(inspector: any ProcessInspector, copyLimit: Int = .max) {
    self.inspector = inspector
    self.copyLimit = copyLimit
  }

  /// Whether the last sample's user stack was whole without any join.
  private(set) var wasWhole = false

  mutating func stack(of sample: PerfSample, in entry: TaskTable.Entry, stacks: StackRecorder) -> StackID {
    stacks.add(kernelChain: sample.kernelChain, under: userStack(of: sample, in: entry, stacks: stacks))
  }

  /// The stack of a blocked thread, of which `/proc` gives only the stack pointer and the program counter.
  mutating func stack(of reading: ThreadReading, in entry: TaskTable.Entry, stacks: StackRecorder) -> StackID {
    let (space, isLoading) = (entry.process.space, entry.process.isLoading)
    guard case .blocked(_, let stackPointer, let counter) = reading.status, !reading.stack.isEmpty,
      !isLoading || space[RuntimeAddress(counter)] != nil
    else { return .absent }
    var registers = Registers()
    (registers[.stackPointer], registers[.programCounter]) = (stackPointer, counter)
    reading.stack.withUnsafeBytes {
      unwinder.unwind(
        registers, stack: StackCopy(start: stackPointer, bytes: $0),
        in: MeasuredAddressSpace(space, inspector: inspector))
    }
    return stacks.add(unwinder.frames, isWhole: unwinder.isWhole, thread: entry.thread.id, in: space)
  }

  /// `hasJustReturned` says that the program counter is a return address.
  mutating func userStack(
    of sample: PerfSample, in entry: TaskTable.Entry, stacks: StackRecorder, hasJustReturned: Bool = false
  ) -> StackID {
    let (process, thread) = entry
    wasWhole = false
    let registers = Registers(perfValues: sample.registers, mask: sample.registerMask)
    guard let counter = registers[.programCounter], let stackPointer = registers[.stackPointer] else { return .absent }
    if !sample.isInKernel { process.isLoading = false }
    if process.isLoading && (sample.stack.isEmpty || process.space[RuntimeAddress(counter)] == nil) { return .absent }
    process.isLoading = false
    if sample.is32Bit {
      // The rules and registers are those of x86-64, so all that is known here is where the program was.
      let leaf = UnwoundFrame(address: RuntimeAddress(counter), stackPointer: stackPointer)
      return stacks.add([leaf], isWhole: false, thread: thread.id, in: process.space)
    }
    let copy = StackCopy(start: stackPointer, bytes: sample.stack).prefix(copyLimit)
    unwinder.unwind(
      registers, stack: copy, chain: UnsafeBufferPointer(rebasing: sample.userChain.dropFirst()),
      startsAtCaller: hasJustReturned, in: process.space)
    wasWhole = unwinder.isWhole
    if !wasWhole && unwinder.ranPastCopy && stacks.mayReadLate(thread.id, round: inspector.round) {
      readLate(entry, stacks: stacks)
    }
    return stacks.add(unwinder.frames, isWhole: wasWhole, thread: thread.id, in: process.space)
  }

  /// Reads what is above the cut from the live process. The thread has run on since the sample, so this cannot complete
  /// the sample's stack. It is evidence for joins, about callers that no sample's copy reaches.
  private mutating func readLate(_ entry: TaskTable.Entry, stacks: StackRecorder) {
    let (below, fromChain) = (
      unwinder.frames[..<(unwinder.copiedFrameCount - 1)], unwinder.frames[unwinder.copiedFrameCount...]
    )
    let (registers, top) = (unwinder.lastRegisters, unwinder.frames[below.count])
    let isCaller = registers[.programCounter] != top.address.value
    let start = top.stackPointer &- (isCaller ? 8 : 0)
    for size in Self.lateReadingSizes {
      let memory = inspector.memory(of: entry.thread.task, at: RuntimeAddress(start), count: size)
      let isStillThere = memory.withUnsafeBytes { bytes in
        let copy = StackCopy(start: start, bytes: bytes)
        if isCaller && copy[start] != registers[.programCounter] { return false }
        lateUnwinder.unwind(registers, stack: copy, startsAtCaller: isCaller, in: entry.process.space)
        return true
      }
      guard isStillThere else { return }
      if !lateUnwinder.isWhole && lateUnwinder.ranPastCopy && memory.count == size { continue }
      guard lateUnwinder.isWhole, lateUnwinder.frames.dropFirst().map(\.address).starts(with: fromChain.map(\.address))
      else { return }
      let (space, read) = (entry.process.space, lateUnwinder.frames)
      let isVerified = space.isOnlyWay(through: read.dropFirst(fromChain.count).map(\.address))
      stacks.add(
        below + read, isWhole: true, thread: entry.thread.id, in: space, source: .lateReading(isVerified: isVerified))
      return
    }
  }
}
