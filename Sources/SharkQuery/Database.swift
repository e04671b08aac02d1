import CSQLite
import SharkAnalysis
import SharkModel
import SharkSystem

/// A session as SQL sees it, after a query's scope and steps. Nothing is copied: its tables read the session.
package final class Database {
  package struct Table {
    package let name: String
    package let meaning: String
    fileprivate let aliases: [String]
    fileprivate let virtual: VirtualTable
    fileprivate var series: Series?

    package func columns() throws(Failure) -> [SQLColumn] { try virtual.relation().columns }
  }

  /// Why the statement that is running must end, if it must.
  private final class Alarm {
    var failure: Failure?
    let interruption: () -> Failure?

    init(_ interruption: @escaping () -> Failure?) { self.interruption = interruption }

    func check() throws(Failure) { if let failure = interruption() { throw failure } }
  }

  package private(set) var tables: [Table] = []
  private(set) var handle: OpaquePointer?
  private let subject: Subject
  private let alarm: Alarm
  private var summedTables: [VirtualTable] = []
  private let stackFunctions = StackFunction.all

  /// The name for whichever series a report would show.
  private static let chosenSeries = "events"
  private static let stepsBetweenChecks: Int32 = 100_000

  /// `interruption` is asked now and then whether a statement must end, and why.
  package init(_ session: Session, _ query: Query, interruption: @escaping () -> Failure? = { nil }) throws(Failure) {
    subject = try Subject(session, query)
    alarm = Alarm(interruption)
    let chosen = try Profile.series(named: query.series, in: session, subject.selector)
    try Self.checkWeight(of: query, among: session.series + [chosen])
    // So that a step which names nothing fails, or warns, even where no stack is read.
    if !query.steps.isEmpty { _ = try subject.stacks() }
    guard sqlite3_open_v2(":memory:", &handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nil) == SQLITE_OK else {
      Memory.exhausted()
    }
    addTables(chosen: chosen)
    for function in stackFunctions { function.register(in: handle, for: subject) { [alarm] in alarm.failure = $0 } }
    Percentile.register(in: handle)
    restrict()
  }

  deinit { sqlite3_close(handle) }

  package var session: Session { subject.session }
  package var query: Query { subject.query }
  package var warnings: [Failure] { subject.warnings }
  package func stacks() throws(Failure) -> StackCatalog { try subject.stacks() }

  /// Shark's own, beside SQLite's.
  package var functions: [(usage: String, meaning: String)] {
    stackFunctions.map { ($0.usage, $0.meaning) } + [(Percentile.usage, Percentile.meaning)]
  }

  /// A statement that gives the same rows sooner; nil where none is known.
  func presummed(_ statement: [UInt8]) -> String? {
    func table(named name: String) -> Table? {
      tables.first { $0.name == name } ?? tables.last { $0.aliases.contains { $0.lowercased() == name } }
    }
    let presumming = Presumming(statement) { (try? table(named: $0)?.virtual.relation() as? SeriesTable)?.quantities }
    guard let presumming, let series = table(named: presumming.table)?.series else { return nil }
    let fail = { [alarm] (failure: Failure) in alarm.failure = failure }
    let summed = VirtualTable(fail: fail) { [subject, alarm] () throws(Failure) in
      try SeriesTable(series, of: subject, partials: presumming.partials, checkInterruption: alarm.check)
    }
    summedTables.append(summed)
    let name = "#sums \(summedTables.count)"
    summed.register(as: name, in: handle)
    return presumming.text(over: name)
  }

  /// What made the last call fail, where that was not SQLite itself.
  func takeFailure() -> Failure? { alarm.failure.take() }

  private static func checkWeight(of query: Query, among all: [Series]) throws(Failure) {
    func offered(by series: Series) -> Series {
      Series(name: series.name, kind: series.kind, columns: series.offeredColumns)
    }
    for series in all.dropLast()
    where (try? Profile.column(named: query.weight, preferring: nil, in: offered(by: series))) != nil {
      return
    }
    for series in all.suffix(1) {
      _ = try Profile.column(named: query.weight, preferring: nil, in: offered(by: series))
    }
  }

  private func addTables(chosen: Series) {
    let (subject, alarm) = (subject, alarm)
    func add(
      _ wanted: String, _ meaning: String, aliases: [String] = [], _ make: @escaping () throws(Failure) -> any Relation
    ) {
      var name = wanted
      while tables.contains(where: { $0.name == name }) { name += "_" }
      tables.append(
        Table(name: name, meaning: meaning, aliases: aliases, virtual: VirtualTable(fail: { alarm.failure = $0 }, make))
      )
    }
    for series in session.series.isEmpty ? [chosen] : session.series {
      let isChosen = series.name == chosen.name
      let meaning = series.eventCount.counting("row") + (isChosen ? "; also called " + Self.chosenSeries : "")
      add(series.name.fieldName, meaning, aliases: [series.name] + (isChosen ? [Self.chosenSeries] : [])) {
        () throws(Failure) in try SeriesTable(series, of: subject, checkInterruption: alarm.check)
      }
      tables[tables.count - 1].series = series
    }
    add("processes", "All that were recorded") { ListTable.processes(of: subject.session) }
    add("threads", "All that were recorded") { ListTable.threads(of: subject.session) }
    add("functions", "All that any stack holds") { ListTable.functions(of: subject) }
    add("stacks", "Each distinct stack, and the stacks of its callers") { ListTable.stacks(of: subject) }
    // Of two modules with one name, the later stands.
    for table in tables { for alias in table.aliases { table.virtual.register(as: alias, in: handle) } }
    for table in tables { table.virtual.register(as: table.name, in: handle) }
  }

  /// Only reading is allowed. Two functions would load code, or take a pointer to some.
  private func restrict() {
    shark_sqlite_refuse_double_quoted_text(handle)
    sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0)
    sqlite3_set_authorizer(
      handle,
      { _, action, first, second, _, _ in
        switch action {
        case SQLITE_SELECT, SQLITE_READ, SQLITE_RECURSIVE: SQLITE_OK
        case SQLITE_FUNCTION:
          sqlite3_stricmp(second, "load_extension") == 0 || sqlite3_stricmp(second, "fts3_tokenizer") == 0
            ? SQLITE_DENY : SQLITE_OK
        // SQLite asks this as it learns the columns of a virtual table.
        case SQLITE_UPDATE where sqlite3_stricmp(first, "sqlite_master") == 0: SQLITE_IGNORE
        default: SQLITE_DENY
        }
      }, nil)
    sqlite3_progress_handler(
      handle, Self.stepsBetweenChecks,
      { context in
        guard let alarm = context.map({ Unmanaged<Alarm>.fromOpaque($0).takeUnretainedValue() }) else { return 0 }
        alarm.failure = alarm.interruption()
        return alarm.failure == nil ? 0 : 1
      }, Unmanaged.passUnretained(alarm).toOpaque())
  }
}
