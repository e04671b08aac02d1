/// Reads the events of several series together, by run and then by time, a page at a time. Events that tie come in the
/// order of their series, and then as they were recorded.
///
/// A block is read when its first event is due, so only those that overlap in time are in memory together.
package final class TimeOrder {
  package struct Page {
    package var parts: [(source: Int, table: EventTable)] = []
    package var rows: [(part: Int32, row: Int32)] = []

    /// The events in order, where all are of one series. `blank` is its table with no rows.
    package func joined(onto blank: EventTable) -> EventTable {
      var whole = blank
      let firsts = parts.map { part in
        defer { whole.append(contentsOf: part.table) }
        return whole.count
      }
      return parts.count == 1 ? whole : whole.selecting(rows.map { firsts[Int($0.part)] + Int($0.row) })
    }
  }

  private struct Key: Comparable {
    let run: Int
    let time: Int64

    static func < (left: Key, right: Key) -> Bool { (left.run, left.time) < (right.run, right.time) }
  }

  /// A block that has been read, and is in order.
  private struct Piece {
    /// Its place among the blocks of all the sources.
    let number: Int
    var table: EventTable
    /// The first row that no page has had.
    var next = 0
    /// Where only the start of the table is kept: the key of the first row that was dropped.
    var resumption: Key?
    var mayShed = true
  }

  private let blocks: [(source: Int, block: EventBlock)]
  private let columns: ColumnChoice
  /// Empty where runs do not matter.
  private let runOfThread: [Int]
  private var unread: ArraySlice<(start: Key, number: Int)>
  private let tables: Prefetcher<EventTable>
  private var pieces: [Piece] = []

  /// A long wait is filed with the events at its end, so that block is read early. Once this many rows are held, such
  /// a block keeps only its first few, and is read again when the rest are due.
  private static let mostHeldRows = 1 << 18
  private static let rowsKeptByShedding = 256
  /// A page has at most this many rows of a block, unless more begin at one time.
  private static let pageRows = 2048

  /// `runOfThread` is nil to order by time alone.
  package init(_ sources: [[EventBlock]], columns: ColumnChoice, runOfThread: [Int]?) {
    let blocks = sources.enumerated().flatMap { source, blocks in blocks.map { (source: source, block: $0) } }
    let runs = runOfThread?.contains { $0 > 0 } == true ? runOfThread ?? [] : []
    let starts = blocks.enumerated().map { number, entry in
      let bounds = entry.block.bounds
      let run = runs.isEmpty ? 0 : runs[bounds.threads.lowerBound.index...bounds.threads.upperBound.index].min() ?? 0
      return (start: Key(run: run, time: max(0, bounds.starts.lowerBound)), number: number)
    }
    self.blocks = blocks
    self.columns = columns + ColumnChoice(times: true)
    self.runOfThread = runs
    unread = starts.sorted { $0.start < $1.start }[...]
    tables = unread.map { blocks[$0.number].block }.reader(of: self.columns) { Self.sorted($0, runs: runs) }
  }

  /// Nil after the last.
  package func next() throws(Failure) -> Page? {
    while true {
      let resumed = pieces.indices.compactMap { index in pieces[index].resumption.map { ($0, index) } }.min(by: <)
      let horizon = [unread.first?.start, resumed?.0].compactMap { $0 }.min()
      let page = takePage(before: [horizon, endOfFullPage].compactMap { $0 }.min())
      if !page.rows.isEmpty || horizon == nil {
        pieces.removeAll { $0.next == $0.table.count && $0.resumption == nil }
        return page.rows.isEmpty ? nil : page
      }
      if let (start, index) = resumed, start == horizon { try resume(index) } else { try readBlock() }
    }
  }

  private var endOfFullPage: Key? {
    pieces.lazy.filter { $0.next + Self.pageRows < $0.table.count }.compactMap { [runOfThread] piece in
      let end = Self.key(of: piece.next + Self.pageRows, in: piece.table, runs: runOfThread)
      return end > Self.key(of: piece.next, in: piece.table, runs: runOfThread) ? end : nil
    }.min()
  }

  private func readBlock() throws(Failure) {
    guard let number = unread.popFirst()?.number, let table = try tables.next(), table.count > 0 else { return }
    if pieces.reduce(0, { $0 + $1.table.count }) > Self.mostHeldRows { shed() }
    pieces.insert(Piece(number: number, table: table), at: pieces.partitionPoint { $0.number > number })
  }

  private func shed() {
    for (index, piece) in pieces.enumerated() where piece.mayShed {
      let kept = piece.next + Self.rowsKeptByShedding
      guard kept < piece.table.count / 2 else { continue }
      pieces[index].resumption = Self.key(of: kept, in: piece.table, runs: runOfThread)
      pieces[index].table = piece.table.selecting(0..<kept)
      pieces[index].mayShed = false
    }
  }

  private func resume(_ index: Int) throws(Failure) {
    pieces[index].table = Self.sorted(try blocks[pieces[index].number].block.load(columns), runs: runOfThread)
    pieces[index].resumption = nil
  }

  private func takePage(before horizon: Key?) -> Page {
    var page = Page()
    for (index, piece) in pieces.enumerated() {
      let rest = piece.next..<piece.table.count
      let end = horizon.map { horizon in
        rest.partitionPoint { Self.key(of: $0, in: piece.table, runs: runOfThread) >= horizon }
      }
      guard case let due = piece.next..<(end ?? rest.upperBound), !due.isEmpty else { continue }
      let part = Int32(page.parts.count)
      page.rows += (0..<Int32(due.count)).lazy.map { (part, $0) }
      page.parts.append((blocks[piece.number].source, piece.table.selecting(due)))
      pieces[index].next = due.upperBound
    }
    guard page.parts.count > 1 else { return page }
    let keys = page.rows.map { Self.key(of: Int($0.row), in: page.parts[Int($0.part)].table, runs: runOfThread) }
    page.rows = Self.order(of: keys).map { page.rows[$0] }
    return page
  }

  @inline(__always) private static func key(of row: Int, in table: borrowing EventTable, runs: [Int]) -> Key {
    Key(
      run: runs.isEmpty ? 0 : runs[table.threads[row].index], time: table.times.isEmpty ? 0 : max(0, table.times[row]))
  }

  private static func sorted(_ table: EventTable, runs: [Int]) -> EventTable {
    let keys = (0..<table.count).map { key(of: $0, in: table, runs: runs) }
    return zip(keys, keys.dropFirst()).contains(where: >) ? table.selecting(order(of: keys)) : table
  }

  /// The sort is stable, and quick on stretches that are in order already.
  private static func order(of keys: [Key]) -> [Int] { keys.indices.sorted { keys[$0] < keys[$1] } }
}
