import Testing

@Suite struct DiffTests {
  @Test func aScopeThatOneSideLacksIsNoImprovement() throws {
    let outcome = try Workspace().attempt(
      "shark record -o a.shk -- sh -c 'echo $$' >pid; shark record -o b.shk -- sh -c true; shark diff a.shk b.shk --process $(cat pid)"
    )
    #expect(outcome.status == 2 && outcome.errors.contains("match nothing in the second session"))
  }

  @Test func recordingsOfDifferentLengthsAreSaidToBe() throws {
    try work.build("shares")
    try work.run(
      """
      ./shares 10000 & target=$!
      shark record --pid $target --duration 100ms -o a.shk; shark record --pid $target --duration 400ms -o b.shk
      kill $target
      """)
    #expect(try work.run("shark diff a.shk b.shk").output.contains("The recordings lasted"))
    #expect(try !work.run("shark diff a.shk b.shk --normalize").output.contains("The recordings lasted"))
  }

  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.run("gcc -O2 -g -DTIMED $P/steps.c -o old; clang -O2 -g -DTIMED -DEXTRA=100 $P/steps.c -o new")
  }

  func regressed(in report: JSON) -> [String] {
    report.rows.items.filter { $0.verdict.text == "regressed" }.map(\.name.text)
  }

  @Test func benchNamesTheStepThatGrewAcrossCompilersAndFileNames() throws {
    let outcome = try work.attempt("shark bench --runs 6 --fail-above 5% --format json 'echo noise; ./old' ./new")
    let report = try JSON(outcome.output)
    #expect(outcome.status == 1 && regressed(in: report) == ["step3"])
    #expect(
      isNear(report.row("step3").change.number, 4e7, within: 8e6)
        && isNear(report.row("step3").share.number, 0.2, within: 0.05))
    #expect(report.row("step1").library.text == "old|new" && report["peak_memory"].after.number > 0)
  }

  @Test func aSavedBaselineAndAFolderAreSides() throws {
    try work.run(
      "shark bench --runs 5 ./old -o base.shk; mkdir runs; for n in 1 2 3 4 5; do shark record -o runs/$n.shk -- ./new; done"
    )
    #expect(try work.json("info base.shk").runs.items.count == 5)
    #expect(try regressed(in: work.json("diff base.shk runs --threshold 5%")) == ["step3"])
    #expect(try work.attempt("shark diff base.shk runs --fail-above 5% | true; exit ${PIPESTATUS[0]}").status == 1)
    try work.run(
      """
      shark diff runs base.shk --fail-above 5%; shark diff base.shk base.shk --fail-above 0% --strict
      shark diff base.shk runs --fail-above 10% --remove step3
      for format in txt json csv md svg; do
        for view in heavy tree; do shark diff base.shk runs --view $view -o $view.$format; done
      done
      /usr/bin/python3 $P/check_formats.py {heavy,tree}.{json,csv,md,svg}
      """)
    #expect(try JSON(work.read("tree.json")).row("main").verdict.text == "regressed")
    #expect(try work.run("shark diff runs/1.shk runs/2.shk").output.contains("sampling noise only"))
    #expect(try work.attempt("head -c -30 base.shk >cut.shk; shark diff base.shk cut.shk --fail-above 2%").status == 2)
  }

  @Test func aGateOnNothingIsAnErrorAndNoPass() throws {
    try work.run("shark record -o old.shk -- ./old; shark record -o new.shk -- ./new")
    for (flags, cause) in [("--process old", "nothing in the second session"), ("--remove /./", "cannot gate")] {
      let outcome = try work.attempt("shark diff old.shk new.shk --fail-above 2% \(flags)")
      #expect(outcome.status == 2 && outcome.errors.contains(cause), "\(flags)")
    }
    #expect(try work.attempt("shark bench ./old ''").errors.contains("a command is empty"))
    #expect(try work.attempt("shark bench ./old -o table.md").status == 2)
    #expect(try !work.run("shark diff new.shk old.shk --format csv").output.contains("'-"))
  }

  @Test func anAddedSleepFailsTheGate() throws {
    let outcome = try work.attempt("shark bench --runs 5 --fail-above 20% 'sleep 0.05' 'sleep 0.6'")
    #expect(outcome.status == 1 && outcome.output.contains("the wall time regressed"))
  }

  @Test func aFailingCommandIsAnErrorAndNoResult() throws {
    let outcome = try work.attempt("shark bench ./old 'echo the cause >&2; exit 3'")
    #expect(
      outcome.status == 2 && outcome.output == "" && outcome.errors.contains("status 3")
        && outcome.errors.contains("the cause"))
  }

  @Test func aCertainFailureAddsNoRuns() throws {
    let outcome = try work.attempt("shark bench --runs 8 --max-runs 64 --fail-above 2% --format json ./old ./new")
    #expect(try outcome.status == 1 && JSON(outcome.output).run_counts.after.number == 8)
  }

  @Test func anUnchangedProgramIsThreeLinesAndSampledFaster() throws {
    let comment = try work.run(
      "shark bench --runs 8 --fail-above 50% --fail-unsure -o - -o a.json --format md ./old ./old"
    ).output
    #expect(
      comment.hasPrefix("**Gate passed: no regression above 50") && comment.count { $0 == "\n" } == 3, "\(comment)")
    let report = try JSON(work.read("a.json"))
    #expect(report.paired.number == 1 && report.quality.samples.number > 2 * 16 * 200)
  }

  @Test func aSignalKeepsTheFinishedRoundsAndNeverPasses() throws {
    let outcome = try work.attempt(
      """
      shark bench --runs 1000 --warmup 0 --fail-above 900% --prepare 'echo >>count' --save runs -o a.json ./old ./old &
      await 'test $(wc -l <count) -ge 7'; kill $!; wait $!
      """)
    let report = try JSON(work.read("a.json"))
    #expect(outcome.status == 2 && report.interrupted.number == 1 && report.gate.passed.number == 0)
    #expect(report.run_counts.before.number >= 3 && report.run_counts.before.number == report.run_counts.after.number)
    #expect(try Double(work.json("info runs/after.shk").runs.items.count) == report.run_counts.after.number)
  }

  @Test func theBenchmarksOfAFolderAreComparedApart() throws {
    try work.run(
      """
      mkdir main pr
      shark record -o main/1.shk -- ./old steps; shark record -o pr/2.shk -- ./new steps
      for side in main pr; do shark record -o $side/long.shk -- sh -c './old; ./old; ./old; ./old'; done
      shark merge main/*.shk -o main.shk
      """)
    for baseline in ["main", "main.shk"] {
      let outcome = try work.attempt("shark diff \(baseline) pr --fail-above 5% --format json")
      let report = try JSON(outcome.output)
      #expect(outcome.status == 1 && report.benchmark.text == "./new steps" && regressed(in: report) == ["step3"])
    }
    #expect(try work.json("diff main pr --pool --fail-above 5%").run_counts.before.number == 2)
  }

  @Test func twoCheckoutsOfAScriptMatch() throws {
    try work.run(
      """
      mkdir a b; echo 'function grind() { let n = 0; for (let i = 0; i < 2e8; i++) n ^= i; return n; } grind();' >a/job.js
      { echo '// A comment.'; cat a/job.js; } >b/job.js
      for side in a b; do shark record --jit -o $side.shk -- node $side/job.js; done
      """)
    let rows = try work.json("diff a.shk b.shk").rows.items.filter { $0.name.text.hasPrefix("grind ") }
    #expect(rows.count == 1 && rows[0].before.number > 0 && rows[0].after.number > 0)
  }

  @Test func everyOutputIsWrittenOrElseNamed() throws {
    let outcome = try work.run(
      "shark record -o a.shk -o b.shk -- ./old; shark report b.shk -o a.json -o a.folded -o a.svg")
    #expect(outcome.errors.contains("only the last -o counts: b.shk"))
    try work.run("/usr/bin/python3 $P/check_formats.py a.json a.folded a.svg")
  }

  @Test func moreRunsAreAddedWhileAVerdictIsUnsure() throws {
    #expect(try work.json("bench --runs 2 --max-runs 5 --threshold 0% ./old ./old").run_counts.before.number == 5)
  }
}
