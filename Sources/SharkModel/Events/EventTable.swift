/// Events as columns. A column that no event has, or that was not read, is empty; otherwise it has an entry for each
/// event, and -1 means unknown.
package struct EventTable: Equatable, Sendable {
  package var threads: [ThreadID] = []
  /// `absent` where an event has no stack.
  package var stacks: [StackID] = []
  package var times: [Int64] = []
  package var cpus: [Int32] = []
  package var durations: [Int64] = []
  package var weights: [[Int64]]
  package var details: [[Int64]] = []

  package init(columnCount: Int) { weights = Array(repeating: [], count: columnCount) }

  package var count: Int { threads.count }

  package func time(at row: Int) -> Nanoseconds? {
    times.isEmpty || times[row] < 0 ? nil : Nanoseconds(times[row])
  }

  package func duration(at row: Int) -> Nanoseconds? {
    durations.isEmpty || durations[row] < 0 ? nil : Nanoseconds(durations[row])
  }
  package func cpu(at row: Int) -> Int? { cpus.isEmpty || cpus[row] < 0 ? nil : Int(cpus[row]) }

  /// Appends events that have the same weight columns.
  package mutating func append(contentsOf other: EventTable) {
    if count == 0 {
      self = other
      return
    }
    Self.join(&times, count, other.times, other.count)
    Self.join(&cpus, count, other.cpus, other.count)
    Self.join(&durations, count, other.durations, other.count)
    threads += other.threads
    stacks += other.stacks
    for column in weights.indices { weights[column] += other.weights[column] }
    for column in details.indices { details[column] += other.details[column] }
  }

  /// The events in `rows`.
  package func selecting(_ rows: [Int]) -> EventTable { cut(to: .list(rows)) }
  package func selecting(_ rows: Range<Int>) -> EventTable { rows.count == count ? self : cut(to: .range(rows)) }

  /// Drops the events that `isKept` refuses, by row.
  package mutating func keepRows(where isKept: (Int) -> Bool) {
    let rows = (0..<count).filter(isKept)
    if rows.count < count { self = selecting(rows) }
  }

  private enum Rows {
    case list([Int])
    case range(Range<Int>)
  }

  private func cut(to rows: Rows) -> EventTable {
    func cut<Value>(_ column: [Value]) -> [Value] {
      if column.isEmpty { return [] }
      switch rows {
      case .list(let list): return list.map { column[$0] }
      case .range(let range): return Array(column[range])
      }
    }
    var part = EventTable(columnCount: 0)
    part.threads = cut(threads)
    part.stacks = cut(stacks)
    part.times = cut(times)
    part.cpus = cut(cpus)
    part.durations = cut(durations)
    part.weights = weights.map(cut)
    part.details = details.map(cut)
    return part
  }

  private static func join<Value: SignedInteger>(
    _ column: inout [Value], _ rows: Int, _ other: [Value], _ otherRows: Int
  ) {
    if column.isEmpty && other.isEmpty { return }
    column += repeatElement(-1, count: rows - column.count)
    column += other
    column += repeatElement(-1, count: otherRows - other.count)
  }
}
