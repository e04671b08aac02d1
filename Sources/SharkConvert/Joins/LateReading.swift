import SharkModel
import SharkUnwind

/// What is above a sample's cut, read from the live process. The thread has run on since the sample, so this cannot
/// complete the sample's stack. It is evidence for joins, about callers that no sample's copy reaches.
struct LateReading {
  /// The sample's own frames up to its cut, and then those that were read, up to the thread's start.
  let frames: [UnwoundFrame]
  /// Whether the machine code shows that there is no other way to the cut.
  let isVerified: Bool

  /// A reading starts small, and is repeated with more where the stack goes on.
  private static let sizes = [128 << 10, 1 << 20, 8 << 20]
  /// `__libc_start_call_main`, `__libc_start_main` and `_start`.
  private static let startUpFrames = 3

  /// Nil where the stack has no cut, or the thread has left it.
  init?(above stack: UnwoundStack, in entry: TaskEntry, unwinder: SampleUnwinder, inspector: any ProcessInspector) {
    guard let cut = stack.cut else { return nil }
    let below = stack.frames[..<(cut.copiedFrameCount - 1)]
    let fromChain = stack.frames[cut.copiedFrameCount...].map(\.address)
    let top = stack.frames[below.count]
    let isCaller = cut.registers[.programCounter] != top.address.value
    // A caller's return address is read too, to see that it is still there.
    // With a link register, it may be anywhere in the callee's frame.
    let mask = entry.process.space.linkMask
    let start = !isCaller ? top.stackPointer : mask == nil ? top.stackPointer &- 8 : (below.last ?? top).stackPointer
    for size in Self.sizes {
      let memory = inspector.memory(of: entry.thread.task, at: RuntimeAddress(start), count: size)
      let read: UnwoundStack? = memory.withUnsafeBytes { bytes in
        let copy = StackCopy(start: start, bytes: bytes)
        let words = stride(from: start, to: top.stackPointer, by: 8).lazy.compactMap { copy[$0] }
        if isCaller && !words.contains(where: { $0 & (mask ?? .max) == cut.registers[.programCounter] }) { return nil }
        return unwinder.unwind(from: cut.registers, isCaller: isCaller, through: copy, in: entry.process.space)
      }
      guard let read else { return nil }
      if read.cut != nil && memory.count == size { continue }
      let addresses = read.frames.map(\.address)
      guard read.isWhole, addresses.dropFirst().starts(with: fromChain) else { return nil }
      guard Self.couldBeOneStack(addresses, in: entry.process.space, inspector: inspector) else { return nil }
      frames = below + read.frames
      isVerified = Self.isOnlyWay(through: addresses.dropFirst(fromChain.count), in: entry.process.space)
      return
    }
    return nil
  }

  /// A thread that has returned and made another call leaves a new return address above stale frames. They unwind like
  /// a whole stack, with a call in it that cannot have been made.
  private static func couldBeOneStack(
    _ frames: [RuntimeAddress], in space: AddressSpace, inspector: any ProcessInspector
  ) -> Bool {
    zip(frames, frames.dropFirst()).allSatisfy { callee, caller in
      guard let (image, from) = space.image(at: caller), let (other, to) = space.image(at: callee), image === other
      else { return true }
      return image.isPossible(LoadedImage.Call(caller: from, callee: to)) { code in
        inspector.mayJumpOut(ofFunction: code, for: image.binary.image.architecture)
      }
    }
  }

  /// Whether `frames`, from an inner one to the root, are the only way to that frame. Each call within its image must be
  /// the only direct one to its function, and above those there may be only the C library's few start-up frames.
  private static func isOnlyWay(through frames: ArraySlice<RuntimeAddress>, in space: AddressSpace) -> Bool {
    guard let first = frames.first, case .image(let image, let bias) = space[first] else { return false }
    let own = frames.prefix { space.imageRegion(at: $0)?.image == image.number }
    // A thread has one start-up frame fewer, which must not hide one of its own.
    let callCount = own.count < frames.count ? own.count : max(1, own.count - startUpFrames)
    if frames.count - callCount > startUpFrames { return false }
    // The start-up frames call only each other, however they do it.
    if frames.count <= startUpFrames && image.binary.image.kind == .shared { return true }
    let calls = own.prefix(callCount).map { FileAddress($0.value &+ bias) }
    let links = Array(zip(calls, calls.dropFirst()))
    return image.withTable { table in
      links.allSatisfy { table.isDirectCall(at: $1, to: $0) }
        && links.reversed().allSatisfy { table.hasOneCaller($0.0) }
    }
  }
}
