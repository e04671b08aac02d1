import SharkModel
import SharkUnwind

/// Raw sample in, frames out. It touches nothing that changes, so each thread that unwinds has one of its own.
package final class SampleUnwinder {
  private var unwinder = Unwinder()
  private let rules = RuleCache()

  package init() {}

  package func unwind(_ sample: RawSample, in space: AddressSpace) -> UnwoundStack {
    let stack = unwind(sample, in: space, through: rules)
    guard let precise = sample.preciseAddress else { return stack }
    // Newer kernels give PEBS's own registers, which belong to the precise address.
    if stack.causeOfCut == .noRule {
      var earlier = sample
      earlier.registers[.programCounter] = precise.value
      let other = unwind(earlier, in: space, through: rules)
      if other.isWhole { return other }
    }
    return stack.ending(at: precise, in: space)
  }

  /// For a sample with no frame pointer, which is then worked out from the machine code.
  func unwind(_ sample: RawSample, in space: AddressSpace, measuringWith inspector: any ProcessInspector)
    -> UnwoundStack
  {
    unwind(sample, in: space, through: MeasuredCode(rules: rules, inspector: inspector))
  }

  /// Goes on from a cut, through memory that was read from `start` on.
  func unwind(from registers: Registers, isCaller: Bool, through memory: StackCopy, in space: AddressSpace)
    -> UnwoundStack
  {
    rules.use(space) { unwinder.unwind(registers, stack: memory, startsAtCaller: isCaller, in: rules) }
    return result(in: space)
  }

  /// The registers of one of a sample's frames, as far as they can be recovered.
  func registers(atDepth depth: Int, of stack: UnwoundStack, from sample: RawSample, in space: AddressSpace)
    -> Registers?
  {
    if depth == 0 { return sample.registers }
    guard let start = sample.stackPointer, let size = Int(exactly: stack.frames[depth].stackPointer &- start) else {
      return nil
    }
    // A copy that ends where the frame starts is cut there.
    let below = StackCopy(start: start, bytes: UnsafeRawBufferPointer(rebasing: sample.stack.prefix(size)))
    let cut = unwind(from: sample.registers, isCaller: sample.hasJustReturned, through: below, in: space).cut
    return cut?.copiedFrameCount == depth + 1 ? cut?.registers : nil
  }

  private func unwind(_ sample: RawSample, in space: AddressSpace, through code: some CodeMap) -> UnwoundStack {
    guard let counter = sample.registers[.programCounter], let stackPointer = sample.registers[.stackPointer] else {
      return UnwoundStack(frames: [], spaceVersion: space.version)
    }
    guard sample.canBeUnwound else {
      let leaf = UnwoundFrame(address: RuntimeAddress(counter), stackPointer: stackPointer)
      return UnwoundStack(frames: [leaf], spaceVersion: space.version)
    }
    rules.use(space) {
      unwinder.unwind(
        sample.registers, stack: StackCopy(start: stackPointer, bytes: sample.stack), chain: sample.userChain,
        startsAtCaller: sample.hasJustReturned, in: code)
    }
    return result(in: space)
  }

  private func result(in space: AddressSpace) -> UnwoundStack {
    // A copy of just the right size, which leaves the unwinder its own buffer.
    let frames = unwinder.frames.withUnsafeBufferPointer { Array($0) }
    var stack = UnwoundStack(frames: frames, isWhole: unwinder.isWhole, spaceVersion: space.version)
    if !stack.isWhole, let registers = unwinder.registersAtCut {
      stack.cut = UnwoundStack.Cut(registers: registers, copiedFrameCount: unwinder.copiedFrameCount)
    }
    return stack
  }
}

/// Code whose frame pointers are worked out from its instructions.
private final class MeasuredCode: CodeMap {
  private let rules: RuleCache
  private let inspector: any ProcessInspector

  init(rules: RuleCache, inspector: any ProcessInspector) {
    self.rules = rules
    self.inspector = inspector
  }

  func rule(at address: RuntimeAddress) -> UnwindRule? { rules.rule(at: address) }
  func derivedRule(at counter: RuntimeAddress) -> DerivedRule? { rules.derivedRule(at: counter) }
  func hasStaleRule(at counter: RuntimeAddress) -> Bool { rules.hasStaleRule(at: counter) }
  var linkMask: UInt64? { rules.linkMask }
  func setsFramePointer(at address: RuntimeAddress) -> Bool { rules.setsFramePointer(at: address) }
  func isReturnAddress(_ address: RuntimeAddress) -> Bool { rules.isReturnAddress(address) }

  func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool {
    rules.mayReturn(from: callee, to: returnAddress)
  }

  func framePointerHeight(at address: RuntimeAddress) -> UInt64? {
    guard let (image, place) = rules.space.image(at: address) else { return nil }
    return image.framePointerHeight(at: place) { code, offset in
      inspector.framePointerHeight(inFunction: code, at: offset, for: image.binary.image.architecture)
    }
  }
}
