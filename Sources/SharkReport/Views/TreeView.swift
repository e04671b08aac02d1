import SharkAnalysis
import SharkModel

extension View {
  package static let tree = View(
    name: "tree", summary: "The call tree, top down", traits: [.isOutline, .showsCompanions]
  ) { profile, labels, context in
    let labels = labels ?? context.labels(for: profile)
    return ViewResult(.stacks(profile, labels)) { () throws(Failure) in
      let limits = try context.limits(order: .total)
      let others = EventColumns(profile, labels: labels, context: context) {
        CallTree($0, labels: labels).outline(Outline.Limits(order: .total))
      }
      let tree = others.map { TreeView.Source($0.outline) } ?? TreeView.Source(CallTree(profile, labels: labels))
      let (rows, footnotes) =
        context.lineBudget.map { TreeView.fitted(tree, limits: limits, base: context.base, lines: $0) }
        ?? TreeView.whole(tree, limits: limits)
      var table = OutlineTable(
        rows: rows, labels: labels, profile: profile, context: context, leadsWithTotal: true,
        showsSelf: { rows[$0].selfWeight > 0 }
      ).table
      table.footnotes = footnotes
      others?.add(to: &table, rows: rows, showsTotals: true)
      return table
    }
  }
}

private enum TreeView {
  struct Source {
    let count: Int
    let outline: (Outline.Limits) -> Outline

    init(_ tree: CallTree) { (count, outline) = (tree.tree.count, tree.outline) }
    init(_ tree: CombinedOutline) { (count, outline) = (tree.count, { tree.outline($0, measure: \.total) }) }
  }

  static func whole(_ tree: Source, limits: Outline.Limits) -> ([Outline.Row], [String]) {
    let outline = tree.outline(limits)
    let count = tree.count - outline.rows.count
    return (
      outline.rows, count > 0 ? ["Not shown: \(count.counting("more row")). See --top, --depth and --min-weight."] : []
    )
  }

  /// The tree at the lowest threshold at which it fits.
  static func fitted(_ tree: Source, limits: Outline.Limits, base: Int64, lines: Int) -> ([Outline.Row], [String]) {
    if tree.count <= lines { return whole(tree, limits: limits) }
    var (limits, best, threshold) = (limits, [Outline.Row](), 0.0)
    for share in [0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5] {
      limits.minimumWeight = Int64((Double(base) * share).rounded(.up))
      var rows = tree.outline(limits).rows
      if rows.count > lines && share >= 0.01 { rows = folded(rows, selfBelow: limits.minimumWeight) }
      if rows.isEmpty { break }
      (best, threshold) = (rows, share)
      if rows.count <= lines { break }
    }
    if best.isEmpty {
      (limits.minimumWeight, limits.depth, limits.top) = (0, 0, lines)
      return whole(tree, limits: limits)
    }
    var left = ["calls under \(threshold.percentage)"]
    if best.contains(where: { !$0.label.exists }) { left.append("calls that only pass their weight on (⋮)") }
    if best.count > lines { left.append((best.count - lines).counting("more row")) }
    return (
      Array(best.prefix(lines)),
      ["Not shown: \(left.joined(separator: ", and ")). See --min-weight, --depth and --focus."]
    )
  }

  /// Replaces each run of calls that have one child and next to no weight of their own, after its first, with one row.
  private static func folded(_ rows: [Outline.Row], selfBelow limit: Int64) -> [Outline.Row] {
    var childCounts = [Int](repeating: 0, count: rows.count)
    var ancestors: [Int] = []
    for (index, row) in rows.enumerated() {
      ancestors.removeLast(ancestors.count - Int(row.depth))
      if let parent = ancestors.last { childCounts[parent] += 1 }
      ancestors.append(index)
    }
    // For each depth of the whole tree, the level that it is shown at along the current path.
    var (result, levels, index) = ([Outline.Row](), [Int32](), 0)
    while index < rows.count {
      let passing = rows.indices[index...].prefix { childCounts[$0] == 1 && rows[$0].selfWeight < limit }.count
      var row = rows[index]
      levels.removeLast(levels.count - Int(row.depth))
      row.depth = levels.last.map { $0 + 1 } ?? 0
      result.append(row)
      levels.append(row.depth)
      index += 1
      guard passing >= 4 else { continue }
      result.append(Outline.Row(label: .absent, depth: row.depth + 1, selfWeight: Int64(passing - 2), total: row.total))
      levels += repeatElement(row.depth, count: passing - 2)
      index += passing - 2
    }
    return result
  }
}
