import CSQLite
import SharkModel

/// Presents a `Relation` to SQLite as a read-only virtual table. See sqlite.org/vtab.html.
final class VirtualTable {
  /// SQLite's own part comes first, as it requires.
  private struct Handle {
    var base = sqlite3_vtab()
    let table: Unmanaged<VirtualTable>
  }

  /// A scan that SQLite may choose, with the operator of each constraint.
  private struct Plan {
    let scan: Scan
    let operators: [Int32]
  }

  private let makeRelation: () throws(Failure) -> any Relation
  private var made: (any Relation)?
  private var plans: [Plan] = []
  private var textLists: [Int: TextList] = [:]
  /// It hears why a callback failed, which SQLite cannot carry.
  private let fail: (Failure) -> Void

  private static let rangeOperators = [
    SQLITE_INDEX_CONSTRAINT_GT, SQLITE_INDEX_CONSTRAINT_GE, SQLITE_INDEX_CONSTRAINT_LT, SQLITE_INDEX_CONSTRAINT_LE,
  ]
  /// SQLite's mask of the columns in use has one bit for this column and all after it.
  private static let lastColumnBit = 63

  init(fail: @escaping (Failure) -> Void, _ makeRelation: @escaping () throws(Failure) -> any Relation) {
    self.makeRelation = makeRelation
    self.fail = fail
  }

  func relation() throws(Failure) -> any Relation {
    let relation = if let made { made } else { try makeRelation() }
    made = relation
    return relation
  }

  /// The table must outlive the database.
  func register(as name: String, in database: OpaquePointer?) {
    sqlite3_create_module(database, name, Self.module, Unmanaged.passUnretained(self).toOpaque())
  }

  func attempt(_ body: () throws(Failure) -> Void) -> Int32 {
    do { try body() } catch {
      fail(error)
      return SQLITE_ERROR
    }
    return SQLITE_OK
  }

  func textList(of column: Int) throws(Failure) -> TextList {
    if let known = textLists[column] { return known }
    let list = TextList(try relation().texts(of: column))
    textLists[column] = list
    return list
  }

  private func declare(in database: OpaquePointer?) throws(Failure) {
    let columns = try relation().columns.map {
      "\"\($0.name)\" " + ($0.isText ? "TEXT" : "INTEGER") + ($0.isHidden ? " HIDDEN" : "")
    }
    guard sqlite3_declare_vtab(database, "CREATE TABLE x(\(columns.joined(separator: ", ")))") == SQLITE_OK else {
      throw Failure("this series cannot be a table: \(String(cString: sqlite3_errmsg(database))).")
    }
  }

  private func choosePlan(_ request: UnsafeMutablePointer<sqlite3_index_info>) throws(Failure) {
    let relation = try relation()
    let info = request.pointee
    var scan = Scan()
    var operators: [Int32] = []
    for index in 0..<Int(info.nConstraint) where isUseful(constraint: index, of: request, columns: relation.columns) {
      let operation = Int32(info.aConstraint[index].op)
      scan.constraints.append(
        Scan.Constraint(
          column: Int(info.aConstraint[index].iColumn), isEquality: operation == SQLITE_INDEX_CONSTRAINT_EQ))
      operators.append(operation)
      info.aConstraintUsage[index].argvIndex = Int32(operators.count)
    }
    let order = UnsafeBufferPointer(start: info.aOrderBy, count: Int(info.nOrderBy))
    if order.allSatisfy({ $0.iColumn >= 0 }) {
      scan.order = order.map { Scan.Ordering(column: Int($0.iColumn), isDescending: $0.desc != 0) }
    }
    scan.columns = relation.columns.indices.filter { column in
      info.colUsed >> min(column, Self.lastColumnBit) & 1 != 0 || scan.order.contains { $0.column == column }
    }
    let plan = try relation.plan(scan)
    if !plan.isOrdered { scan.order = [] }
    request.pointee.orderByConsumed = plan.isOrdered ? 1 : 0
    request.pointee.estimatedCost = plan.cost
    request.pointee.estimatedRows = Int64(plan.rows)
    request.pointee.idxNum = Int32(plans.count)
    plans.append(Plan(scan: scan, operators: operators))
  }

  /// An IN would have the table read once for each of its values.
  private func isUseful(
    constraint index: Int, of request: UnsafeMutablePointer<sqlite3_index_info>, columns: [SQLColumn]
  ) -> Bool {
    let constraint = request.pointee.aConstraint[index]
    guard constraint.usable != 0, constraint.iColumn >= 0, sqlite3_vtab_in(request, Int32(index), -1) == 0 else {
      return false
    }
    let isEquality = constraint.op == SQLITE_INDEX_CONSTRAINT_EQ
    guard columns[Int(constraint.iColumn)].isText else {
      return isEquality || Self.rangeOperators.contains(Int32(constraint.op))
    }
    return isEquality && sqlite3_stricmp(sqlite3_vtab_collation(request, Int32(index)), "BINARY") == 0
  }

  /// The scan of a plan, with the values that its constraints have now.
  func scan(ofPlan number: Int32, values: UnsafeBufferPointer<OpaquePointer?>) throws(Failure) -> Scan {
    let plan = plans[Int(number)]
    let columns = try relation().columns
    var scan = plan.scan
    for (index, value) in values.enumerated() {
      let column = scan.constraints[index].column
      switch (SQLValue(value), columns[column].isText) {
      case (.null, _): scan.constraints[index].range = nil
      case (.text(let text), true):
        scan.constraints[index].range = try textList(of: column).place(of: text).map { $0...$0 }
      case (.integer(let number), false):
        scan.constraints[index].range = Self.range(plan.operators[index], number, number)
      case (.real(let number), false) where abs(number) < 0x1p62:
        scan.constraints[index].range = Self.range(
          plan.operators[index], Int64(number.rounded(.down)), Int64(number.rounded(.up)))
      // SQLite would convert the value, so the constraint is left to it.
      default: break
      }
    }
    return scan
  }

  /// At least the integers that pass a comparison with a number between `low` and `high`.
  private static func range(_ operation: Int32, _ low: Int64, _ high: Int64) -> ClosedRange<Int64> {
    switch operation {
    case SQLITE_INDEX_CONSTRAINT_EQ: low...high
    case SQLITE_INDEX_CONSTRAINT_GT, SQLITE_INDEX_CONSTRAINT_GE: low...Int64.max
    default: Int64.min...high
    }
  }

  static func of(_ handle: UnsafeMutablePointer<sqlite3_vtab>?) -> VirtualTable? {
    UnsafeRawPointer(handle)?.assumingMemoryBound(to: Handle.self).pointee.table.takeUnretainedValue()
  }

  /// With no `xCreate`, each table exists under its module's name, and no statement can make another.
  private nonisolated(unsafe) static let module: UnsafePointer<sqlite3_module> = {
    var module = sqlite3_module()
    module.xConnect = { database, context, _, _, result, _ in
      guard let context else { return SQLITE_MISUSE }
      let table = Unmanaged<VirtualTable>.fromOpaque(context)
      let owner = table.takeUnretainedValue()
      return owner.attempt { () throws(Failure) in
        try owner.declare(in: database)
        let handle = UnsafeMutablePointer<Handle>.allocate(capacity: 1)
        handle.initialize(to: Handle(table: table))
        result?.pointee = UnsafeMutableRawPointer(handle).assumingMemoryBound(to: sqlite3_vtab.self)
      }
    }
    module.xDisconnect = { handle in
      handle?.deallocate()
      return SQLITE_OK
    }
    module.xBestIndex = { handle, request in
      guard let table = VirtualTable.of(handle), let request else { return SQLITE_MISUSE }
      return table.attempt { () throws(Failure) in try table.choosePlan(request) }
    }
    Cursor.install(in: &module)
    let stored = UnsafeMutablePointer<sqlite3_module>.allocate(capacity: 1)
    stored.initialize(to: module)
    return UnsafePointer(stored)
  }()
}
