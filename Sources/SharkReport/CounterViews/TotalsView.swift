import SharkModel

extension View {
  static let totals = View(
    name: "totals", summary: "Each counter's total and rate, and each equation of those totals", subject: .counters,
    traits: [.refusesGrouping, .givesWayToStacks]
  ) { profile, _, context throws(Failure) in
    let totals = profile.counterTotals
    let (rows, elapsed, equations) = (totals.columns, totals.duration(0), profile.query.scope.equations)
    func rate(_ row: Int) -> Value {
      rows[row].unit == nil || rows[row].isLevel || elapsed == .zero
        ? .null : Value(rows[row].value(0).map { $0 * 1e9 / Double(elapsed.count) })
    }
    func formula(_ row: Int) -> String? { equations.first { $0.name == rows[row].name }?.text }
    let columns = [
      Column(nil, "Total", .number) {
        .text(
          rows[$0].unit != nil && rows[$0].count(0) == nil
            ? "not counted" : rows[$0].cell(0).described(as: rows[$0].kind))
      },
      Column(nil, "Per second", .number) { .text(rate($0).described(as: rows[$0].kind)) },
      Column("name", nil, .text) { .text(rows[$0].name) }, Column("total", nil, .number) { rows[$0].cell(0) },
      Column("unit", nil, .text) { Value(rows[$0].unit?.rawValue) }, Column("per_second", nil, .number, cell: rate),
      Column("ran", rows.contains { $0.ran(0) ?? 1 < 1 } ? "Ran" : nil, .share) { Value(rows[$0].ran(0)) },
      Column("formula", nil, .text) { Value(formula($0)) },
      Column(nil, "Counter", .text) {
        .text(rows[$0].name + (formula($0).map { " = " + $0 } ?? (rows[$0].isLevel ? ", at its peak" : "")))
      },
    ]
    var result = ViewResult { () throws(Failure) in
      var table = try Table(rowCount: rows.count, columns: columns).arranged(for: context, noun: "counter")
      var time = "\(elapsed) elapsed."
      if profile.query.scope.parts.isEmpty, profile.session.runs.count == 1, let cpu = profile.session.runs[0].cpuTime {
        time =
          "\(elapsed) elapsed, and \(cpu) of CPU time"
          + (profile.session.runs[0].systemTime.map { ", \($0) of it in the kernel." } ?? ".")
      }
      table.footnotes += [time] + profile.notes(on: totals)
      return table
    }
    result.details = [("elapsed", Value(elapsed))]
    return result
  }
}
