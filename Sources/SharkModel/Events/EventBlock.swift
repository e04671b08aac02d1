/// Some events of a series, which are decoded only when they are asked for. A series of any size is read a block at a time.
package struct EventBlock: Sendable {
  /// What is known of the events without reading them. Where a block is filtered, its bounds stay as they were.
  package struct Bounds: Equatable, Sendable {
    package var count: Int
    package var threads: ClosedRange<ThreadID>
    /// The times at which the events begin. It starts at -1 if any has none.
    package var starts: ClosedRange<Int64>
    package var lastEnd: Int64

    package init(count: Int, threads: ClosedRange<ThreadID>, starts: ClosedRange<Int64>, lastEnd: Int64) {
      self.count = count
      self.threads = threads
      self.starts = starts
      self.lastEnd = lastEnd
    }

    package init(_ table: EventTable) {
      count = table.count
      threads = (table.threads.min() ?? ThreadID(0))...(table.threads.max() ?? ThreadID(0))
      starts = (table.times.min() ?? -1)...(table.times.max() ?? -1)
      lastEnd = zip(table.times, table.durations).reduce(starts.upperBound) { max($0, $1.0 &+ $1.1) }
    }
  }

  package typealias Loader = @Sendable (ColumnChoice) throws(Failure) -> EventTable

  /// Few enough that a short scope reads little else, and that a block for each core fits in memory.
  package static let usualRows = 1 << 13

  package var bounds: Bounds
  package let load: Loader

  package init(bounds: Bounds, load: @escaping Loader) {
    self.bounds = bounds
    self.load = load
  }

  /// The block with its events changed as they are read. `change` reads the columns in `needs`.
  package func changing(
    needs: ColumnChoice = .none, _ change: @escaping @Sendable (inout EventTable) throws(Failure) -> Void
  ) -> EventBlock {
    EventBlock(bounds: bounds) { [load] choice throws(Failure) in
      var table = try load(choice + needs)
      try change(&table)
      return table
    }
  }
}

extension [EventBlock] {
  /// The rows that may be decoded at once, over all threads.
  private static let rowsInFlight = 1 << 18
  /// Below this, starting threads costs more than they save.
  private static let fewestRowsForThreads = 1 << 16

  /// What `digest` makes of each block, in order. The blocks are decoded and digested on all cores.
  package func reader<Digest: Sendable>(
    of columns: ColumnChoice, _ digest: @escaping @Sendable (EventTable) throws(Failure) -> Digest
  ) -> Prefetcher<Digest> {
    let counts = map(\.bounds.count)
    let workers = Swift.max(2, Self.rowsInFlight / Swift.max(1, counts.max() ?? 0))
    return Prefetcher(count: count, workers: counts.reduce(0, +) < Self.fewestRowsForThreads ? 1 : workers) {
      index throws(Failure) in try digest(try self[index].load(columns))
    }
  }

  package func forEachTable(of columns: ColumnChoice, _ visit: (EventTable) throws(Failure) -> Void) throws(Failure) {
    let tables = reader(of: columns) { $0 }
    while let table = try tables.next() { try visit(table) }
  }

  /// All the events in memory at once. `blank` is their table with no rows.
  package func joined(_ columns: ColumnChoice, onto blank: EventTable) throws(Failure) -> EventTable {
    var whole = blank
    try forEachTable(of: columns) { table throws(Failure) in
      guard whole.count + table.count <= Limits.tableEntries else {
        throw Failure(
          "this needs over \(Limits.tableEntries.grouped) events in memory at once.", "Narrow it with --from and --to.")
      }
      if table.count > 0 { whole.append(contentsOf: table) }
    }
    return whole
  }
}
