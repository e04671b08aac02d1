import SharkModel
import SharkUnwind

extension TaskEntry {
  /// A chain that another tool got by following frame pointers, without what lies past the root of a stack of Go's. There
  /// the frame pointer may still lead into a goroutine that has left the thread.
  package func withoutStaleCallers(_ chain: [UInt64]) -> [UInt64] {
    let root = chain.indices.dropFirst().first { depth in
      guard let (image, place) = process.space.image(at: RuntimeAddress(chain[depth] &- 1)) else { return false }
      return image.withTable { $0.isGoRoot(at: place) }
    }
    return root.map { Array(chain[...$0]) } ?? chain
  }

  /// The same chain, with the caller that it skips where the innermost function has no frame. perf has recorded the link
  /// register for that since 5.17; without it, the caller is marked as unknown.
  package func withCallerOfLeaf(_ chain: [UInt64], of sample: RawSample) -> [UInt64] {
    let space = process.space
    guard let mask = space.linkMask, let leaf = chain.first, let (image, place) = space.image(at: RuntimeAddress(leaf))
    else { return chain }
    let link = image.withTable { $0.leafLink(at: place) }
    let callers = chain.dropFirst().map { $0 & mask }
    guard link != .inChain else { return [leaf] + callers }
    let known = sample.registers[.link].map { $0 & mask }.flatMap { space[RuntimeAddress($0)] == nil ? nil : $0 }
    let unknown = UnwoundFrame.unknown.address.value + 1
    return [leaf, link == .inRegister ? known ?? unknown : unknown] + callers
  }
}
