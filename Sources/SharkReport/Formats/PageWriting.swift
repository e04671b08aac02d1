import SharkModel

/// A page that one other thread is given. Pages share nothing that changes.
private struct HandedPage: @unchecked Sendable {
  let table: Table
  let firstRow: Int
}

extension Output {
  typealias PageWriter = @Sendable (_ page: Table, _ firstRow: Int, inout Output) throws(Failure) -> Void

  /// This many pages are written together. A page with more rows is written by itself, straight to the output.
  private static let pagesAtOnce = 16
  private static let mostRowsAtOnce = 1 << 14

  /// Writes the pages of a long table on all cores, in order. Returns the number of rows.
  @discardableResult mutating func write(_ table: Table, by writer: @escaping PageWriter) throws(Failure) -> Int {
    var waiting: [HandedPage] = []
    var count = 0
    try table.forEachPage { page throws(Failure) in
      let heldRows = count - (waiting.first?.firstRow ?? count)
      if waiting.count == Self.pagesAtOnce || heldRows + page.rows.count > Self.mostRowsAtOnce {
        try write(exchange(&waiting, with: []), by: writer)
      }
      waiting.append(HandedPage(table: page, firstRow: count))
      count += page.rows.count
    }
    try write(waiting, by: writer)
    return count
  }

  private mutating func write(_ pages: [HandedPage], by writer: @escaping PageWriter) throws(Failure) {
    if pages.count == 1 { return try writer(pages[0].table, pages[0].firstRow, &self) }
    let texts = Prefetcher(count: pages.count, workers: pages.count) { index throws(Failure) in
      var pieces: [[UInt8]] = []
      var own = Output { pieces.append($0) }
      try writer(pages[index].table, pages[index].firstRow, &own)
      return pieces + [own.bytes]
    }
    try emit(exchange(&bytes, with: []))
    while let pieces = try texts.next() {
      for piece in pieces { try emit(piece) }
    }
  }
}
