import SharkAnalysis
import SharkModel

/// The table of a stack tree, which the heavy, tree and callers views share.
struct OutlineTable {
  /// A row with no label stands for calls that were folded away, and its self weight is their number.
  let rows: [Outline.Row]
  let labels: Labels
  let profile: Profile
  let context: ViewContext
  /// Whether the absolute column shows the total, and that column comes first.
  var leadsWithTotal = false
  /// What stands before a row's name.
  var mark: (Int) -> String = { _ in "" }
  /// Whether a reader sees a row's self and total shares.
  var showsSelf: (Int) -> Bool = { _ in true }
  var showsTotal: (Int) -> Bool = { _ in true }

  var table: Table {
    let (rows, labels, base, unit) = (rows, labels, context.base, profile.column.unit)
    func label(_ key: String?, _ title: String? = nil, _ kind: Column.Kind = .text, _ value: @escaping (Label) -> Value)
      -> Column
    {
      Column(key, title, kind) { rows[$0].label.exists ? value(labels.all[rows[$0].label]) : .null }
    }
    let selfShare = Column(nil, "Self", .share) {
      showsSelf($0) && rows[$0].label.exists ? .number(share(rows[$0].selfWeight, of: base)) : .null
    }
    let totalShare = Column(nil, "Total", .share) {
      showsTotal($0) && rows[$0].label.exists ? .number(share(rows[$0].total, of: base)) : .null
    }
    let amount = Column(nil, profile.weightTitle, .quantity(unit)) {
      rows[$0].label.exists ? .integer(leadsWithTotal ? rows[$0].total : rows[$0].selfWeight) : .null
    }
    let granularity = context.options.granularity
    let name = Column(nil, granularity.rawValue.sentenceCased, .name) {
      index in
      let row = rows[index]
      return .name(
        row.label.exists ? labels.all[row.label].title : "⋮ \(row.selfWeight.counting("call"))", level: Int(row.depth),
        mark: mark(index))
    }

    var columns = [amount] + (leadsWithTotal ? [totalShare, selfShare] : [selfShare, totalShare]) + [name]
    let hasLibraries =
      granularity != .library && rows.contains { $0.label.exists && labels.all[$0.label].library != nil }
    columns += [
      Column("depth", nil, .identifier) { Value(rows[$0].depth) }, label("name") { .text($0.name) },
      label("library", hasLibraries ? "Library" : nil) { Value($0.library?.name) },
      Column("self", nil, .quantity(unit)) { .integer(rows[$0].selfWeight) },
      Column("total", nil, .quantity(unit)) { .integer(rows[$0].total) },
    ]
    if granularity == .line || granularity == .address { columns.append(label("function") { Value($0.function) }) }
    if granularity != .library { columns.append(label("file") { Value($0.file) }) }
    if !labels.mergesRuns {
      columns += [label("line") { Value($0.line == 0 ? nil : $0.line) }, label("parameters") { Value($0.parameters) }]
    }
    if granularity == .address { columns.append(label("address") { Value($0.address?.value.hexadecimal) }) }
    return Table(rowCount: rows.count, columns: columns)
  }
}
