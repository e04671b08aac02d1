import SharkAnalysis
import SharkModel

/// Makes pages of SQL rows from blocks of events, on any thread.
struct PageReader: Sendable {
  /// Each constraint with the place of its column in a page.
  typealias Filter = [(place: Int, constraint: Scan.Constraint)]

  let keys: [EventKey]
  let series: Series
  let session: Session
  /// Dropping rows here is many times quicker than letting SQLite do it.
  var filter: Filter = []
  /// For each column, the aggregate that it holds, if any. Empty where the rows are single events.
  var operations: [Partial.Operation?] = []

  var needs: ColumnChoice { keys.reduce(.none) { $0 + $1.columns } }

  func page(of table: EventTable, block: Int) throws(Failure) -> Page {
    let part = series.holding(table)
    let first = Int64(block) << 32
    let page = Page(rowIDs: Array(first..<first + Int64(table.count)), columns: keys.map { $0.values(part, session) })
    let kept = Self.filter(page, by: filter)
    return operations.isEmpty ? kept : try kept.summed(by: operations)
  }

  static func filter(_ page: Page, by filter: Filter) -> Page {
    guard let first = filter.first else { return page }
    let values = page.columns[first.place]
    var rows = values.indices.filter { first.constraint.admits(values[$0]) }
    for (place, constraint) in filter.dropFirst() { rows.removeAll { !constraint.admits(page.columns[place][$0]) } }
    return rows.count == page.count ? page : page.selecting(rows)
  }

  /// In the order in which they were recorded.
  func pages(of all: [EventBlock], chosen: [Int]) -> PageSource {
    let pages = chosen.map { all[$0] }.reader(of: needs) { table throws(Failure) in try page(of: table, block: 0) }
    var blocks = chosen[...]
    return { () throws(Failure) in
      guard var page = try pages.next(), let block = blocks.popFirst() else { return nil }
      for row in page.rowIDs.indices { page.rowIDs[row] += Int64(block) << 32 }
      return page
    }
  }

  func pagesByStart(of blocks: [EventBlock]) -> PageSource {
    let order = TimeOrder([blocks], columns: needs, runOfThread: nil)
    var number = 0
    return { () throws(Failure) in
      guard let ordered = try order.next() else { return nil }
      number += 1
      return try page(of: ordered.joined(onto: series.events), block: number)
    }
  }
}
