import Testing

/// `shark query` as a command. `SQLTests` holds its answers to the views'.
@Suite struct QueryTests {
  private let work: Workspace

  init() throws {
    work = try Workspace()
    try work.run(
      "printf 'main;parse;read 30\\nmain;parse 20\\nmain;draw 50\\n' >a.folded; shark import a.folded -o a.shk")
  }

  private let leaves = "'SELECT function, sum(weight) AS weight FROM events GROUP BY 1 ORDER BY 2 DESC'"

  @Test func everyTableFormatHasTheRowsAfterMining() throws {
    try work.run("shark query a.shk \(leaves) --charge draw -o out.csv -o out.md -o out.txt -o out.json")
    #expect(try work.read("out.csv") == "function,weight\nmain,50\nread,30\nparse,20\n")
    #expect(try work.read("out.md").contains(/\| read +\| +30 \|/))
    #expect(try work.read("out.txt").contains(/\nread +30\n/))
    let json = try JSON(work.read("out.json"))
    #expect(json.total.number == 3 && json.rows[1].function.text == "read" && json.rows[1].weight.number == 30)
  }

  @Test func aStackAndAWeightMakeAFlameGraph() throws {
    let statement = "SELECT stack, 2 * weight AS weight FROM events WHERE stack_has(stack, 'parse')"
    try work.run("shark query a.shk \"\(statement)\" -o out.folded -o out.svg")
    #expect(try work.read("out.folded").split(separator: "\n").sorted() == ["main;parse 40", "main;parse;read 60"])
    #expect(try work.read("out.svg").contains("parse") && !work.read("out.svg").contains(">draw"))
    let refused = try work.attempt(
      "shark query a.shk \(leaves) -o other.svg; status=$?; test ! -e other.svg && exit $status")
    #expect(refused.status == 2 && refused.errors.contains("stack"))
  }

  @Test func fractionsAreSummedBeforeTheyAreRounded() throws {
    func folded(_ weight: String) throws -> Outcome {
      try work.attempt("shark query a.shk \"SELECT 'all' AS stack, \(weight) FROM events\" --format folded")
    }
    #expect(try folded("1000 + 1.0 / 3").output == "all 3001\n")
    #expect(try folded("0.1").errors.contains("too small to round"))
  }

  @Test func eventsThatTheStepsLeaveNothingOfAreCounted() throws {
    let outcome = try work.run(
      "shark query a.shk 'SELECT sum(weight) AS n FROM events' --hide main --hide draw --format csv")
    #expect(outcome.output == "n\n50\n" && outcome.errors.contains("drop 50 of the 100"))
  }

  @Test(arguments: [
    ("SELECT * FROM events WHERE duration > 1ms", "nanoseconds"), (".tables", "SELECT or WITH"), ("q.sql", "-f FILE"),
    ("SELECT end FROM events", "start + duration"),
  ]) func aHintFitsTheMistake(statement: String, hint: String) throws {
    #expect(try work.attempt("shark query a.shk '\(statement)'").errors.contains(hint))
  }

  @Test func aFileIsReadAsPeopleSaveIt() throws {
    try work.run(
      #"printf '\xef\xbb\xbf-- All of it\r\n\r\nselect SUM(Weight) as n\r\nFROM Events;\r\n-- Done\r\n' >q.sql"#)
    #expect(try work.json("query a.shk -f q.sql").rows[0].n.number == 100)
    let wrong = try work.attempt(#"printf 'SELECT 1,\r\n  wieght FROM events' >q.sql; shark query a.shk -f q.sql"#)
    #expect(wrong.status == 2 && wrong.errors.contains("line 2, column 3") && wrong.errors.contains("'weight'"))
  }

  @Test func withNoStatementItListsTheTables() throws {
    let columns = try work.json("query a.shk").rows.items.map { $0.table.text + "." + $0.name.text }
    #expect(["processes.pid", "threads.tid", "functions.name", "stacks.parent_id"].allSatisfy(columns.contains))
  }

  @Test(arguments: [
    "ATTACH 'new.db' AS other", "VACUUM INTO 'new.db'", "SELECT load_extension('./new.db')", "CREATE TABLE t(a)",
    "PRAGMA temp_store_directory = '.'",
  ]) func itOnlyReads(statement: String) throws {
    let outcome = try work.attempt("shark query a.shk \"\(statement)\"; status=$?; test ! -e new.db && exit $status")
    #expect(outcome.status == 2 && outcome.errors.contains("can only read"))
  }

  @Test func controlCStopsAnEndlessQueryAndLeavesNoFile() throws {
    let outcome = try work.run(
      """
      mkdir out; set -m
      shark query a.shk 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n' -o out/a.csv &
      await "test \\$(cut -d ' ' -f 14 /proc/$!/stat) -ge 20"
      kill -INT $!; wait $! || echo $?; ls -A out
      """)
    #expect(outcome.output == "130\n")
  }
}
