import SharkModel

/// The outlines of several series as one, so that a row has each one's weights. The first orders and limits the rows.
package struct CombinedOutline {
  private let labels: Labels
  private let tree: StackTree<Label>
  private let links: ChildLinks<Label>
  /// By outline, and then by node.
  package private(set) var weights: [[(own: Int64, total: Int64)]]

  /// The outlines must share their labels, and be limited only in depth.
  package init(_ outlines: [Outline], labels: Labels) {
    var builder = StackTreeBuilder<Label>()
    let nodes = outlines.map { outline in
      var path: [CallTree.NodeID] = []
      return outline.rows.map { row in
        path.removeLast(path.count - Int(row.depth))
        path.append(builder.intern(row.label, under: path.last ?? .absent))
        return path[path.count - 1]
      }
    }
    (self.labels, tree, links) = (labels, builder.tree, ChildLinks(builder.tree) { _ in true })
    weights = zip(outlines, nodes).map { outline, nodes in
      var weights = [(own: Int64, total: Int64)](repeating: (0, 0), count: builder.tree.count)
      for (row, node) in zip(outline.rows, nodes) { weights[node.index] = (row.selfWeight, row.total) }
      return weights
    }
  }

  package var count: Int { tree.count }

  /// A function can be a leaf in one series, and only a caller in another, whose outline then has no row for its total.
  package mutating func setTotalsOfTopLevel(_ totals: [[Int64]]) {
    for node in links.children(of: .absent) {
      for index in weights.indices { weights[index][node.index].total = totals[index][tree[node].label.index] }
    }
  }

  /// Each row's `node` is its place in `weights`.
  package func outline(_ limits: Outline.Limits, measure: (Outline.Row) -> Int64) -> Outline {
    let roots = links.children(of: .absent)
    let sums = weights.map { weights in roots.reduce(0) { $0 &+ weights[$1.index].own } }
    func children(of parent: CallTree.NodeID) -> [(row: Outline.Row, node: CallTree.NodeID)] {
      links.children(of: parent).map {
        let (own, total) = weights[0][$0.index]
        var row = Outline.Row(label: tree[$0].label, depth: 0, selfWeight: own, total: total, node: $0)
        for index in weights.indices.dropFirst() where !parent.exists {
          row.otherWeight = max(
            row.otherWeight, Int64(Double(sums[0]) * min(1, share(weights[index][$0.index].own, of: sums[index]))))
        }
        return (row, $0)
      }
    }
    return Outline(roots: children(of: .absent), limits: limits, labels: labels, measure: measure, children: children)
  }
}
