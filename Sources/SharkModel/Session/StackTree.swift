/// A stack: its innermost label, and the stack of its callers.
@usableFromInline package struct StackNode<Label>: Equatable, Sendable {
  @usableFromInline package var parent: ID<StackNode>
  @usableFromInline package var label: ID<Label>

  @inlinable package init(parent: ID<StackNode>, label: ID<Label>) {
    self.parent = parent
    self.label = label
  }

  /// The same node, after other stacks and labels were put before its tables.
  @inlinable package func shifted(stacks: Int, labels: Int) -> StackNode {
    StackNode(parent: parent.shifted(by: stacks), label: label.shifted(by: labels))
  }
}

/// Stacks as a prefix tree. A parent always comes before its children, so one loop visits callers first.
@usableFromInline package struct StackTree<Label>: Equatable, Sendable {
  @usableFromInline package typealias NodeID = ID<StackNode<Label>>

  @usableFromInline package var nodes: [StackNode<Label>] = []

  @inlinable package init() {}

  @inlinable package var count: Int { nodes.count }
  @inlinable package subscript(id: NodeID) -> StackNode<Label> { nodes[id] }

  @inlinable package mutating func add(_ label: ID<Label>, under parent: NodeID) -> NodeID {
    nodes.add(StackNode(parent: parent, label: label))
  }

  /// A value for each node, from its parent's and its own label.
  @inlinable package func scan<Result>(_ aboveRoots: Result, _ next: (Result, ID<Label>) -> Result) -> [Result] {
    var results = [Result](repeating: aboveRoots, count: count)
    for (index, node) in nodes.enumerated() {
      results[index] = next(node.parent.exists ? results[node.parent.index] : aboveRoots, node.label)
    }
    return results
  }

  /// The labels of a stack, from its root to its leaf.
  @inlinable package func path(to leaf: NodeID) -> [ID<Label>] {
    var labels: [ID<Label>] = []
    var node = leaf
    while node.exists {
      labels.append(nodes[node].label)
      node = nodes[node].parent
    }
    labels.reverse()
    return labels
  }
}

/// Builds a tree in which each distinct stack is one node.
@usableFromInline package struct StackTreeBuilder<Label>: Sendable {
  @usableFromInline package var tree = StackTree<Label>()
  @usableFromInline var known: IndexMap

  @inlinable package init(capacity: Int = 0) { known = IndexMap(capacity: capacity) }

  @inlinable package mutating func intern(_ label: ID<Label>, under parent: StackTree<Label>.NodeID)
    -> StackTree<Label>.NodeID
  {
    // Most nodes are made right after their parent. Those are found by their place, and stay out of the hash table.
    if parent.exists {
      let follower = parent.advanced(by: 1)
      if follower.index == tree.count { return tree.add(label, under: parent) }
      if tree[follower].parent == parent && tree[follower].label == label { return follower }
    }
    let next = UInt32(truncatingIfNeeded: tree.count)
    let found = known.insert(IndexMap.key(parent.rawValue, label.rawValue), orUse: next)
    return found == next ? tree.add(label, under: parent) : ID(rawValue: found)
  }
}
