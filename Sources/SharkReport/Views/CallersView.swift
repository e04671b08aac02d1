import SharkAnalysis
import SharkModel

extension View {
  static let callers = View(
    name: "callers", summary: "With SYM after it: one function, its callers above and its callees below",
    traits: [.isOutline, .takesFunction]
  ) { profile, labels, context throws(Failure) in
    guard let function = context.options.function else {
      throw Failure("--view callers needs a function.", "For example: shark report --view callers malloc")
    }
    let labels = labels ?? context.labels(for: profile)
    let (above, below) = try profile.split(at: function)
    if above.events.isEmpty && !profile.events.isEmpty {
      throw Failure(
        "--view callers: '\(function.text)' is in the session, but not in what the scope and the mining steps left.",
        "Leave out the step or scope that removes it.")
    }
    let passing = Set(above.events.map(\.row))
    return ViewResult(.stacks(profile.keeping(profile.events.filter { passing.contains($0.row) }), labels)) {
      () throws(Failure) in
      var limits = try context.limits(order: .total, whole: above.total)
      limits.depth = context.options.depth ?? 1
      if let budget = context.lineBudget { limits.top = budget / 2 - 1 }
      let callers = HeavyTree(above, labels: labels).outline(limits, allBranches: false)
      let callees = CallTree(below, labels: labels).outline(limits)

      // A pattern may match several functions; each gets a block of its own.
      var (rows, roles) = ([Outline.Row](), [String]())
      let matches =
        callers.rows.filter { $0.depth == 0 }.map(\.label) + callees.rows.filter { $0.depth == 0 }.map(\.label)
      var seen: Set<LabelID> = []
      let heavy = HeavyTree(profile, labels: labels)
      let calleeSelves = HeavyTree(below, labels: labels).selfWeights
      for label in matches where seen.insert(label).inserted {
        let (up, down) = (branch(of: label, in: callers.rows), branch(of: label, in: callees.rows))
        // For a reader the callers are mirrored, so that each stands above what it calls.
        rows += (context.medium == .reader ? up.reversed() : Array(up)).map {
          Outline.Row(label: $0.label, depth: $0.depth, selfWeight: 0, total: $0.selfWeight)
        }
        rows +=
          [Outline.Row(label: label, depth: 0, selfWeight: calleeSelves[label.index], total: heavy.totals[label.index])]
          + down
        roles += repeatElement("caller", count: up.count) + ["function"] + repeatElement("callee", count: down.count)
      }
      var table = OutlineTable(
        rows: rows, labels: labels, profile: profile, context: context, leadsWithTotal: true,
        mark: { [roles] in ["caller": "← ", "callee": "→ "][roles[$0]] ?? "" },
        showsSelf: { [roles] in roles[$0] != "caller" }
      ).table
      table.columns.append(Column("role", nil, .text) { [roles] in .text(roles[$0]) })
      if let budget = context.lineBudget { table.rows = Array(table.rows.prefix(budget)) }
      let isShortened = callers.omitsBranches || callees.omitsBranches || table.rows.count < rows.count
      table.footnotes = [
        "← calls it; → is called by it." + (isShortened ? " Not all are shown: see --top and --depth." : "")
      ]
      return table
    }
  }

  /// The rows under the top-level row that has `label`.
  private static func branch(of label: LabelID, in rows: [Outline.Row]) -> ArraySlice<Outline.Row> {
    rows.drop { $0.depth > 0 || $0.label != label }.dropFirst().prefix { $0.depth > 0 }
  }
}
