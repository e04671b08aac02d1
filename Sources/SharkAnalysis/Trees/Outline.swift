import SharkModel

/// A tree of labels with their weights, as flat rows in depth-first order.
package struct Outline: Sendable {
  package struct Row: Equatable, Sendable {
    package var label: LabelID
    package var depth: Int32
    package var selfWeight: Int64
    package var total: Int64
    /// For a row of a call tree, its node there.
    package var node: CallTree.NodeID
    /// Its largest share of another series, as a weight of this one. It orders rows that are otherwise equal.
    package var otherWeight: Int64 = 0

    package init(label: LabelID, depth: Int32, selfWeight: Int64, total: Int64, node: CallTree.NodeID = .absent) {
      self.node = node
      (self.label, self.depth, self.selfWeight, self.total) = (label, depth, selfWeight, total)
    }
  }

  package enum Order: String, CaseIterable, Sendable {
    case selfWeight = "self"
    case total, name
  }

  /// How much of a tree to list.
  package struct Limits: Sendable {
    /// The deepest level to list; the top level is 0.
    package var depth = Int.max
    /// The most rows under any one row, and at the top level.
    package var top = Int.max
    package var minimumWeight: Int64 = 0
    package var order: Order

    package init(order: Order) { self.order = order }
  }

  package var rows: [Row] = []
  /// The top-level rows that the limits left out, and their weight.
  package var omittedRoots = (count: 0, weight: Int64(0))
  /// Whether the limits left out rows below the top level.
  package var omitsBranches = false

  /// Lists a tree without recursion, since one may be 100,000 levels deep. `children` gives a node's children, and
  /// `measure` the weight of a row that `minimumWeight` applies to.
  init<Node>(
    roots: [(row: Row, node: Node)], limits: Limits, labels: Labels, measure: (Row) -> Int64,
    children: (Node) -> [(row: Row, node: Node)]
  ) {
    func chosen(_ siblings: [(row: Row, node: Node)]) -> ArraySlice<(row: Row, node: Node)> {
      var kept = siblings.filter { measure($0.row) >= limits.minimumWeight }
      if kept.count > limits.top {
        // Names are slow to compare, so first drop the rows that are certainly too light.
        func weight(_ row: Row) -> Int64 {
          limits.order == .name ? measure(row) : limits.order == .total ? row.total : row.selfWeight
        }
        let least = kept.map { weight($0.row) }.sorted(by: >)[max(0, limits.top - 1)]
        kept.removeAll { weight($0.row) < least }
        if limits.order == .name { kept = Array(kept.sorted { weight($0.row) > weight($1.row) }.prefix(limits.top)) }
      }
      if kept.count > 1 { kept.sort { Self.precedes($0.row, $1.row, in: limits.order, labels: labels) } }
      return kept.prefix(limits.top)
    }
    var pending = Array(chosen(roots).reversed())
    omittedRoots = (
      roots.count - pending.count,
      roots.reduce(0) { $0 &+ measure($1.row) } &- pending.reduce(0) { $0 &+ measure($1.row) }
    )
    while let (row, node) = pending.popLast() {
      rows.append(row)
      if row.depth >= limits.depth && omitsBranches { continue }
      let all = children(node)
      let kept = row.depth < limits.depth ? chosen(all) : []
      omitsBranches = omitsBranches || kept.count < all.count
      for var child in kept.reversed() {
        child.row.depth = row.depth + 1
        pending.append(child)
      }
    }
  }

  package static func precedes(_ left: Row, _ right: Row, in order: Order, labels: Labels) -> Bool {
    let (first, second) =
      switch order {
      case .selfWeight: ((right.selfWeight, right.total), (left.selfWeight, left.total))
      case .total: ((right.total, right.selfWeight), (left.total, left.selfWeight))
      case .name: ((Int64(0), Int64(0)), (Int64(0), Int64(0)))
      }
    if first != second { return first < second }
    if order != .name && left.otherWeight != right.otherWeight { return left.otherWeight > right.otherWeight }
    return (labels.all[left.label].name, left.label) < (labels.all[right.label].name, right.label)
  }
}
