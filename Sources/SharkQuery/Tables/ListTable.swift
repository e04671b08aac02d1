import SharkAnalysis
import SharkModel

/// A table of things that are in memory already, such as threads. A column is laid out when it is first read.
final class ListTable: Relation {
  struct Field {
    let column: SQLColumn
    let make: () throws(Failure) -> (values: [Int64], texts: [String])

    static func numbers(_ name: String, _ meaning: String = "", _ values: @escaping () throws(Failure) -> [Int64?])
      -> Field
    {
      Field(column: SQLColumn(name, meaning)) { () throws(Failure) in (try values().map { $0 ?? .unknown }, []) }
    }

    /// An empty text is NULL.
    static func texts(_ name: String, _ meaning: String = "", _ values: @escaping () throws(Failure) -> [String?])
      -> Field
    {
      Field(column: SQLColumn(name, isText: true, meaning)) { () throws(Failure) in
        var distinct = Interner<String>()
        let places = try values().map {
          $0.flatMap { $0.isEmpty ? nil : Int64(distinct.intern($0).rawValue) } ?? .unknown
        }
        return (places, distinct.values)
      }
    }
  }

  let columns: [SQLColumn]
  private let fields: [Field]
  private var made: [Int: (values: [Int64], texts: [String])] = [:]
  /// For a column that rows have been looked up by, the rows in the order of its values.
  private var indexes: [Int: [Int]] = [:]

  /// The first field is the ID.
  init(_ fields: [Field]) {
    self.fields = fields
    columns = fields.map(\.column)
  }

  private func field(_ column: Int) throws(Failure) -> (values: [Int64], texts: [String]) {
    if let known = made[column] { return known }
    let field = try fields[column].make()
    made[column] = field
    return field
  }

  func texts(of column: Int) throws(Failure) -> [String] { try field(column).texts }

  func plan(_ scan: Scan) throws(Failure) -> ScanPlan {
    let count = Double(try field(0).values.count)
    let rows = lookup(in: scan).map { $0.column == 0 ? 1 : min(count, 4) } ?? count
    return ScanPlan(rows: rows, cost: rows + 1)
  }

  private func lookup(in scan: Scan) -> Scan.Constraint? {
    scan.constraints.filter(\.isEquality).min { $0.column < $1.column }
  }

  func pages(of scan: Scan) throws(Failure) -> PageSource {
    let columns = try scan.columns.map { column throws(Failure) in try field(column).values }
    guard let lookup = lookup(in: scan) else { return Page(rowIDs: try field(0).values, columns: columns).alone }
    guard let range = lookup.range else { return { nil } }
    let values = try field(lookup.column).values
    let index = indexes[lookup.column] ?? values.indices.sorted { values[$0] < values[$1] }
    indexes[lookup.column] = index
    let first = index.partitionPoint { values[$0] >= range.lowerBound }
    let rows = Array(index[first..<index.partitionPoint { values[$0] > range.upperBound }])
    return Page(rowIDs: try field(0).values, columns: columns).selecting(rows).alone
  }
}
