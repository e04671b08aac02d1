import SharkModel

/// The downward links of a stack tree.
struct ChildLinks<Label>: Sendable {
  typealias NodeID = StackTree<Label>.NodeID

  private(set) var firstRoot = NodeID.absent
  private(set) var firstChild: [NodeID]
  private(set) var nextSibling: [NodeID]

  /// Links only the nodes that `isIncluded` accepts.
  init(_ tree: StackTree<Label>, isIncluded: (Int) -> Bool) {
    firstChild = Array(repeating: .absent, count: tree.count)
    nextSibling = Array(repeating: .absent, count: tree.count)
    for index in tree.nodes.indices.reversed() where isIncluded(index) {
      let parent = tree.nodes[index].parent
      nextSibling[index] = parent.exists ? firstChild[parent.index] : firstRoot
      if parent.exists { firstChild[parent.index] = NodeID(index) } else { firstRoot = NodeID(index) }
    }
  }

  /// The roots, for `absent`.
  func children(of parent: NodeID) -> [NodeID] {
    var (found, next) = ([NodeID](), parent.exists ? firstChild[parent.index] : firstRoot)
    while next.exists {
      found.append(next)
      next = nextSibling[next.index]
    }
    return found
  }
}
