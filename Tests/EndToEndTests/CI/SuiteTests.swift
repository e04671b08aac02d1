import Testing

@Suite struct SuiteTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.run(
      """
      mkdir -p project/old project/new
      gcc -O2 -g -pthread $P/counted.c -o project/old/app; gcc -O2 -g -DEXTRA=1 -pthread $P/counted.c -o project/new/app
      """)
  }

  func write(benchmarks: String) throws {
    try work.run(
      """
      cat >project/suite.json5 <<'END'
      { // Two checkouts.
        config: "instruction-count", before: { folder: "old" }, after: { folder: "new" },
        benchmarks: [
      \(benchmarks)
      ] }
      END
      """)
  }

  @Test func aSuiteHasOneVerdictAndATestCaseForEachBenchmark() throws {
    try write(
      benchmarks: """
        { name: "loose", command: "./app", budgets: { lex: "2,000,100 instructions", parse: "2%" } },
        { name: "tight <&>", command: "./app", threshold: "0.5%" },
        { name: "relative", command: "./app", budgets: { parse: "1%" } },
        { name: "absolute", command: "./app", budgets: { parse: "9050000 instructions" } },
        { name: "heap", command: "./app render", config: "malloc-trace", runs: 1, threshold: "100%", budgets: { draw: "11 allocations" } },
        """)
    let outcome = try work.attempt(
      "shark bench --suite project/suite.json5 -o - -o a.md -o a.xml -o a.json -o a.csv --save runs")
    #expect(outcome.status == 1 && outcome.output.contains("Gate: FAILED"), "\(outcome.errors)")
    #expect(
      try work.run("/usr/bin/python3 $P/check_formats.py a.md a.json a.csv; /usr/bin/python3 $P/read_junit.py a.xml")
        .output
        == "loose Pass\ntight <&> Failure\nrelative Failure\nabsolute Failure\nheap Failure\n")
    #expect(
      try work.read("a.md").hasPrefix(
        "**Gate failed:** 4 of 5 benchmarks: tight &lt;&amp;&gt; (+1.0% of the run, in parse), "))
    #expect(try work.run("ls runs/*/* | wc -l; shark diff runs/before runs/after >&2").output == "10\n")
    try work.run("shark diff runs/{before,after}/loose.shk --threshold 0.1% --budget lex=1%; rm runs/after/heap.shk")
    let comment = try work.run("shark diff runs/before runs/after --fail-above 2% --format md").output
    #expect(comment.prefix { $0 != "\n" }.contains("only the baseline has them: heap"))
    let report = try JSON(work.read("a.json"))
    #expect(report.gate.reasons.items.last?.text == "heap: draw is over its budget")
    #expect(report.benchmarks[4].budgets[0].before.number == 7 && report.benchmarks[4].budgets[0].after.number == 12)
    #expect(Set(report.rows.items.map(\.group.text)).count == 5)
    #expect(try work.json("bench --suite project/suite.json5 --only loose").benchmarks.items.count == 1)
  }

  @Test func eachSideHasItsFolderVariablesAndUntimedPreparation() throws {
    try write(
      benchmarks: """
        { name: "a", config: "time-profile", runs: 2, threshold: "5000%", command: "echo run $WHO >>log",
          prepare: "echo prepare $WHO >>log; ./app; sleep 0.3", environment: { WHO: "both" }, after: { environment: { WHO: "new" } } },
        """)
    #expect(try work.json("bench --suite project/suite.json5").wall_time.after.number < 3e8)
    #expect(try work.read("project/old/log") == String(repeating: "prepare both\nrun both\n", count: 3))
    #expect(try work.read("project/new/log") == String(repeating: "prepare new\nrun new\n", count: 3))
    let alone = try work.json("bench --runs 2 --name quick --prepare 'echo >>count' true true")
    #expect(try alone.benchmark.text == "quick" && work.read("count").count == 6)
  }

  @Test func aBrokenBenchmarkIsAnErrorAndTheOthersStillRun() throws {
    try write(benchmarks: #"{ name: "broken", command: "echo the cause; false" }, { name: "fine", command: "./app" }"#)
    let outcome = try work.attempt("shark bench --suite project/suite.json5 -o a.xml -o -")
    #expect(outcome.status == 2 && outcome.output.contains("the cause"))
    #expect(try work.run("/usr/bin/python3 $P/read_junit.py a.xml").output == "broken Error\nfine Pass\n")
  }

  @Test(arguments: [
    (#"{ name: "a", command: "x" },\#n{ name: "b",\#n comand: "x" }"#, "line 6: unknown key 'comand'. Did you mean"),
    (#"{ name: "a", command: "x", after: {\#n runs: 1 } }"#, "line 5: unknown key 'runs'"),
    (#"{ name: "a", command: "x",\#n threshold: 2 }"#, "line 5: key 'threshold': '2' is not a percentage"),
    (#"{ name: "a", command: "x", budgets: {\#n f: 9 } }"#, "line 5: key 'budgets': '9' is neither"),
    (#"{ name: "a", command: "x" },\#n{ name: "a", command: "x" }"#, "line 5: there is already"),
    (#"{ name: "a", before: "x" }"#, "line 4: 'a' has no command for 'after'"),
    (#"{ name: "a", command: "x", folder: "absent" }"#, "there is no folder"),
    (#"{ name: "a", command: "./app", budgets: { prase: "1%" } }"#, "no function in the session matches 'prase'"),
  ])
  func aMistakeIsNamedWithItsLine(benchmarks: String, message: String) throws {
    try write(benchmarks: benchmarks)
    let outcome = try work.attempt("shark bench --suite project/suite.json5")
    #expect(outcome.status == 2 && outcome.errors.contains(message), "\(outcome.errors)")
  }

  @Test func theActionGatesAndKeepsItsReports() throws {
    let action = """
      export GITHUB_OUTPUT=output GITHUB_STEP_SUMMARY=summary RESULTS=results CONFIG=instruction-count FLAGS='--runs 1'
      export BEFORE=project/old/app AFTER=project/new/app
      '\(projectRoot)/Scripts/github-action' compare
      """
    #expect(try work.attempt(action).status == 0 && work.attempt("export FAIL_ABOVE=0.5%\n" + action).status == 1)
    #expect(try work.read("output") == "status=0\nstatus=1\n" && work.read("summary").contains("**Gate failed"))
    try work.run("test -s results/junit.xml -a -s results/after.shk")
  }
}
