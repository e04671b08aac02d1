extension Session {
  /// Gives cut nodes their parents, and renumbers the stacks so that parents come first again.
  /// A join that would close a circle is left out, and its stack stays truncated.
  package mutating func apply(_ joins: [Join]) {
    if joins.isEmpty { return }
    var nodes = stacks.nodes
    let parents = Dictionary(joins.map { ($0.cut, $0.parent) }) { first, _ in first }
    for (cut, parent) in parents where !nodes[cut].parent.exists { nodes[cut].parent = parent }

    let onPath = StackID(rawValue: .max - 1)
    var renumbered = [StackID](repeating: .absent, count: nodes.count)
    var ordered = StackTree<Frame>()
    ordered.nodes.reserveCapacity(nodes.count)
    var path: [StackID] = []
    for start in nodes.ids {
      var node = start
      while node.exists && !renumbered[node.index].exists {
        renumbered[node.index] = onPath
        path.append(node)
        node = nodes[node].parent
        guard node.exists, renumbered[node.index] == onPath else { continue }
        // Only a join can point forward, so the circle has one: end the path at the last cut on it.
        while let last = path.last, nodes[last].parent < last {
          renumbered[last.index] = .absent
          path.removeLast()
        }
        if let cut = path.last { nodes[cut].parent = .absent }
        node = .absent
      }
      var parent = node.exists ? renumbered[node.index] : .absent
      while let next = path.popLast() {
        parent = ordered.add(nodes[next].label, under: parent)
        renumbered[next.index] = parent
      }
    }
    stacks = ordered
    for index in series.indices { series[index].renumber(by: Renumbering(stacks: renumbered)) }
  }
}
