import SharkAnalysis
import SharkModel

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
