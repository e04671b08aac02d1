import SharkAnalysis
import SharkModel

/// A column of a series' table: one of the series' own fields, or one that its stack gives.
struct SeriesColumn {
  let column: SQLColumn
  /// Whether it has no more values than the session has stacks, texts or threads.
  let isBounded: Bool
  var isQuantity = false
  /// Of a column of partial sums, whose field gives the value of each event.
  var operation: Partial.Operation?
  let field: () throws(Failure) -> EventField

  static func all(of series: Series, _ subject: Subject) -> [SeriesColumn] {
    var columns = series.fields(in: subject.session).map { SeriesColumn($0, subject) }
    guard !series.isCounters else { return columns }
    let place =
      (try? Profile.column(named: subject.query.weight, preferring: nil, in: series)) ?? series.columns.count - 1
    let weight = series.columns[place]
    let added = [
      SeriesColumn(
        column: SQLColumn("weight", "the same as \(weight.name.fieldName); see --weight"), isBounded: false,
        isQuantity: true,
        field: { EventField("weight", .quantity(weight.unit), .weight(weight)) }),
      SeriesColumn(column: SQLColumn("stack", "an id of stacks"), isBounded: true) { () throws(Failure) in
        EventField("stack", .number, try stackKey(of: series, subject))
      },
      ofLeaf("function", \.name, series, subject), ofLeaf("library", \.library?.name, series, subject),
      ofLeaf("name", \.name, series, subject),
    ]
    columns += added.filter { new in !columns.contains { $0.column.name == new.column.name } }
    return columns
  }

  private static func stackKey(of series: Series, _ subject: Subject) throws(Failure) -> EventKey {
    let mapping = try subject.stacks().mapping(for: series)
    return EventKey("mined stack", reading: .none) { series, _ in series.events.stacks.map { mapping[$0].number } }
  }

  private static func ofLeaf(
    _ name: String, _ text: @escaping (Function) -> String?, _ series: Series, _ subject: Subject
  )
    -> SeriesColumn
  {
    SeriesColumn(column: SQLColumn(name, isText: true, "of the innermost function"), isBounded: true) {
      () throws(Failure) in
      let stacks = try subject.stacks()
      let function = try stackKey(of: series, subject).map(as: "leaf") { [nodes = stacks.tree.nodes] in
        Int64(nodes[Int($0)].label.rawValue)
      }
      return EventField(name, texts: stacks.functions.functions.map(text), of: function)
    }
  }
}

extension SeriesColumn {
  private static let meanings = [
    "process_id": "an id of processes", "thread_id": "an id of threads",
    "cut": "1 if its start or end was not seen", "runtime_buffer": "1 if libc or libstdc++ keeps it until exit",
  ]
  private static let boundedNumbers: Set = ["run", "pid", "tid", "cpu", "process_id", "thread_id"]

  init(_ partial: Partial, among columns: [SeriesColumn]) {
    let source = columns.first { $0.column.name == partial.column }?.field ?? { EventField("*", .number, .thread) }
    self.init(
      column: SQLColumn(partial.name, isHidden: true), isBounded: false, operation: partial.operation, field: source)
  }

  fileprivate init(_ field: EventField, _ subject: Subject) {
    switch field.kind {
    case .text: self.init(column: SQLColumn(field.name, isText: true), isBounded: true) { field }
    case .instant:
      self.init(column: SQLColumn(field.name, WeightUnit.nanoseconds.rawValue), isBounded: false, isQuantity: true) {
        field
      }
    case .quantity(let unit):
      self.init(column: SQLColumn(field.name, unit == .count ? "" : unit.rawValue), isBounded: false, isQuantity: true)
      { field }
    case .number:
      let column = SQLColumn(field.name, Self.meanings[field.name] ?? "")
      self.init(column: column, isBounded: Self.boundedNumbers.contains(field.name), isQuantity: true) { field }
    case .stack:
      self.init(column: SQLColumn(field.name, "an id of stacks"), isBounded: true) { () throws(Failure) in
        let mapping = try subject.stacks().ofDetails
        return EventField(
          field.name, .number, field.key.map(as: "mined " + field.name) { mapping[StackID(Int($0))].number })
      }
    }
  }
}

extension ID {
  fileprivate var number: Int64 { exists ? Int64(rawValue) : .unknown }
}
