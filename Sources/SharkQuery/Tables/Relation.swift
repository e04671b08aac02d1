import SharkModel

/// A table that SQL can read. All its cells are integers: a text is its place in its column's list, and NULL is `unknown`.
protocol Relation: AnyObject {
  var columns: [SQLColumn] { get }

  /// The list of a text column, in which each text stands once.
  func texts(of column: Int) throws(Failure) -> [String]
  /// How it would answer a scan. The values of the constraints are not known yet.
  func plan(_ scan: Scan) throws(Failure) -> ScanPlan
  /// It may give rows that the constraints rule out, since SQLite checks each row again.
  func pages(of scan: Scan) throws(Failure) -> PageSource
}

package struct SQLColumn: Sendable {
  package let name: String
  package let isText: Bool
  /// What its values are, for the list of tables.
  package let meaning: String
  /// `*` leaves it out.
  let isHidden: Bool

  init(_ name: String, isText: Bool = false, isHidden: Bool = false, _ meaning: String = "") {
    self.isHidden = isHidden
    self.name = name
    self.isText = isText
    self.meaning = meaning
  }
}

/// What SQLite asks of a table.
struct Scan {
  struct Constraint {
    let column: Int
    let isEquality: Bool
    /// The values that may pass; nil where none does.
    var range: ClosedRange<Int64>? = Int64.min...Int64.max

    func admits(_ value: Int64) -> Bool { range?.contains(value) == true }
  }

  struct Ordering: Equatable {
    let column: Int
    let isDescending: Bool
  }

  /// Those that the statement reads.
  var columns: [Int] = []
  var constraints: [Constraint] = []
  /// For ORDER BY or GROUP BY.
  var order: [Ordering] = []
}

struct ScanPlan {
  var rows: Double
  var cost: Double
  /// Whether the rows come in the scan's order, so that SQLite need not sort them.
  var isOrdered = false
}

/// Some rows of a table.
struct Page: Sendable {
  /// SQLite tells rows apart by these where it joins the scans for the two sides of an OR.
  var rowIDs: [Int64]
  /// One for each of the scan's columns, in that order.
  var columns: [[Int64]]

  var count: Int { rowIDs.count }

  func selecting(_ rows: [Int]) -> Page {
    Page(rowIDs: rows.map { rowIDs[$0] }, columns: columns.map { column in rows.map { column[$0] } })
  }
}

/// Gives the next page, and nil after the last.
typealias PageSource = () throws(Failure) -> Page?

extension Page {
  /// A source of this page alone.
  var alone: PageSource {
    var page: Page? = self
    return { page.take() }
  }
}
