import SharkAnalysis
import SharkModel
import SharkQuery
import SharkReport
import SharkSession
import Testing

extension Session {
  /// A line for each row, with its cells joined by commas.
  fileprivate func rows(_ sql: String, _ query: Query = Query()) throws -> [String] {
    let statement = try #require(try Statement(sql, in: try Database(self, query)))
    var rows: [String] = []
    while let row = try statement.nextRow() {
      let cells: [String] = row.map {
        switch $0 {
        case .integer(let number): String(number)
        case .real(let number): String(Float(number))
        case .text(let text): text
        case .null, .blob: ""
        }
      }
      rows.append(cells.joined(separator: ","))
    }
    return rows
  }

  /// The same, of some columns of a view.
  fileprivate func rows(of view: String, _ columns: [String], _ query: Query) throws -> [String] {
    let text = try report("csv", try View.named(view).adapt(query, to: self)) { $0.view = view }
    let lines = text.split(separator: "\n").map { $0.split(separator: ",", omittingEmptySubsequences: false) }
    let places = try columns.map { try #require(lines[0].firstIndex(of: $0[...])) }
    return lines.dropFirst().map { line in places.map { line[$0] }.joined(separator: ",") }
  }

  fileprivate var stored: Session { get throws { try SessionFile(bytes: try indexed).session } }
}

@Suite struct SQLTests {
  @Test(arguments: 0..<12) func answersEqualTheViews(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    let query = try random.query()
    let (trace, samples, heap) = (try random.trace().stored, try random.timeProfile().stored, try random.heap().stored)
    func check(_ session: Session, _ sql: String, equals view: String, _ columns: [String], _ query: Query) throws {
      #expect(try session.rows(sql, query).sorted() == session.rows(of: view, columns, query).sorted(), "\(sql)")
    }
    try check(
      trace,
      "SELECT name, count(*), count(error), sum(time), sum(cpu_time), sum(wait_time) FROM syscalls GROUP BY name",
      equals: "syscalls", ["name", "count", "errors", "time", "cpu_time", "wait_time"], query)
    try check(
      trace,
      "SELECT name, min(d), percentile(d, 50), percentile(d, 99), max(d) FROM (SELECT name, iif(cut, NULL, duration) d FROM syscalls) GROUP BY 1",
      equals: "syscalls", ["name", "minimum", "p50", "p99", "maximum"], query)
    try check(
      samples, "SELECT start, tid, cpu, weight, name FROM cpu_clock", equals: "samples",
      ["start", "tid", "cpu", "weight", "name"], query)
    try check(
      samples,
      "SELECT name, sum(time), (SELECT sum(time) FROM events WHERE stack_has(stack, own.name)) FROM events own GROUP BY name",
      equals: "heavy", ["name", "self", "total"], query)
    #expect(
      try samples.rows("SELECT stack_text(stack) || ' ' || sum(count) FROM events GROUP BY stack", query).sorted()
        == samples.report("folded", query).split(separator: "\n").map(String.init).sorted())
    var weighted = query
    weighted.weight = random.one(of: ["live-bytes", "peak-bytes", "temporary", "bytes"])
    try check(
      heap, "SELECT function, sum(weight) w FROM allocations GROUP BY 1 HAVING w > 0", equals: "heavy",
      ["name", "self"], weighted)
  }

  /// A materialised copy leaves all filtering, ordering and summing to SQLite itself.
  @Test(arguments: 0..<8) func noShortcutChangesAnAnswer(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    let session = try random.trace().stored
    let query = try random.query()
    let (early, late) = (random.number(0...50_000), random.number(50_000...99_000))
    let statements = [
      "SELECT name, count(*), sum(duration), avg(result), min(start), max(result), total(time), count(result) FROM @ GROUP BY name",
      "SELECT thread, error, count(*) FROM @ GROUP BY thread, error ORDER BY thread DESC, error",
      "select stack_leaf(stack), COUNT(*) c from @ where start >= \(early) and duration > 50 group by 1 having c > 1 order by 1",
      "SELECT count(*), sum(time), avg(time) FROM @ WHERE name = 'none'",
      "SELECT max(duration), name, tid FROM @ -- bare",
      "SELECT result, cpu, sum(count) FROM @ WHERE name IN ('read', 'write') GROUP BY cpu, result ORDER BY cpu, result",
      "SELECT start, time FROM @ WHERE start BETWEEN \(early).5 AND \(late) ORDER BY start, time",
      "SELECT start FROM @ WHERE start > '\(early)' ORDER BY start", "SELECT DISTINCT name FROM @ ORDER BY name DESC",
      "SELECT count(*) FROM @ WHERE start < \(early) OR start > \(late) OR tid = 21",
      "SELECT count(*) FROM @ WHERE name = 'READ' COLLATE NOCASE", "SELECT count(*), sum(1) FROM @ WHERE result <= 0",
      "SELECT count(DISTINCT tid), group_concat(DISTINCT 'sum(time)') FROM @",
      "SELECT s.start, count(e.start) FROM signposts s LEFT JOIN @ e ON e.start BETWEEN s.start AND s.start + s.duration GROUP BY 1",
      "SELECT t.tid, p.name, sum(e.time) FROM @ e JOIN threads t ON t.id = e.thread_id JOIN processes p ON p.pid = t.pid GROUP BY 1",
    ]
    for sql in statements {
      let plain = "WITH copy AS MATERIALIZED (SELECT * FROM syscalls) " + sql.replacing("@", with: "copy")
      #expect(try session.rows(sql.replacing("@", with: "syscalls"), query) == session.rows(plain, query), "\(sql)")
    }
  }

  @Test func stacksCanBeTakenApart() throws {
    let session = try Session(folded: "main;sort;libc`qsort;compare 3\nmain;idle 2")
    let row =
      "SELECT stack_leaf(stack), stack_depth(stack), stack_text(stack_caller(stack), ' > '), stack_has_library(stack, 'libc')"
    #expect(
      try session.rows(row + " FROM events ORDER BY count") == ["idle,2,main,0", "compare,4,main > sort > qsort,1"])
    #expect(try session.rows("SELECT depth, library FROM stacks WHERE name = 'qsort'") == ["2,libc"])
    #expect(
      try session.rows("SELECT percentile(column1, 50), stack_leaf(NULL) FROM (VALUES (4), (NULL), (1.5), (2), (9))")
        == ["2,"])
    #expect(failure { try session.rows("SELECT stack_leaf(99)") }.contains("is not a stack"))
    #expect(failure { try session.rows("SELECT percentile(count, 101) FROM events") }.contains("from 0 to 100"))
  }

  @Test func aSeriesOfAnyNameGetsATable() throws {
    var session = try Session(folded: "main 3")
    session.series[0].name = "L1-misses:u"
    session.series.append(session.series[0])
    session.series[1].name = "threads"
    #expect(
      try Database(session, Query()).tables.map(\.name).starts(with: [
        "l1_misses_u", "threads", "processes", "threads_",
      ]))
    #expect(try session.rows(#"SELECT a.count, b.count FROM l1_misses_u a, "L1-misses:u" b"#) == ["3,3"])
  }

  @Test(arguments: [
    "ATTACH 'other.db' AS other", "CREATE TABLE t(a)", "CREATE TEMP TABLE t(a)", "DELETE FROM threads",
    "VACUUM INTO 'copy.db'",
    "PRAGMA temp_store_directory = '.'", "SELECT load_extension('x')", "SELECT fts3_tokenizer('simple')",
    "UPDATE sqlite_master SET name = 'x'", "BEGIN",
  ])
  func onlyReadingIsAllowed(sql: String) throws {
    #expect(failure { try Session(folded: "main 3").rows(sql) }.contains("can only read"))
  }

  @Test func anErrorShowsItsPlace() throws {
    let session = try Session(folded: "main 3")
    func complaint(_ sql: String) -> String { failure { try session.rows(sql) } }
    #expect(
      complaint("SELECT 'é',\r\n  wieght FROM events").hasPrefix(
        "line 2, column 3 of the statement: no such column: wieght.\n    wieght FROM events\n    ^\nDid you mean 'weight'?"
      ))
    #expect(
      complaint("SELECT * FROM thraeds").hasPrefix("line 1, column 15")
        && complaint("SELECT * FROM thraeds").contains("'threads'"))
    #expect(
      complaint("SELECT 1 +").hasPrefix("line 1, column 11")
        && complaint("SELECT 1; SELECT 2").contains("second statement"))
    #expect(complaint(#"SELECT 1 FROM events WHERE name = "main""#).contains("single quotes"))
  }

  @Test func aStatementWithNoEndCanBeStopped() throws {
    let database = try Database(try Session(folded: "main 3"), Query()) { Failure("stopped") }
    let statement = try Statement(
      "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n", in: database)
    #expect(failure { try statement?.nextRow() as Any } == "stopped")
  }
}
