import SharkAnalysis
import SharkModel

/// A cell of a table, or a part of a report's JSON.
package enum Value: Sendable {
  case null
  case boolean(Bool)
  case integer(Int64)
  case number(Double)
  case text(String)
  case list([Value])
  case object([(key: String, value: Value)])
  /// A name at some level of a tree, after a mark such as an arrow.
  case name(String, level: Int = 0, mark: String = "")
  case lane(Lane)

  package init(_ number: (some BinaryInteger)?) { self = number.map { .integer(Int64($0)) } ?? .null }
  package init(_ number: Double?) { self = number.map(Value.number) ?? .null }
  package init(_ time: Nanoseconds?) { self.init(time?.count) }
  /// Empty text is unknown.
  package init(_ text: String?) { self = text.flatMap { $0.isEmpty ? nil : .text($0) } ?? .null }
  package init(_ texts: [String]) { self = .list(texts.map(Value.text)) }
}

extension Value: ExpressibleByDictionaryLiteral {
  package init(dictionaryLiteral members: (String, Value)...) { self = .object(members.map { ($0, $1) }) }
}

/// A column works out its cells on demand, so a table of millions of rows takes no memory of its own.
package struct Column {
  enum Kind: Equatable {
    case text
    /// Source or machine code, whose spaces matter.
    case code
    /// A function's or file's name, which is shortened with care.
    case name
    /// Text that wraps, in the last column.
    case paragraph
    /// A list of lines, each cut to fit, in the last column.
    case lines
    /// A number that is not a quantity, such as a process ID.
    case identifier
    case quantity(WeightUnit)
    /// A time since the start of the run.
    case instant
    case share
    /// Of any size, and not whole.
    case number
    case lane

    var isNumeric: Bool { ![.text, .code, .name, .paragraph, .lines, .lane].contains(self) }
  }

  /// Its name in JSON and CSV; nil for a column that is only for reading.
  let key: String?
  /// Its heading in text and Markdown; nil for a column that is only data.
  let title: String?
  let kind: Kind
  let cell: (Int) -> Value

  init(_ key: String?, _ title: String?, _ kind: Kind, cell: @escaping (Int) -> Value) {
    (self.key, self.title, self.kind, self.cell) = (key, title, kind, cell)
  }

  /// Quantities go from the largest down; names, IDs and instants go up.
  func sortKey(of row: Int) -> (Int64, Double, String) {
    switch cell(row) {
    case .integer(let value): (kind == .identifier || kind == .instant ? value : 0 &- value, 0, "")
    case .number(let value): (0, -value, "")
    case let other: (.max, 0, other.plainText)
    }
  }
}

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

  init(rowCount: Int, columns: [Column]) {
    self.columns = columns
    rows = Array(0..<rowCount)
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
    let wanted =
      ["self", "total"].contains(key) && !columns.contains { $0.key == key } ? "weight" : key.replacing("-", with: "_")
    guard let column = columns.first(where: { $0.key == wanted || $0.key?.lowercased() == key }) else {
      throw Failure(
        "--sort: this view has no column '\(key)'.", "Choose from: " + dataColumns.map(\.key).joined(separator: ", "))
    }
    return rows.map { (key: column.sortKey(of: $0), row: $0) }.sorted { $0.key < $1.key }.map(\.row)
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

extension Value {
  /// The value with no formatting.
  var plainText: String {
    switch self {
    case .null, .lane, .object: ""
    case .boolean(let value): String(value)
    case .integer(let value): String(value)
    case .number(let value): String(value)
    case .text(let text), .name(let text, _, _): text
    case .list(let items): items.map(\.plainText).joined(separator: ";")
    }
  }

  /// A list's items, or else the value, each safe for a terminal.
  var paragraphs: [String] {
    if case .list(let items) = self { items.map(\.plainText.printable) } else { [plainText.printable] }
  }

  /// The value as a person reads it. It is safe for a terminal.
  func described(as kind: Column.Kind) -> String {
    switch (self, kind) {
    case (.integer(let value), .quantity(let unit)): unit.describe(value)
    case (.integer(let value), .instant): (Double(value) / 1e9).fixed(3) + " s"
    case (.number(let value), .share): value.percentage
    case (.number(let value), .quantity(let unit)) where unit != .count && abs(value) < 1e18:
      unit.describe(Int64(value.rounded()))
    case (.number(let value), _): value.readable
    default: plainText.printable
    }
  }
}
