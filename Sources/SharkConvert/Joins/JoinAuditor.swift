import SharkModel

/// How joins fared against the truth.
package struct JoinAudit: Sendable {
  /// Stacks that were whole with the full copy, and cut with the short one.
  package var cut = 0
  package var joined = 0
  /// Joined stacks that differ from the whole stack in any frame.
  package var wrong = 0
}

/// Measures joins: each sample is unwound again from a copy that is cut short on purpose, those stacks are joined among
/// themselves, and the results are compared with the whole ones.
struct JoinAuditor {
  private(set) var result = JoinAudit()
  private let copyLimit: Int
  private var stacks: StackRecorder
  private var pairs: [(whole: StackID, cut: StackID)] = []

  init(copyLimit: Int, frames: FrameTable) {
    self.copyLimit = copyLimit
    stacks = StackRecorder(frames: frames)
  }

  /// The sample with a short copy, and where its stack belongs.
  func shorten(_ sample: RawSample) -> (RawSample, StackRecorder) {
    var short = sample
    short.stack = UnsafeRawBufferPointer(rebasing: sample.stack.prefix(copyLimit))
    return (short, stacks)
  }

  mutating func compare(_ cut: StackID, with whole: StackID) { pairs.append((whole, cut)) }

  mutating func endSegment(truth: StackTree<Frame>, next frames: FrameTable) {
    let tree = stacks.tree
    let parents = Dictionary(uniqueKeysWithValues: stacks.joins.map { ($0.cut, $0.parent) })
    for (whole, cut) in pairs {
      var path: [FrameID] = []
      var node = cut
      var isJoined = true
      while node.exists {
        let isCut = !tree[node].parent.exists && stacks.frames.isCut(tree[node].label)
        if isCut { isJoined = parents[node] != nil } else { path.append(tree[node].label) }
        node = isCut ? parents[node] ?? .absent : tree[node].parent
      }
      result.cut += 1
      if isJoined { result.joined += 1 }
      if isJoined && path.reversed() != truth.path(to: whole) { result.wrong += 1 }
    }
    stacks = StackRecorder(frames: frames)
    pairs = []
  }
}
