import Testing

/// What one command takes or says, the others do too, and a near miss gets the right spelling.
@Suite struct AgreementTests {
  let work: Workspace
  init() throws { work = try Workspace() }

  private func errors(of script: String) throws -> String { try work.attempt(script).errors }

  @Test func everyCommandStartsFromTheStoredConfig() throws {
    try work.build("heap")
    try work.run(
      """
      echo '{ extends: "malloc-trace", weight: "live-bytes", mining: [{ remove: "grow" }] }' >leaks.json5
      shark record -o a.shk --config leaks.json5 -- ./heap
      """)
    let (report, diff) = (try work.json("report a.shk"), try work.json("diff a.shk a.shk"))
    #expect(diff.weight.text == "live-bytes" && diff.total.number == report.total.number)
    #expect(try work.json("annotate a.shk leak").total.number == report.total.number)
    #expect(try errors(of: "shark export a.shk -o a.pb.gz").contains("after --remove grow"))
    #expect(try work.json("diff a.shk a.shk --weight count").weight.text == "count")
    #expect(try work.json("diff a.shk a.shk --config time-profile").total.number > 20 * 0x1p20)
    #expect(try work.json("report a.shk --weight live_bytes").total.number == report.total.number)
  }

  @Test(.enabled(if: canTrace, "a system trace needs root and tracefs"))
  func aConditionIsReadAsItWasMeantOrRefused() throws {
    try work.build("calls")
    try work.record("./calls", "--trace system")
    #expect(try work.json("report a.shk").view.text == "summary")
    let calls = "report a.shk --view syscalls"
    #expect(try work.json("\(calls) --where 'wait_time>40ms'").row("clock_nanosleep").count.number == 1)
    #expect(try errors(of: "shark \(calls) --where 'cpu-time<1ms'").contains("{cpu-time}"))
    #expect(try errors(of: "shark \(calls) --where 'duration>10'").contains("is a time"))
    #expect(try errors(of: "shark \(calls) --where 'cpu>1ms'").contains("takes no unit of time"))
    #expect(try work.json("\(calls) --sort max").rows[0].name.text == "clock_nanosleep")
    #expect(try work.json("report a.shk --event getppid --weight count").total.number == 12_345)
    let blocked = try work.json("report a.shk --state blocked")
    #expect(blocked.view.text == "heavy" && blocked.series.text == "waits" && blocked.total.number > 49e6)
  }

  @Test(arguments: ["merge cut.shk", "import cut.shk", "symbolicate cut.shk --embed code", "import skipped.folded"])
  func noCopyOfAnIncompleteFilePassesAGate(command: String) throws {
    try work.build("shares")
    try work.record("./shares")
    try work.run(
      "head -c -5 a.shk >cut.shk; printf 'a 1\\nb 99999999999999999999\\n' >skipped.folded; shark \(command) -o b.shk")
    let outcome = try work.attempt("shark diff b.shk b.shk --fail-above 2%")
    #expect(outcome.status == 2 && outcome.errors.contains("not whole"))
  }

  @Test(arguments: ["-o a.html", "--sort total"])
  func benchRefusesItsOutputBeforeItRuns(flags: String) throws {
    #expect(try work.attempt("shark bench \(flags) 'echo ran' 'touch ran' || ls").output == "")
  }

  @Test func slowIntervalsShowTheirWaits() throws {
    try work.build("signposts")
    try work.record("./signposts sleepy")
    let warnings = try work.json("report a.shk --during request").quality.warnings.items
    #expect(warnings.contains { $0.text.contains("all-thread-states") })
    let said = try errors(of: "shark record -o b.shk --on-slow request=50ms --on-slow reqest=1ms -- ./signposts sleepy")
    #expect(said.contains("no signpost interval named 'reqest'") && !said.contains("named 'request'"))
    #expect(try work.json("report b_slow.shk --during request --state blocked").total.number > 90e6)
  }

  @Test(arguments: [
    ("shark report --pid 1", "--process?"), ("shark record -F 99 true", "--frequency?"),
    ("shark info --json", "--format json?"),
    ("shark record --granularity line true", "flag of 'shark report'"), ("shark record ./missing", "no such file"),
    ("shark report --view leaks", "--weight live-bytes"), ("shark record -o a.svg true", "will hold a session"),
    ("shark doctor -o a.html", "It writes: text"),
    ("shark record --window 5 true", "--window 5s"),
    ("shark record -e page-faults true; shark report --event page-faults", "--series page-faults"),
    (
      "shark record -o a.shk true; shark record -o b.shk --config page-faults true; shark diff a.shk b.shk",
      "one is of time-profile"
    ),
  ])
  func aNearMissGetsAHint(script: String, hint: String) throws { #expect(try errors(of: script).contains(hint)) }
}
