import SharkModel
import SharkUnwind

/// What placing a precise address needs to know about the code.
protocol CallGraph {
  func isInOneFunction(_ first: RuntimeAddress, _ second: RuntimeAddress) -> Bool
  /// The last byte of a direct call to the function that holds `callee`, shortly before `address` in its function.
  func recentCall(before address: RuntimeAddress, to callee: RuntimeAddress) -> RuntimeAddress?
}

extension UnwoundStack {
  /// The thread runs on for some instructions between an event and its interrupt, and enters at most this many calls.
  private static let mostCallsInSkid = 4

  /// The stack of the event itself, which was at `precise`, from this one of its interrupt.
  func ending(at precise: RuntimeAddress, in code: some CallGraph) -> UnwoundStack {
    var stack = self
    let leaf = UnwoundFrame(address: precise, stackPointer: 0)
    for (depth, frame) in frames.prefix(Self.mostCallsInSkid + 1).enumerated() {
      if code.isInOneFunction(frame.address, precise) {
        stack.replaceInnermost(depth + 1, with: [leaf])
        return stack
      }
      // The event's function has returned since.
      if let call = code.recentCall(before: frame.address, to: precise) {
        stack.replaceInnermost(depth + 1, with: [leaf, UnwoundFrame(address: call, stackPointer: 0)])
        return stack
      }
    }
    return UnwoundStack(frames: [leaf], spaceVersion: spaceVersion)
  }

  private mutating func replaceInnermost(_ count: Int, with others: [UnwoundFrame]) {
    frames.replaceSubrange(..<count, with: others)
    cut = cut.flatMap {
      count < $0.copiedFrameCount
        ? Cut(registers: $0.registers, copiedFrameCount: $0.copiedFrameCount - count + others.count) : nil
    }
  }
}

extension AddressSpace: CallGraph {
  /// Code with no known functions is taken to be one for this many bytes, and calls are looked for as far back.
  private static let skidBytes: UInt64 = 128

  func isInOneFunction(_ first: RuntimeAddress, _ second: RuntimeAddress) -> Bool {
    let start = functionStart(at: first)
    guard start == functionStart(at: second) else { return false }
    return start != nil || max(first, second).value - min(first, second).value < Self.skidBytes
  }

  func recentCall(before address: RuntimeAddress, to callee: RuntimeAddress) -> RuntimeAddress? {
    guard let start = functionStart(at: address), let target = functionStart(at: callee),
      let (image, place) = image(at: address)
    else { return nil }
    let bias = place.value &- address.value
    let reach = min(Self.skidBytes, address.value - start.value)
    return image.withTable { table in
      (0..<reach).lazy.map { address.value - 1 - $0 }.first {
        table.target(ofCallAt: FileAddress($0 &+ bias)) == FileAddress(target.value &+ bias)
      }.map(RuntimeAddress.init)
    }
  }

  private func functionStart(at address: RuntimeAddress) -> RuntimeAddress? {
    guard let (image, place) = image(at: address) else { return nil }
    return image.withTable { $0.start(ofFunctionAt: place) }.map {
      RuntimeAddress(address.value &- place.value &+ $0.value)
    }
  }
}
