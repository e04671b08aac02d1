import SharkModel

/// What the unwinder needs to know about a process's code.
package protocol CodeMap: AnyObject {
  /// Nil where the address is not in executable memory.
  func rule(at address: RuntimeAddress) -> UnwindRule?
  /// Whether `callee`, which has no rule, may have been called from just before `returnAddress`.
  func mayReturn(from callee: RuntimeAddress, to returnAddress: RuntimeAddress) -> Bool
  /// How far above the stack pointer the frame pointer is at `address`, where the function's own code settles that.
  func framePointerHeight(at address: RuntimeAddress) -> UInt64?
  /// What the instructions from `counter` on show, whatever the call frame information says.
  func derivedRule(at counter: RuntimeAddress) -> DerivedRule?
  /// With a link register, whether the instructions show that the call frame information at `counter` is out of date.
  func hasStaleRule(at counter: RuntimeAddress) -> Bool
  /// Whether a call ends just before `address`.
  func isReturnAddress(_ address: RuntimeAddress) -> Bool
  /// Where calls use a link register, the bits of a return address that cannot be part of a signature. Otherwise nil.
  var linkMask: UInt64? { get }
  /// Whether the function at `address` sets the frame pointer, though its rules do not count from that.
  func setsFramePointer(at address: RuntimeAddress) -> Bool
}

extension CodeMap {
  package var linkMask: UInt64? { nil }
  package func setsFramePointer(at address: RuntimeAddress) -> Bool { false }
  package func framePointerHeight(at address: RuntimeAddress) -> UInt64? { nil }
  package func derivedRule(at counter: RuntimeAddress) -> DerivedRule? { nil }
  package func hasStaleRule(at counter: RuntimeAddress) -> Bool { false }
  package func isReturnAddress(_ address: RuntimeAddress) -> Bool {
    rule(at: RuntimeAddress(address.value &- 1)) != nil
  }
}

package struct UnwoundFrame: Equatable, Sendable {
  /// The instruction that was running, or for a caller an address inside its call.
  package var address: RuntimeAddress
  /// Zero where it is unknown, as for a frame from the kernel's chain.
  package var stackPointer: UInt64

  /// In place of a caller that is known to be there, and not who it is.
  package static var unknown: UnwoundFrame { UnwoundFrame(address: RuntimeAddress(0), stackPointer: 0) }

  package init(address: RuntimeAddress, stackPointer: UInt64) {
    self.address = address
    self.stackPointer = stackPointer
  }
}

/// Walks one thread's stack from its registers and a copy of its memory.
package struct Unwinder {
  /// From the leaf to the outermost frame that was reached.
  package private(set) var frames: [UnwoundFrame] = []
  /// Whether the last frame is where the thread starts.
  package private(set) var isWhole = false
  /// Where unwinding stopped for want of stack bytes, and not of a rule: the registers of the last frame in the copy.
  package private(set) var registersAtCut: Registers?
  /// How many frames were unwound from the copy. Any others are from the kernel's chain.
  package private(set) var copiedFrameCount = 0

  /// A damaged stack could lead from one signal frame to another for ever.
  private static let mostSignalFrames = 64
  /// Rules that were written by hand, and wrongly, are those of a stack's innermost frames.
  private static let mostDoubtedFrames = 4

  package init() {}

  /// `chain` holds the return addresses that the kernel found by following frame pointers from these registers.
  /// `startsAtCaller` says that the program counter is a return address.
  package mutating func unwind(
    _ start: Registers, stack: StackCopy, chain: UnsafeBufferPointer<UInt64> = .init(start: nil, count: 0),
    startsAtCaller: Bool = false, in code: some CodeMap
  ) {
    walk(start, stack: stack, chain: chain, startsAtCaller: startsAtCaller, doubtedFrames: 0, in: code)
    guard !isWhole, registersAtCut == nil, !frames.isEmpty else { return }
    var second = Unwinder()
    second.walk(
      start, stack: stack, chain: chain, startsAtCaller: startsAtCaller, doubtedFrames: Self.mostDoubtedFrames, in: code
    )
    if second.isWhole || (second.registersAtCut != nil && second.frames.count > frames.count) { self = second }
  }

  /// In the innermost `doubtedFrames`, the instructions count for more than the call frame information.
  private mutating func walk(
    _ start: Registers, stack: StackCopy, chain: UnsafeBufferPointer<UInt64>, startsAtCaller: Bool, doubtedFrames: Int,
    in code: some CodeMap
  ) {
    frames.removeAll(keepingCapacity: true)
    isWhole = false
    var ranPastCopy = false
    var lastFramePointer: UInt64?
    var registers = start
    var isReturnAddress = startsAtCaller
    var signalFrames = 0
    let linkMask = code.linkMask
    let mask = linkMask ?? .max
    var knowsStackPointer = true
    while let signed = registers[.programCounter], var stackPointer = registers[.stackPointer] {
      let counter = signed & mask
      if linkMask != nil && isReturnAddress {
        registers[.programCounter] = counter
        registers[.link] = nil
      }
      // A return address points past the call, which may be the function's last instruction.
      var address = RuntimeAddress(isReturnAddress ? counter &- 1 : counter)
      var rule = code.rule(at: address)
      // A signal's trampoline ends with its system call, so during that call the counter is past its rules.
      if frames.isEmpty, case .missing = rule, case .general(let before) = code.rule(at: RuntimeAddress(counter &- 1)),
        before.isSignalFrame
      {
        address = RuntimeAddress(counter &- 1)
        rule = .general(before)
      }
      if rule == nil && !frames.isEmpty { break }
      if !knowsStackPointer {
        knowsStackPointer = findStackPointer(in: &registers, at: address, rule: &rule, in: code)
        stackPointer = registers[.stackPointer] ?? stackPointer
      }
      frames.append(UnwoundFrame(address: address, stackPointer: stackPointer))
      if registers[.framePointer] == nil {
        registers[.framePointer] = framePointerHeight(at: address, rule: rule, in: code).map { stackPointer &+ $0 }
      }
      lastFramePointer = registers[.framePointer]
      let wasInterrupted = !isReturnAddress
      isReturnAddress = true

      // A leaf may have nothing on the stack.
      let lowestCaller = wasInterrupted && linkMask != nil ? stackPointer : stackPointer &+ 1
      let isStale = wasInterrupted && linkMask != nil && code.hasStaleRule(at: address)
      if isStale {
        rule = .unreliable
        lastFramePointer = nil
      }
      if knowsStackPointer, isStale || rule?.givesWayToInstructions(isDoubted: frames.count <= doubtedFrames) == true,
        let derived = code.derivedRule(at: RuntimeAddress(counter))
      {
        if let caller = derived.caller(of: registers, stack: stack), caller[.stackPointer] ?? 0 >= lowestCaller,
          code.isReturnAddress(RuntimeAddress((caller[.programCounter] ?? 0) & mask))
        {
          registers = caller
          continue
        }
        ranPastCopy = derived.isPastCopy(from: registers, stack: stack)
        if ranPastCopy { break }
      }

      var hasCaller = false
      switch rule {
      case nil, .unreliable: break
      case .outermost: isWhole = true
      case .fiberRoot:
        frames[frames.count - 1].address = RuntimeAddress(counter)
        isWhole = !wasInterrupted
      case .simple(let simple):
        hasCaller = simple.unwind(&registers, stack: stack)
        ranPastCopy = !hasCaller && simple.mayBePastCopy(from: registers, stack: stack)
      case .general(let description):
        guard let caller = description.caller(of: registers, stack: stack), caller[.programCounter] != nil else {
          ranPastCopy = description.mayBePastCopy(from: registers, stack: stack)
          break
        }
        registers = caller
        hasCaller = true
        // The interrupted code may be on another stack, so its stack pointer need not be higher.
        guard description.isSignalFrame, signalFrames < Self.mostSignalFrames else { break }
        // No call led here, so the trampoline is known by its own first byte.
        if !wasInterrupted { frames[frames.count - 1].address = RuntimeAddress(counter) }
        isReturnAddress = false
        signalFrames += 1
        continue
      case .linked(let exact?) where wasInterrupted && !exact.ownsFramePointer(in: registers):
        hasCaller = exact.unwind(&registers, stack: stack)
        // Assembly code may use the frame pointer for data, and then has saved it below the return address.
        guard hasCaller, let frame = registers[.stackPointer], frame &- stackPointer > 8,
          (registers[.framePointer] ?? 0) &- frame > 1 << 20
        else { break }
        registers[.framePointer] = stack[frame &- 16]
      case .linked where registers[.framePointer] == 0: isWhole = true
      case .linked, .missing:
        guard let base = registers[.framePointer], base >= stackPointer, base & 7 == 0 else { break }
        guard SimpleRule.framePointer.unwind(&registers, stack: stack) else {
          ranPastCopy = stack.endsBefore(base &+ 8)
          break
        }
        hasCaller = isLink(rule, from: address, to: (registers[.programCounter] ?? 0) & mask, in: code)
        knowsStackPointer = linkMask == nil
      }
      guard hasCaller, let next = registers[.stackPointer],
        next > stackPointer || (next == stackPointer && (frames.count == 1 || next == lowestCaller))
      else { break }
      if !wasInterrupted && rule?.hidesCaller == true { frames.append(.unknown) }
    }
    copiedFrameCount = frames.count
    registersAtCut = ranPastCopy ? registers : nil
    guard !isWhole, let first = start[.framePointer], let lastFramePointer else { return }
    follow(chain, from: first, to: lastFramePointer, stack: stack, in: code)
  }

  /// With a link register, a frame's record may be anywhere in it, so following the frame pointer gives only a lower bound
  /// for the caller's stack pointer. Returns whether `rule` can be trusted with what it is now, or else changes that rule.
  private func findStackPointer(
    in registers: inout Registers, at address: RuntimeAddress, rule: inout UnwindRule?, in code: some CodeMap
  ) -> Bool {
    switch rule {
    case .missing: return false
    case .simple(let simple) where simple.countsFromStackPointer:
      if let height = simple.heightOfRecord, code.setsFramePointer(at: address), let record = registers[.framePointer],
        record &- height >= registers[.stackPointer] ?? .max
      {
        registers[.stackPointer] = record &- height
      } else {
        rule = .unreliable
      }
    case .general: rule = .unreliable
    default: break
    }
    return true
  }

  /// `/proc` gives no frame pointer for a blocked thread. Where no callee has saved it either, it may be worked out.
  private func framePointerHeight(at address: RuntimeAddress, rule: UnwindRule?, in code: some CodeMap) -> UInt64? {
    switch rule {
    case .simple(let rule) where rule.keepsFramePointer: code.framePointerHeight(at: address)
    case .linked(let exact?): exact.heightOfGoFramePointer
    default: nil
    }
  }

  /// Goes on past the end of the copy with the kernel's chain, for as long as each frame keeps a frame pointer.
  private mutating func follow(
    _ chain: UnsafeBufferPointer<UInt64>, from first: UInt64, to wanted: UInt64, stack: StackCopy, in code: some CodeMap
  ) {
    guard var last = frames.last, stack[wanted &+ 8] == nil else { return }
    var link = first
    // Entry N of the chain is the return address beside the Nth frame pointer. Find the entry for the last frame's.
    var entry = 0
    while link != wanted {
      guard entry < chain.count, let next = stack[link] else { return }
      link = next
      entry += 1
    }
    for returnAddress in chain.dropFirst(entry) {
      guard isLink(code.rule(at: last.address), from: last.address, to: returnAddress, in: code) else { return }
      let hidesCaller = frames.count > 1 && code.rule(at: last.address)?.hidesCaller == true
      last = UnwoundFrame(address: RuntimeAddress(returnAddress &- 1), stackPointer: 0)
      guard let rule = code.rule(at: last.address) else { return }
      if hidesCaller { frames.append(.unknown) }
      frames.append(last)
      if rule.isOutermost { isWhole = true }
    }
    // The kernel's chain has a length limit. Where it ran out first, the cut in the copy is the better place to join.
    switch code.rule(at: last.address) {
    case .simple(let rule) where isLink(.simple(rule), from: last.address, to: 0, in: code):
      frames.removeLast(frames.count - copiedFrameCount)
    default: break
    }
  }

  /// Whether the frame pointer of the code at `address` leads to its caller.
  private func isLink(
    _ rule: UnwindRule?, from address: RuntimeAddress, to returnAddress: UInt64, in code: some CodeMap
  ) -> Bool {
    switch rule {
    case .simple(let rule): rule.keepsFramePointer || (rule.heightOfRecord != nil && code.setsFramePointer(at: address))
    case .linked: true
    case .missing: code.mayReturn(from: address, to: RuntimeAddress(returnAddress))
    default: false
    }
  }
}
