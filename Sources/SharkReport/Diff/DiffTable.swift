import SharkAnalysis
import SharkModel

/// The rows of a diff.
struct DiffTable {
  private struct Row {
    let label: LabelID
    var depth = 0
    let change: Change
    /// The change in all stacks through it, which tells whether it is new or has vanished.
    let presence: Change
  }

  let comparison: Comparison
  let context: ViewContext

  /// The functions with a verdict first, and then by the size of their change.
  func heavy() throws(Failure) -> Table {
    let (changes, ranks): ([Change], [Verdict: Int]) = (
      comparison.changes, [.regressed: 0, .improved: 1, .unsure: 2, .unchanged: 3]
    )
    let rows = comparison.labels.all.ids.filter { max(changes[$0.index].before, changes[$0.index].after) > 0 }
      .map { Row(label: $0, change: changes[$0.index], presence: comparison.totalChanges[$0.index]) }
      .map { (key: (ranks[$0.change.verdict] ?? 0, -abs($0.change.amount), comparison.labels[$0.label].name), row: $0) }
      .sorted { $0.key < $1.key }.map(\.row)
    func size(_ row: Int) -> Double { max(rows[row].change.before, rows[row].change.after) }
    var table = try table(of: rows).arranged(for: context, noun: context.rowNoun, measure: { Value(mean: size($0)) })
    guard context.lineBudget != nil else { return table }
    // By default a reader is spared the functions that only a stray sample or two met.
    table.rows.removeAll { rows[$0].change.verdict == .unchanged && size($0) * 200 < comparison.whole.before }
    table.footnotes =
      table.rows.count < rows.count
      ? ["Not shown: \(context.rowNoun.more(rows.count - table.rows.count)). --top 0 shows all."] : []
    return table
  }

  func tree() throws(Failure) -> Table {
    let (tree, changes) = try comparison.tree()
    var limits = try context.limits(order: .total)
    // The tree's weights are sums over all runs.
    limits.minimumWeight =
      limits.minimumWeight.multipliedReportingOverflow(by: Int64(comparison.pairing.session.runs.count)).partialValue
    var outline = tree.outline(limits).rows
    if let budget = context.lineBudget, outline.count > budget {
      // A row counts for the largest change at or below it, so that its callers come with it.
      var sizes = changes.map { abs($0.amount) }
      for node in tree.tree.nodes.ids.reversed() where tree.tree[node].parent.exists {
        sizes[tree.tree[node].parent.index] = max(sizes[tree.tree[node].parent.index], sizes[node.index])
      }
      outline = outline.indices.sorted { (-sizes[outline[$0].node.index], $0) < (-sizes[outline[$1].node.index], $1) }
        .prefix(budget).sorted().map { outline[$0] }
    }
    var table = table(
      of: outline.map {
        Row(label: $0.label, depth: Int($0.depth), change: changes[$0.node.index], presence: changes[$0.node.index])
      })
    if outline.count < tree.tree.count {
      table.footnotes = [
        "Not shown: \(Noun("row").more(tree.tree.count - outline.count)). See --min-weight, --depth and --focus."
      ]
    }
    return table
  }

  private func table(of rows: [Row]) -> Table {
    let (labels, unit, base) = (comparison.labels, comparison.profile.column.unit, comparison.whole.before)
    func status(_ row: Row) -> String? {
      row.presence.before == 0 && row.presence.after > 0
        ? "new" : row.presence.after == 0 && row.presence.before > 0 ? "vanished" : nil
    }
    func amount(_ key: String, _ value: @escaping (Change) -> Double) -> Column {
      Column(key, nil, .quantity(unit)) { Value(mean: value(rows[$0].change)) }
    }
    func shown(_ title: String, _ text: @escaping (Change) -> String) -> Column {
      Column(nil, title, .identifier) { .text(text(rows[$0].change)) }
    }
    let hasLibraries = context.width >= 100 && rows.contains { labels[$0.label].library != nil }
    let columns = [
      Column("depth", nil, .identifier) { Value(rows[$0].depth) },
      Column("name", nil, .text) { .text(labels[rows[$0].label].name) },
      Column("verdict", nil, .text) { .text(rows[$0].change.verdict.rawValue) },
      Column("status", nil, .text) { Value(status(rows[$0])) },
      amount("before", \.before), amount("after", \.after), amount("change", \.amount),
      Column("share", nil, .share) { base > 0 ? .number(rows[$0].change.amount / base) : .null },
      amount("low") { $0.amount - $0.margin }, amount("high") { $0.amount + $0.margin },
      shown("Verdict") { $0.verdict.rawValue }, shown("Before") { unit.describe(mean: $0.before) },
      shown("After") { unit.describe(mean: $0.after) },
      shown("Change") { unit.describe(mean: $0.amount, signed: true) },
      shown("± 95%") { unit.describe(mean: $0.margin) },
      shown("Share") { base > 0 ? ($0.amount / base).signedPercentage : "" },
      Column(nil, "Function", .name) {
        .name(labels[rows[$0].label].title, level: rows[$0].depth, mark: status(rows[$0]).map { "(\($0)) " } ?? "")
      },
      Column("library", hasLibraries ? "Library" : nil, .text) { Value(labels[rows[$0].label].library?.name) },
      Column("file", nil, .text) { Value(labels[rows[$0].label].file) },
      Column("parameters", nil, .text) { Value(labels[rows[$0].label].parameters) },
      Column("line", nil, .identifier) { labels[rows[$0].label].line > 0 ? Value(labels[rows[$0].label].line) : .null },
    ]
    return Table(rowCount: rows.count, columns: columns)
  }
}
