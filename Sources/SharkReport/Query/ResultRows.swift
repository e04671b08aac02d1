import SharkModel
import SharkQuery

/// The rows of a statement as a table. A short result is held, and a long one is run again for each reading.
final class ResultRows {
  private let statement: Statement
  private let firstRows: [[SQLValue]]
  /// A column is of numbers if its first rows are.
  private let kinds: [Column.Kind]
  /// Whether the statement stands just past the first rows.
  private var isFresh = true

  private static let pageRows = 2000

  init(_ statement: Statement) throws(Failure) {
    self.statement = statement
    let rows = try Self.nextRows(of: statement)
    firstRows = rows
    kinds = statement.columnNames.indices.map { column in
      rows.allSatisfy { $0[column] == .null || $0[column].number != nil } ? .identifier : .text
    }
  }

  var table: LongTable {
    let isWhole = firstRows.count < Self.pageRows
    return LongTable(blank: page(of: []), rowCount: isWhole ? firstRows.count : nil) { [self] visit throws(Failure) in
      if !isFresh { statement.rewind() }
      var rows = isFresh ? firstRows : try Self.nextRows(of: statement)
      while try visit(page(of: rows)), rows.count == Self.pageRows {
        isFresh = false
        rows = try Self.nextRows(of: statement)
      }
    }
  }

  private static func nextRows(of statement: Statement) throws(Failure) -> [[SQLValue]] {
    var rows: [[SQLValue]] = []
    while rows.count < pageRows, let row = try statement.nextRow() { rows.append(row) }
    return rows
  }

  private func page(of rows: [[SQLValue]]) -> Table {
    let columns = statement.columnNames.enumerated().map { index, name in
      Column(name, name.printable, kinds[index]) { Value(rows[$0][index]) }
    }
    return Table(rowCount: rows.count, columns: columns)
  }
}

extension Value {
  fileprivate init(_ value: SQLValue) {
    switch value {
    case .null: self = .null
    case .integer(let number): self = .integer(number)
    case .real(let number): self = .number(number)
    case .text(let text): self = .text(text)
    case .blob(let bytes): self = .text(bytes.hexadecimal)
    }
  }
}
