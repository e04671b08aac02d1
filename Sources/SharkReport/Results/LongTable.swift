import SharkModel

/// A table that may have a row for each event. It is made a page at a time, and as often as it is asked for, so that it
/// is never in memory at once.
final class LongTable {
  typealias Visitor = (Table) throws(Failure) -> Bool

  /// A page with no rows.
  let blank: Table
  /// Nil where only making them all would tell.
  let rowCount: Int?
  /// It goes on while the visitor returns true.
  let forEachPage: (Visitor) throws(Failure) -> Void

  /// Up to this many rows are copied out of their pages. More keep their pages in memory, which is then cheaper.
  static let mostCopiedRows = 5000

  init(blank: Table, rowCount: Int?, forEachPage: @escaping (Visitor) throws(Failure) -> Void) {
    self.blank = blank
    self.rowCount = rowCount
    self.forEachPage = forEachPage
  }

  /// Applies `--sort`, `--min-weight` and `--top`, and the screen's height where none of them is given. `weight` is the
  /// place of the column that `--min-weight` applies to.
  func arranged(for context: ViewContext, noun: Noun, weight: Int? = nil) throws(Failure) -> Table {
    let limit = context.options.top ?? context.lineBudget ?? .max
    var kept = self
    if let weight, context.minimumWeight > 0 {
      kept = filtered { page, row in
        if case .integer(let value) = page.columns[weight].cell(row) { value >= context.minimumWeight } else { true }
      }
    }
    let sort = try context.options.sort.map(blank.place)
    let isCopied = sort != nil || limit <= Self.mostCopiedRows
    // One more shows whether any are left out, where their number is unknown.
    var table =
      isCopied ? try kept.rows(0..<(limit == .max ? limit : limit + 1), sortedBy: sort) : kept.streamed(upTo: limit)
    let hasMore = table.rows.count > limit
    table.rows = Array(table.rows.prefix(limit))
    guard context.medium == .reader else { return table }
    let shown = isCopied ? table.rows.count : min(limit, try kept.countRows(upTo: rowCount == nil ? 1 : limit))
    if shown == 0 { table.long = nil }
    if let rowCount, shown < rowCount {
      table.footnotes.append("Not shown: \(noun.more(rowCount - shown)). --top 0 shows all.")
    } else if hasMore {
      table.footnotes.append("Not shown: further \(noun.singular)s. --top 0 shows all.")
    }
    return table
  }

  func filtered(_ isKept: @escaping (Table, _ row: Int) -> Bool) -> LongTable {
    LongTable(blank: blank, rowCount: nil) { [forEachPage] visit throws(Failure) in
      try forEachPage { page throws(Failure) in
        var part = page
        part.rows.removeAll { !isKept(page, $0) }
        return try visit(part)
      }
    }
  }

  /// Some of its rows as an ordinary table, after a sort by one column if there is one.
  func rows(_ wanted: Range<Int>, sortedBy sort: Int? = nil) throws(Failure) -> Table {
    var held: [HeldRow] = []
    var passed = 0
    try forEachPage { page in
      let source = HeldRow.Page(page.columns)
      if let sort {
        Self.add(page, source, to: &held, sortedBy: sort, limit: wanted.upperBound)
      } else {
        held += page.rows.dropFirst(max(0, wanted.lowerBound - passed)).prefix(wanted.count - held.count).map {
          HeldRow(key: (0, 0, ""), page: source, row: $0)
        }
      }
      if wanted.upperBound - (sort == nil ? wanted.lowerBound : 0) <= Self.mostCopiedRows + 1 {
        for index in held.indices where held[index].page === source { held[index].copyCells() }
      }
      passed += page.rows.count
      return sort != nil || held.count < wanted.count
    }
    if sort != nil {
      held = Array(held.sorted { $0.key < $1.key }.prefix(wanted.upperBound).dropFirst(wanted.lowerBound))
    }
    let columns = blank.columns.enumerated().map { [held] index, column in
      Column(column.key, column.title, column.kind) { held[$0].cell(index) }
    }
    return Table(rowCount: held.count, columns: columns)
  }

  /// Keeps the first `limit` rows so far. The sort is stable, so rows that tie stay in their order.
  private static func add(
    _ page: Table, _ source: HeldRow.Page, to held: inout [HeldRow], sortedBy sort: Int, limit: Int
  ) {
    let last = held.count == limit ? held.last?.key : nil
    for row in page.rows {
      let key = page.columns[sort].sortKey(of: row)
      if last.map({ key < $0 }) != false { held.append(HeldRow(key: key, page: source, row: row)) }
    }
    guard held.count >= limit else { return }
    held.sort { $0.key < $1.key }
    held.removeLast(held.count - limit)
  }

  private func streamed(upTo limit: Int) -> Table {
    var table = blank
    table.long = LongTable(blank: blank, rowCount: rowCount.map { min($0, limit) }) {
      [forEachPage] visit throws(Failure) in
      var room = limit
      try forEachPage { page throws(Failure) in
        var part = page
        if part.rows.count > room { part.rows.removeLast(part.rows.count - room) }
        room -= part.rows.count
        return try visit(part) && room > 0
      }
    }
    return table
  }

  /// At least `limit`, if it has that many.
  private func countRows(upTo limit: Int) throws(Failure) -> Int {
    if let rowCount { return rowCount }
    var count = 0
    try forEachPage { page in
      count += page.rows.count
      return count < limit
    }
    return count
  }
}

/// A row that outlives the visit to its page.
private struct HeldRow {
  final class Page {
    let columns: [Column]

    init(_ columns: [Column]) { self.columns = columns }
  }

  let key: (Int64, Double, String)
  var page: Page?
  let row: Int
  var cells: [Value] = []

  func cell(_ column: Int) -> Value { page?.columns[column].cell(row) ?? cells[column] }

  /// So that its page can be freed.
  mutating func copyCells() {
    cells = page?.columns.map { $0.cell(row) } ?? cells
    page = nil
  }
}
