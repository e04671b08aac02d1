import SharkModel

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
}
