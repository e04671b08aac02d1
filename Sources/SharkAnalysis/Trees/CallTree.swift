import SharkModel

/// A profile's stacks by label, top down, each distinct one once.
package struct CallTree: Sendable {
  package typealias NodeID = StackTree<Label>.NodeID

  package let labels: Labels
  package let tree: StackTree<Label>
  package let selfWeights: [Int64]
  package let totals: [Int64]
  /// For each of the profile's stacks, its node here.
  private let nodes: [NodeID]
  private let links: ChildLinks<Label>

  package init(_ profile: Profile, labels: Labels) {
    self.labels = labels
    let source = profile.tree.nodes
    var isUsed = [Bool](repeating: false, count: source.count)
    for event in profile.events where event.weight > 0 { isUsed[event.stack.index] = true }
    var usedCount = 0
    for index in source.indices.reversed() where isUsed[index] {
      usedCount += 1
      if source[index].parent.exists { isUsed[source[index].parent.index] = true }
    }

    var builder = StackTreeBuilder<Label>(capacity: usedCount)
    var mapped = [NodeID](repeating: .absent, count: source.count)
    for index in source.indices where isUsed[index] {
      let (parent, label) = (
        source[index].parent.exists ? mapped[source[index].parent.index] : .absent, labels[site: source[index].label]
      )
      mapped[index] =
        labels.mergesRuns && parent.exists && builder.tree[parent].label == label
        ? parent : builder.intern(label, under: parent)
    }
    tree = builder.tree
    nodes = mapped
    let weights = Self.selfWeights(of: profile.events, nodes: mapped, count: tree.count)
    (selfWeights, totals) = (weights, tree.summingUpwards(weights))
    links = ChildLinks(tree) { _ in true }
  }

  /// The node for one of the profile's stacks that has weight.
  package func node(of stack: StackID) -> NodeID { nodes[stack.index] }

  /// The self weight that some of the profile's events give each node.
  func selfWeights(of events: [Profile.Event]) -> [Int64] {
    Self.selfWeights(of: events, nodes: nodes, count: tree.count)
  }

  private static func selfWeights(of events: [Profile.Event], nodes: [NodeID], count: Int) -> [Int64] {
    var weights = [Int64](repeating: 0, count: count)
    for event in events where event.weight > 0 { weights[nodes[event.stack.index].index] += event.weight }
    return weights
  }

  package func outline(_ limits: Outline.Limits) -> Outline {
    func children(of parent: NodeID) -> [(row: Outline.Row, node: NodeID)] {
      links.children(of: parent).map {
        (
          Outline.Row(
            label: tree[$0].label, depth: 0, selfWeight: selfWeights[$0.index], total: totals[$0.index], node: $0), $0
        )
      }
    }
    return Outline(roots: children(of: .absent), limits: limits, labels: labels, measure: \.total, children: children)
  }
}

extension StackTree {
  /// For each node, its own weight and that of all below it.
  func summingUpwards(_ weights: consuming [Int64]) -> [Int64] {
    var totals = weights
    for index in nodes.indices.reversed() where nodes[index].parent.exists {
      totals[nodes[index].parent.index] += totals[index]
    }
    return totals
  }
}
