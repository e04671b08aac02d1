import SharkAnalysis
import SharkModel

/// The columns that other sampled events, and equations, add to the heavy and tree views.
struct EventColumns {
  var outline: CombinedOutline
  private let profiles: [Profile]
  /// Where the first is weighed by its sample count, the same series follows it with its own weights.
  private let firstNamed: Int

  /// Nil where there is nothing to add. `outline` gives a profile's whole outline.
  init?(_ profile: Profile, labels: Labels, context: ViewContext, outline: (Profile) -> Outline) {
    guard profile.series.isSampled,
      !context.companions.isEmpty || !profile.query.scope.equations.isEmpty || profile.series.isOverflows
    else { return nil }
    let isCount = profile.column == .count
    profiles =
      [profile] + (isCount ? [profile.weighted(by: profile.series.defaultColumn)] : [])
      + context.companions
    (self.outline, firstNamed) = (CombinedOutline(profiles.map(outline), labels: labels), isCount ? 1 : 0)
  }

  func totals(labels: Labels) -> [[Int64]] { profiles.map { HeavyTree($0, labels: labels).totals } }

  /// Adds the columns for `rows`. A reader sees their totals or their self weights, as in the first column.
  func add(to table: inout Table, rows: [Outline.Row], showsTotals: Bool) {
    let (equations, session) = (profiles[0].query.scope.equations, profiles[0].session)
    var (added, unsampled) = ([Column](), [String]())
    for isTotal in [false, true] {
      var quantities = Quantities()
      func column(_ name: String, _ kind: Column.Kind, isShown: Bool = true, cell: @escaping (Int) -> Value) {
        added.append(
          Column(name + (isTotal ? "_total" : ""), isShown && isTotal == showsTotals ? name : nil, kind, cell: cell))
      }
      for (index, profile) in profiles.enumerated().dropFirst(firstNamed) {
        let weights = outline.weights[index]
        func weight(_ row: Int) -> Int64? {
          rows[row].node.exists
            ? (isTotal ? weights[rows[row].node.index].total : weights[rows[row].node.index].own) : nil
        }
        column(profile.series.name, .quantity(profile.column.unit), isShown: index > 0) { Value(weight($0)) }
        quantities.add(profile.series.name) { weight($0).map(Double.init) }
        if profile.series.kind == .timeSamples && profile.column == .time {
          quantities.add(Equation.seconds) { weight($0).map { Double($0) / 1e9 } }
        }
      }
      quantities.add(equations)
      for name in equations.map(\.name) {
        if let values = quantities[name] { column(name, .number) { Value(values($0)) } }
      }
      unsampled = ((session.counters?.columns.map(\.name) ?? []) + equations.map(\.name)).filter {
        quantities[$0] == nil
      }
    }
    let place = table.columns.firstIndex { $0.kind == .name } ?? 0
    table.columns.insert(
      contentsOf: added.filter { $0.title != nil }.map { Column(nil, $0.title, $0.kind, cell: $0.cell) }, at: place)
    table.columns += added.map { Column($0.key, nil, $0.kind, cell: $0.cell) }
    if let other = profiles.dropFirst(firstNamed + 1).first {
      table.footnotes.append("To order by another event, name it, as in: --series \(other.series.name.shellQuoted)")
    }
    if !unsampled.isEmpty {
      table.footnotes.append(
        "No column for what was not sampled: \(unsampled.joined(separator: ", "))."
          + (session.counters == nil ? " 'seconds' needs --event cpu-clock." : " See --view counters."))
    }
  }
}
