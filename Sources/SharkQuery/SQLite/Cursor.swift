import CSQLite
import SharkModel

/// The texts of a column, at addresses that SQLite may keep for as long as the table lives.
final class TextList {
  struct Entry {
    let start: UnsafePointer<CChar>
    let length: Int32
  }

  let entries: UnsafeMutableBufferPointer<Entry>
  private let bytes: UnsafeMutableBufferPointer<CChar>
  private let texts: [String]
  private lazy var places = Dictionary(zip(texts, Int64(0)...)) { first, _ in first }

  init(_ texts: [String]) {
    self.texts = texts
    entries = .allocate(capacity: texts.count)
    bytes = .allocate(capacity: texts.reduce(1) { $0 + $1.utf8.count + 1 })
    var offset = 0
    for (index, text) in texts.enumerated() {
      let end = bytes[offset...].initialize(fromContentsOf: text.utf8CString)
      if let base = bytes.baseAddress { entries[index] = Entry(start: base + offset, length: Int32(end - offset - 1)) }
      offset = end
    }
  }

  deinit {
    entries.deallocate()
    bytes.deallocate()
  }

  func place(of text: String) -> Int64? { places[text] }
}

/// One pass of SQLite over a virtual table. What the calls for each row and cell need is plain memory, in `Handle`.
final class Cursor {
  private struct ColumnView {
    var values: UnsafePointer<Int64>?
    var texts: UnsafePointer<TextList.Entry>?
  }

  /// SQLite's own part comes first, as it requires.
  private struct Handle {
    var base = sqlite3_vtab_cursor()
    var row = 0
    var count = 0
    /// By the table's column.
    let views: UnsafeMutablePointer<ColumnView>
    let cursor: Unmanaged<Cursor>
  }

  private let table: VirtualTable
  private var source: PageSource = { nil }
  private var columns: [Int] = []
  private var rowIDs: [Int64] = []
  private var cells = UnsafeMutableBufferPointer<Int64>.allocate(capacity: 1)

  private init(of table: VirtualTable) { self.table = table }

  deinit { cells.deallocate() }

  private func begin(_ scan: Scan, _ handle: UnsafeMutablePointer<Handle>) throws(Failure) {
    let relation = try table.relation()
    columns = scan.columns
    for column in columns where relation.columns[column].isText {
      handle.pointee.views[column].texts = UnsafePointer(try table.textList(of: column).entries.baseAddress)
    }
    source = try relation.pages(of: scan)
    try turnPage(handle)
  }

  private func turnPage(_ handle: UnsafeMutablePointer<Handle>) throws(Failure) {
    handle.pointee.row = 0
    handle.pointee.count = 0
    var next = try source()
    while next?.count == 0 { next = try source() }
    guard let page = next else { return }
    if cells.count < page.count * columns.count {
      cells.deallocate()
      cells = .allocate(capacity: page.count * columns.count)
    }
    for (place, column) in columns.enumerated() {
      _ = cells[(place * page.count)...].initialize(fromContentsOf: page.columns[place])
      handle.pointee.views[column].values = UnsafePointer(cells.baseAddress?.advanced(by: place * page.count))
    }
    rowIDs = page.rowIDs
    handle.pointee.count = page.count
  }

  @inline(__always)
  private static func handle(_ cursor: UnsafeMutablePointer<sqlite3_vtab_cursor>?) -> UnsafeMutablePointer<Handle> {
    unsafeBitCast(cursor, to: UnsafeMutablePointer<Handle>.self)
  }

  static func install(in module: inout sqlite3_module) {
    module.xOpen = { owner, result in
      guard let table = VirtualTable.of(owner), let count = try? table.relation().columns.count else {
        return SQLITE_MISUSE
      }
      let views = UnsafeMutablePointer<ColumnView>.allocate(capacity: count)
      views.initialize(repeating: ColumnView(), count: count)
      let handle = UnsafeMutablePointer<Handle>.allocate(capacity: 1)
      handle.initialize(to: Handle(views: views, cursor: .passRetained(Cursor(of: table))))
      result?.pointee = UnsafeMutableRawPointer(handle).assumingMemoryBound(to: sqlite3_vtab_cursor.self)
      return SQLITE_OK
    }
    module.xClose = { cursor in
      let handle = Cursor.handle(cursor)
      handle.pointee.cursor.release()
      handle.pointee.views.deallocate()
      handle.deallocate()
      return SQLITE_OK
    }
    module.xFilter = { cursor, plan, _, count, values in
      let handle = Cursor.handle(cursor)
      let own = handle.pointee.cursor.takeUnretainedValue()
      return own.table.attempt { () throws(Failure) in
        try own.begin(
          try own.table.scan(ofPlan: plan, values: UnsafeBufferPointer(start: values, count: Int(count))), handle)
      }
    }
    module.xNext = { cursor in
      let handle = Cursor.handle(cursor)
      handle.pointee.row &+= 1
      if handle.pointee.row < handle.pointee.count { return SQLITE_OK }
      let own = handle.pointee.cursor.takeUnretainedValue()
      return own.table.attempt { () throws(Failure) in try own.turnPage(handle) }
    }
    module.xEof = { cursor in Cursor.handle(cursor).pointee.row >= Cursor.handle(cursor).pointee.count ? 1 : 0 }
    module.xColumn = { cursor, context, column in
      let handle = Cursor.handle(cursor)
      let view = handle.pointee.views[Int(column)]
      // A cell that is given no result is NULL.
      guard let value = view.values?[handle.pointee.row], value != .unknown else { return SQLITE_OK }
      if let text = view.texts?[Int(value)] {
        sqlite3_result_text(context, text.start, text.length, nil)
      } else {
        sqlite3_result_int64(context, value)
      }
      return SQLITE_OK
    }
    module.xRowid = { cursor, result in
      let handle = Cursor.handle(cursor)
      result?.pointee = handle.pointee.cursor.takeUnretainedValue().rowIDs[handle.pointee.row]
      return SQLITE_OK
    }
  }
}
