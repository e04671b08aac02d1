import SharkModel
import SharkPerf

/// How joins fared against the truth.
package struct JoinAudit: Sendable {
  /// Stacks that were whole with the full copy, and cut with the short one.
  package var cut = 0
  package var joined = 0
  /// Joined stacks that differ from the whole stack in any frame.
  package var wrong = 0
}

/// Measures joins: it unwinds each sample again from a copy that is cut short on purpose, joins those stacks among
/// themselves, and compares them with the whole ones.
struct JoinAuditor {
  private(set) var result = JoinAudit()
  private var unwinder: SampleUnwinder
  private var stacks: StackRecorder
  private var pairs: [(whole: StackID, cut: StackID)] = []

  init(copyLimit: Int, frames: FrameTable, inspector: any ProcessInspector) {
    unwinder = SampleUnwinder(inspector: inspector, copyLimit: copyLimit)
    stacks = StackRecorder(frames: frames)
  }

  /// `whole` is the sample's true stack, where that is known.
  mutating func add(_ sample: PerfSample, in entry: TaskTable.Entry, whole: StackID?) {
    let stack = unwinder.stack(of: sample, in: entry, stacks: stacks)
    if let whole, !unwinder.wasWhole { pairs.append((whole, stack)) }
  }

  mutating func endSegment(truth: StackTree<Frame>, next frames: FrameTable) {
    let (tree, parents) = (stacks.tree, Dictionary(uniqueKeysWithValues: stacks.joins.map { ($0.cut, $0.parent) }))
    for (whole, cut) in pairs {
      var (path, node, isJoined) = ([FrameID](), cut, true)
      while node.exists {
        let isCut = !tree[node].parent.exists && stacks.frames.isCut(tree[node].label)
        if isCut { isJoined = parents[node] != nil } else { path.append(tree[node].label) }
        node = isCut ? parents[node] ?? .absent : tree[node].parent
      }
      result.cut += 1
      if isJoined { result.joined += 1 }
      if isJoined && path.reversed() != truth.path(to: whole) { result.wrong += 1 }
    }
    (stacks, pairs) = (StackRecorder(frames: frames), [])
  }
}
