import SharkAnalysis
import SharkModel

package struct Table {
  var columns: [Column]
  /// The rows to show, in order, as the columns know them.
  var rows: [Int]
  /// What was left out, and how to see it.
  var footnotes: [String] = []
  /// What a reader is told in place of no rows, where that is a result.
  var whenEmpty: String?
  /// Tables that a reader sees before this one.
  var prefaces: [Table] = []
  /// Where the rows are made as they are written. `rows` is then empty, and the columns have no cells.
  var long: LongTable?

  init(rowCount: Int, columns: [Column]) {
    self.columns = columns
    rows = Array(0..<rowCount)
  }

  var isEmpty: Bool { rows.isEmpty && long == nil }

  /// Each page has the same columns. A table that is not long is its own one page.
  func forEachPage(_ visit: (Table) throws(Failure) -> Void) throws(Failure) {
    guard let long else { return try visit(self) }
    try long.forEachPage { page throws(Failure) in
      try visit(page)
      return true
    }
  }

  var dataColumns: [(key: String, column: Column)] { columns.compactMap { column in column.key.map { ($0, column) } } }
  var shownColumns: [Column] { columns.filter { $0.title != nil } }

  /// Applies `--sort`, `--min-weight` and `--top`, and the screen's height where none of them is given.
  /// `measure` replaces the weight that `--min-weight` applies to, and `choose` picks which rows stay, where not all can.
  func arranged(
    for context: ViewContext, noun: Noun, measure: ((Int) -> Value)? = nil,
    choose: ([Int], _ count: Int) -> [Int] = { Array($0.prefix($1)) }
  ) throws(Failure) -> Table {
    var table = self
    if let weight = measure ?? columns.first(where: { $0.key == "weight" || $0.key == "self" })?.cell,
      context.minimumWeight > 0
    {
      table.rows.removeAll { if case .integer(let value) = weight($0) { value < context.minimumWeight } else { false } }
    }
    if let key = context.options.sort { table.rows = try sorted(table.rows, by: key) }
    let limit = context.options.top ?? context.lineBudget ?? .max
    if table.rows.count > limit {
      table.rows = context.options.sort == nil ? choose(table.rows, limit) : Array(table.rows.prefix(limit))
    }
    if table.rows.count < rows.count {
      table.footnotes.append("Not shown: \(noun.more(rows.count - table.rows.count)). --top 0 shows all.")
    }
    return table
  }

  private func sorted(_ rows: [Int], by key: String) throws(Failure) -> [Int] {
    let column = columns[try place(ofColumn: key)]
    return rows.map { (key: column.sortKey(of: $0), row: $0) }.sorted { $0.key < $1.key }.map(\.row)
  }

  /// The column that `--sort` names.
  func place(ofColumn key: String) throws(Failure) -> Int {
    let wanted =
      ["self", "total"].contains(key) && !columns.contains { $0.key == key } ? "weight" : key.replacing("-", with: "_")
    let byKey = columns.firstIndex { $0.key == wanted || $0.key?.lowercased() == key }
    guard let place = byKey ?? columns.firstIndex(where: { $0.kind != .lane && $0.title?.lowercased() == key }) else {
      throw Failure(
        "--sort: this view has no column '\(key)'.", "Choose from: " + dataColumns.map(\.key).joined(separator: ", "))
    }
    return place
  }
}

/// What a table's rows are.
struct Noun: ExpressibleByStringLiteral {
  let singular: String

  init(stringLiteral singular: String) { self.singular = singular }

  func more(_ count: Int) -> String {
    let plural =
      singular.hasSuffix("y") ? singular.dropLast() + "ies" : singular + (singular.hasSuffix("s") ? "es" : "s")
    return count.counting("more " + singular, "more " + plural)
  }
}
