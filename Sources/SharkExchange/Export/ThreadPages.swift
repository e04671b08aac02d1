import SharkModel

/// Gives one thread's events in time order, a page at a time, as often as it is called.
typealias ThreadPages = (_ visit: (EventTable) throws(Failure) -> Void) throws(Failure) -> Void

extension [EventBlock] {
  /// Threads are read together until they have this many events. One that has more is read anew for each pass.
  private static let mostHeldEvents: Int64 = 1 << 19

  /// Visits each thread that has events, in the order of their IDs.
  func forEachThread(
    of series: Series, columns: ColumnChoice, in session: Session,
    _ visit: (ThreadID, ThreadPages) throws(Failure) -> Void
  ) throws(Failure) {
    var counts = session.threads.map { _ in Int64(0) }
    try forEachTable(of: .none) { for thread in $0.threads { counts[thread.index] += 1 } }
    var waiting = session.threads.ids.filter { counts[$0.index] > 0 }[...]
    while let first = waiting.first {
      var sum: Int64 = 0
      let together = waiting.prefix {
        sum += counts[$0.index]
        return sum <= Self.mostHeldEvents
      }
      waiting = waiting.dropFirst(Swift.max(1, together.count))
      guard let last = together.last else {
        try visit(first) { visit throws(Failure) in
          let order = TimeOrder([blocks(of: first...first)], columns: columns, runOfThread: nil)
          while let page = try order.next() { try visit(page.joined(onto: series.events)) }
        }
        continue
      }
      let held = try blocks(of: first...last).joined(columns, onto: series.events)
      for (thread, rows) in Dictionary(grouping: 0..<held.count, by: { held.threads[$0] }).sorted(by: {
        $0.key < $1.key
      }) {
        let own = held.selecting(held.times.isEmpty ? rows : rows.sorted { held.times[$0] < held.times[$1] })
        try visit(thread) { visit throws(Failure) in try visit(own) }
      }
    }
  }

  private func blocks(of threads: ClosedRange<ThreadID>) -> [EventBlock] {
    filter { $0.bounds.threads.overlaps(threads) }.map { block in
      block.changing { table in table.keepRows { [own = table.threads] in threads.contains(own[$0]) } }
    }
  }
}
