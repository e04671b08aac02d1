import SharkAnalysis
import SharkModel
import SharkQuery

extension Report {
  private static let queryView = "query"

  /// What `shark query` says: the statement's rows, or for a format of stacks, the tree that they make.
  package init(answering statement: Statement, top: Int?, format: Format, display: Display, notices: [String])
    throws(Failure)
  {
    let header = Header(of: statement.database, notices: notices)
    statement.rewind()
    guard format.contents.contains(.table) else {
      let profile = try Profile(try ResultStacks(statement).session, Query())
      let labels = Labels(profile.sites, of: profile.session, by: .function)
      self.init(view: Self.queryView, header: header, column: profile.column, total: profile.total)
      sections = [
        Section(
          title: nil, weight: total, result: ViewResult(.stacks(profile, labels)) { Table(rowCount: 0, columns: []) })
      ]
      return
    }
    self.init(view: Self.queryView, header: header, column: .count, total: 0)
    countsRows = true
    var options = ViewOptions()
    options.top = top
    let room = format.medium == .reader ? max(8, display.height - header.height(at: display.width) - 5) : nil
    let context = ViewContext(
      options: options, medium: format.medium, base: 0, minimumWeight: 0, lineBudget: room, width: display.width)
    var table = try ResultRows(statement).table.arranged(for: context, noun: "row")
    if table.isEmpty { table.whenEmpty = "No rows." }
    sections = [Section(title: nil, weight: 0, result: ViewResult { [table] in table })]
  }

  /// What `shark query` says with no statement. A reader gets a row for each table, and a program one for each column.
  package init(tablesOf database: Database, format: Format, notices: [String]) throws(Failure) {
    guard format.contents.contains(.table) else {
      throw Failure("the list of tables cannot be written as \(format.name).", "Give a statement, or another format.")
    }
    let tables = try database.tables.map { table throws(Failure) in (table: table, columns: try table.columns()) }
    let cells = tables.flatMap { entry in entry.columns.map { (table: entry.table.name, column: $0) } }
    self.init(view: "tables", header: Header(of: database, notices: notices), column: .count, total: Int64(cells.count))
    var table = Table(
      rowCount: cells.count,
      columns: [
        Column("table", nil, .text) { .text(cells[$0].table) },
        Column("name", nil, .text) { .text(cells[$0].column.name) },
        Column("type", nil, .text) { .text(cells[$0].column.isText ? "text" : "integer") },
        Column("meaning", nil, .text) { Value(cells[$0].column.meaning) },
      ])
    let functions = database.functions
    if format.medium == .reader {
      table = Self.listing(of: functions.map { ($0.usage, [$0.meaning]) }, titles: ("Function", "Gives"))
      let rows = tables.map {
        ($0.table.name, [$0.table.meaning + ":", $0.columns.map(\.name).joined(separator: ", ")])
      }
      table.prefaces = [Self.listing(of: rows, titles: ("Table", "What it has"))]
      table.footnotes = [
        "Times are nanoseconds, and count from the start of the run. What is unknown is NULL.",
        "For example: shark query FILE 'SELECT name, count(*), sum(weight) FROM events GROUP BY name ORDER BY 3 DESC'",
      ]
    }
    details = [("functions", Value(functions.map(\.usage)))]
    sections = [Section(title: nil, weight: total, result: ViewResult { [table] in table })]
  }

  private static func listing(of rows: [(String, [String])], titles: (String, String)) -> Table {
    Table(
      rowCount: rows.count,
      columns: [
        Column(nil, titles.0, .code) { .text(rows[$0].0) }, Column(nil, titles.1, .paragraph) { Value(rows[$0].1) },
      ])
  }
}

extension Header {
  fileprivate init(of database: Database, notices: [String]) {
    let query = database.query
    self.init(database.session, series: database.session.mainSeries, notices: notices, coversAll: true)
    if !query.scope.parts.isEmpty { selection.append("Scope: " + query.scope.parts.joined(separator: ", ")) }
    if !query.steps.isEmpty { selection.append("Steps: " + query.steps.map(\.commandLine).joined(separator: ", ")) }
  }
}
