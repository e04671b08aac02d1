import SharkAnalysis
import SharkModel

extension View {
  package static let counters = View(
    name: "counters", summary: "The counters and equations, a row an interval; as SVG, a chart", subject: .counters,
    traits: [.refusesGrouping, .givesWayToStacks]
  ) { profile, _, context throws(Failure) in
    let view = CountersView(profile: profile, context: context)
    var result = ViewResult(.timeline(profile.times)) { () throws(Failure) in
      context.medium == .picture ? view.chart() : try view.table()
    }
    if context.medium == .program { result.details = view.details }
    return result
  }
}

extension Profile {
  /// The intervals in scope, added up.
  var counterTotals: CounterSheet {
    let rows = events.map { Int($0.row) }
    return CounterSheet(series, count: 1, equations: query.scope.equations) { _ in rows[...] }
  }

  /// What a reader should know of these totals.
  func notes(on totals: CounterSheet) -> [String] {
    let scaled = totals.columns.compactMap { column in
      column.ran(0).flatMap { $0 < 1 ? "\(column.name) \($0.percentage)" : nil }
    }
    return
      (scaled.isEmpty
      ? [] : ["Estimates, scaled up from the time that each had a register: \(scaled.joined(separator: ", "))."])
      + (session.runs.contains(where: \.excludesKernel)
        ? ["Without root, what happens in the kernel is not counted."] : [])
  }
}

extension CounterSheet.Column {
  var kind: SharkReport.Column.Kind { unit.map { .quantity($0) } ?? .number }
  func cell(_ index: Int) -> Value { unit == nil ? Value(value(index)) : Value(count(index)) }
}

private struct CountersView {
  let profile: Profile
  let context: ViewContext
  private let rows: [Int]
  private let sheet: CounterSheet
  private let totals: CounterSheet
  private let statistics: [CounterSheet.Statistics]

  private static var measures: [(key: String, title: String, value: KeyPath<CounterSheet.Statistics, Double?>)] {
    [
      ("mean", "Mean", \.mean), ("geometric_mean", "Geo. mean", \.geometricMean), ("minimum", "Min", \.minimum),
      ("maximum", "Max", \.maximum),
    ]
  }

  init(profile: Profile, context: ViewContext) {
    (self.profile, self.context, rows) = (profile, context, profile.events.map { Int($0.row) })
    let sheet = CounterSheet(profile.series, rows: rows, equations: profile.query.scope.equations)
    (self.sheet, totals, statistics) = (sheet, profile.counterTotals, sheet.columns.map(sheet.statistics))
  }

  private func sum(_ index: Int) -> Value { totals.columns[index].isLevel ? .null : totals.columns[index].cell(0) }
  private func run(of row: Int) -> RunID { profile.session.process(of: profile.series.events.threads[row]).run }

  var details: [(key: String, value: Value)] {
    func byName(_ value: (Int) -> Value) -> Value {
      .object(sheet.columns.indices.map { (sheet.columns[$0].name, value($0)) })
    }
    return [("sum", byName(sum))]
      + Self.measures.map { measure in (measure.key, byName { Value(statistics[$0][keyPath: measure.value]) }) }
      + [("ran", byName { Value(totals.columns[$0].ran(0)) })]
  }

  func table() throws(Failure) -> Table {
    let times = profile.series.events
    var columns = [
      Column("run", profile.session.runs.count > 1 ? "Run" : nil, .identifier) { Value(run(of: rows[$0]).index + 1) },
      Column("start", "Start", .instant) { Value(times.time(at: rows[$0])) },
      Column("duration", "Duration", .quantity(.nanoseconds)) { Value(sheet.duration($0)) },
    ]
    for (column, total) in zip(sheet.columns, totals.columns) {
      columns.append(Column(column.name, column.name, column.kind, cell: column.cell))
      if total.ran(0) ?? 1 < 1 { columns.append(Column(column.name + "_ran", "ran", .share) { Value(column.ran($0)) }) }
    }
    var context = context
    context.lineBudget = context.lineBudget.map { max(5, $0 - sheet.columns.count - 4) }
    var table = try Table(rowCount: rows.count, columns: columns).arranged(for: context, noun: "interval") {
      .integer(profile.events[$0].weight)
    }
    if context.medium == .reader { table.prefaces = [summary] }
    table.footnotes += profile.notes(on: totals)
    return table
  }

  private var summary: Table {
    func number(_ title: String, _ value: @escaping (Int) -> Value) -> Column {
      Column(nil, title, .number) { .text(value($0).described(as: sheet.columns[$0].kind)) }
    }
    let lanes = lanes(buckets: 50)
    return Table(
      rowCount: sheet.columns.count,
      columns: [Column(nil, "Counter", .name) { .text(sheet.columns[$0].name) }, number("Sum", sum)]
        + Self.measures.map { measure in number(measure.title) { Value(statistics[$0][keyPath: measure.value]) } }
        + [Column(nil, "", .lane) { .lane(lanes[$0]) }])
  }

  func chart() -> Table {
    let lanes = lanes(buckets: 400)
    var table = Table(rowCount: lanes.count, columns: [Column(nil, "", .lane) { .lane(lanes[$0]) }])
    table.footnotes = [
      "Each lane has its own scale, from zero to the peak beside its name. Counts are drawn as rates, and values below zero not at all."
    ]
    if profile.session.runs.count > 1 { table.footnotes.append("Only the first run is drawn.") }
    table.footnotes += profile.notes(on: totals)
    return table
  }

  /// Neighbouring intervals are added up until at most `buckets` are left. Their lengths differ, so counts become rates.
  private func lanes(buckets: Int64) -> [Lane] {
    let (events, length) = (profile.series.events, max(1, profile.times.length.count / buckets))
    let drawn = rows.prefix { run(of: $0) == run(of: rows[0]) }
    var groups: [ArraySlice<Int>] = []
    var times: [Range<Nanoseconds>] = []
    for index in drawn.indices {
      guard let extent = events.extent(at: drawn[index]) else { continue }
      if let last = times.last, last.upperBound == extent.lowerBound, last.length.count < length {
        groups[groups.count - 1] = drawn[groups[groups.count - 1].startIndex...index]
        times[times.count - 1] = last.lowerBound..<extent.upperBound
      } else {
        groups.append(drawn[index...index])
        times.append(extent)
      }
    }
    let grouped = CounterSheet(profile.series, count: groups.count, equations: profile.query.scope.equations) {
      [groups] in groups[$0]
    }
    return grouped.columns.map { column in
      let isRate = column.unit != nil && !column.isLevel
      let values = groups.indices.map { index in
        column.value(index).map { isRate ? $0 * 1e9 / Double(max(1, times[index].length.count)) : $0 }
      }
      func text(_ value: Double?) -> String { Value(value).described(as: column.kind) + (isRate ? "/s" : "") }
      let peak = values.compactMap { $0 }.max()
      let marks = zip(times, values).compactMap { times, value in
        value.flatMap { value in
          value > 0
            ? Lane.Mark(
              times: times, activity: value / (peak ?? 1), height: value / (peak ?? 1), colorKey: column.name,
              tooltip: "\(times.lowerBound) · \(column.name) \(text(value))") : nil
        }
      }
      return Lane(title: column.name + (peak == nil ? "" : ", up to " + text(peak)), marks: marks, isChart: true)
    }
  }
}
