import Testing

@Suite struct DiffTests {
  @Test func aScopeThatOneSideLacksIsNoImprovement() throws {
    let outcome = try Workspace().attempt(
      "shark record -o a.shk -- sh -c 'echo $$' >pid; shark record -o b.shk -- sh -c true; shark diff a.shk b.shk --process $(cat pid)"
    )
    #expect(outcome.status == 2 && outcome.errors.contains("match nothing in the second session"))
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
      /usr/bin/python3 $P/check_formats.py *.json *.csv *.md *.svg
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

  @Test func moreRunsAreAddedWhileAVerdictIsUnsure() throws {
    #expect(try work.json("bench --runs 2 --max-runs 5 --threshold 0% ./old ./old").run_counts.before.number == 5)
  }
}
