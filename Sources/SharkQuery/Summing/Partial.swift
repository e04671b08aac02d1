import SharkModel

/// A hidden column that holds an aggregate of the events that one row stands for.
struct Partial: Equatable, Sendable {
  enum Operation: String, Sendable { case count, sum, minimum, maximum }

  let operation: Operation
  /// Nil to count all the events.
  let column: String?

  /// No column of a series has such a name.
  var name: String { "#\(operation.rawValue) \(column ?? "*")" }
}

extension Page {
  /// One row for all that agree in the columns whose operation is nil. As in SQL, an aggregate leaves out NULL.
  func summed(by operations: [Partial.Operation?]) throws(Failure) -> Page {
    var overflows = false
    let (groups, firstRows) = RowGroups.number(self, by: operations.indices.filter { operations[$0] == nil })
    let columns = zip(self.columns, operations).map { values, operation -> [Int64] in
      func fold(from start: Int64, _ combine: (Int64, Int64) -> Int64) -> [Int64] {
        var totals = [Int64](repeating: start, count: firstRows.count)
        for (value, group) in zip(values, groups) where value != .unknown {
          totals[Int(group)] = totals[Int(group)] == .unknown ? value : combine(totals[Int(group)], value)
        }
        return totals
      }
      switch operation {
      case nil: return firstRows.map { values[$0] }
      case .count: return fold(from: 0) { count, _ in count + 1 }
      case .sum:
        return fold(from: .unknown) {
          overflows = overflows || $0.addingReportingOverflow($1).overflow
          return $0 &+ $1
        }
      case .minimum: return fold(from: .unknown, min)
      case .maximum: return fold(from: .unknown, max)
      }
    }
    if overflows { throw Failure("the query failed: integer overflow.") }
    return Page(rowIDs: firstRows.map { rowIDs[$0] }, columns: columns)
  }
}
