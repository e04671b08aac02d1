import SharkAnalysis
import SharkModel

extension View {
  package static let heavy = View(
    name: "heavy", summary: "Functions by their own weight, each opening to its callers",
    traits: [.isOutline, .showsCompanions, .endsWithAdvice]
  ) { profile, labels, context in
    let labels = labels ?? context.labels(for: profile)
    return ViewResult(.stacks(profile, labels)) { () throws(Failure) in
      try HeavyView(profile: profile, labels: labels, context: context).table()
    }
  }
}

private struct HeavyView {
  let profile: Profile
  let labels: Labels
  let context: ViewContext

  func table() throws(Failure) -> Table {
    let allBranches = context.options.allBranches
    func weight(_ row: Outline.Row) -> Int64 { allBranches ? row.total : row.selfWeight }
    var limits = try context.limits(order: allBranches ? .total : .selfWeight)
    limits.depth = context.options.depth ?? (context.lineBudget == nil ? 0 : 3)
    if let budget = context.lineBudget { (limits.top, limits.minimumWeight) = (budget, context.base / 1000) }
    let tree = HeavyTree(profile, labels: labels)
    var whole = Outline.Limits(order: limits.order)
    whole.depth = limits.depth
    var others = EventColumns(profile, labels: labels, context: context) {
      HeavyTree($0, labels: labels).outline(whole, allBranches: allBranches)
    }
    if let totals = others?.totals(labels: labels) { others?.outline.setTotalsOfTopLevel(totals) }
    // On one screen, a function that matters to another event has a row too.
    func interest(_ row: Outline.Row) -> Int64 { max(weight(row), context.lineBudget == nil ? 0 : row.otherWeight) }
    if others != nil && context.lineBudget != nil { limits.top = .max }
    func list() -> Outline {
      others?.outline.outline(limits, measure: interest) ?? tree.outline(limits, allBranches: allBranches)
    }
    var outline = list()
    if outline.rows.isEmpty && context.lineBudget != nil {
      (limits.minimumWeight, limits.depth) = (0, 0)
      outline = list()
    }

    var (rows, omitted) = (outline.rows, outline.omittedRoots)
    if let budget = context.lineBudget {
      let kept = mostTelling(rows, count: budget, weight: interest)
      for index in rows.indices where rows[index].depth == 0 && !kept.contains(index) {
        omitted.count += 1
      }
      rows = kept.sorted().map { rows[$0] }
      omitted.weight = rows.reduce(profile.total) { $0 &- ($1.depth == 0 ? $1.selfWeight : 0) }
    }

    var table = OutlineTable(
      rows: rows, labels: labels, profile: profile, context: context, leadsWithTotal: allBranches,
      mark: { [rows] in rows[$0].depth > 0 ? "← " : "" }, showsTotal: { [rows] in allBranches || rows[$0].depth == 0 }
    ).table
    var left: [String] = []
    if omitted.count > 0 {
      left.append(
        context.rowNoun.more(omitted.count)
          + (allBranches ? "" : " with \(share(omitted.weight, of: context.base).percentage)"))
    }
    if outline.omitsBranches || rows.count < outline.rows.count { left.append("further callers (←)") }
    if limits.depth == 0 && context.options.depth == nil { left.append("callers") }
    if !left.isEmpty {
      table.footnotes = ["Not shown: \(left.joined(separator: ", and ")). See --top, --depth and --min-weight."]
    }
    if profile.series.isAllocations && profile.query.weight == nil {
      table.footnotes.append(
        profile.series.isObjects
          ? "Next: --weight live-bytes (what survived) or count; --view classes, heap or allocations."
          : "Next: --weight live-bytes (leaks), peak-bytes, count or temporary; --view heap or allocations.")
    }
    // A step that charges a callee would hand its calls to the caller too.
    if profile.series.isCalls && profile.column != .count && profile.steps.isEmpty { addCalls(to: &table, rows: rows) }
    others?.add(to: &table, rows: rows, showsTotals: allBranches)
    return table
  }

  private func addCalls(to table: inout Table, rows: [Outline.Row]) {
    let count = profile.weight(.count)
    var calls: [LabelID: Int64] = [:]
    for event in profile.events { calls[labels[site: profile.tree[event.stack].label], default: 0] += count(event) }
    table.columns.insert(
      Column("calls", "Calls", .quantity(.count)) { [calls] in
        Value(rows[$0].depth == 0 ? calls[rows[$0].label] ?? 0 : nil)
      },
      at: table.columns.firstIndex { $0.kind == .name } ?? 0)
  }

  /// The rows that best fill a screen. A caller counts for less with each level, so a row never outranks its parent.
  private func mostTelling(_ rows: [Outline.Row], count: Int, weight: (Outline.Row) -> Int64) -> Set<Int> {
    let discounts = [1, 0.4, 0.15, 0.05]
    let worthShowing = rows.indices.filter { rows[$0].depth == 0 || weight(rows[$0]) >= context.base / 100 }
    return Set(
      worthShowing.map { (-Double(weight(rows[$0])) * discounts[Int(rows[$0].depth)], $0) }.sorted(by: <).prefix(count)
        .map(\.1))
  }
}
