import Testing

@Suite struct InstructionTests {
  let work: Workspace
  let config = "--config instruction-count"

  init() throws {
    work = try Workspace()
    try work.build("counted")
  }

  /// To within the few instructions around a loop.
  func expect(_ stacks: Stacks, _ function: String, millions: Int, sourceLocation: SourceLocation = #_sourceLocation) {
    let count = stacks.count { $0.last == function }
    #expect((0...100).contains(count - millions * 1_000_000), "\(function): \(count)", sourceLocation: sourceLocation)
  }

  @Test func functionsAndCallersAreExactAndAgreeWithCallgrind() throws {
    try work.run("\(asOrdinaryUser) shark record \(config) -o a.shk -- ./counted")
    let stacks = try work.stacks()
    expect(stacks, "parse", millions: 8)
    expect(stacks, "lex", millions: 2)
    #expect(stacks.count("main", "parse", "lex") == stacks.count("main", "lex"))
    let plain = try work.run(
      "valgrind -q --tool=callgrind --callgrind-out-file=out ./counted; sed -n 's/^totals: //p' out")
    #expect(isNear(Double(stacks.total), Double(plain.output.dropLast()) ?? 0, within: 10_000))
    try work.run("shark export a.shk --format pprof -o a.pb; shark diff a.shk a.pb --threshold 0.1% --fail-unsure")
    #expect(try work.run("shark report a.shk").output.contains("instructions, not time"))
    #expect(try work.run("shark annotate a.shk parse --asm").output.contains(/4,000,000 .* dec\s/))
  }

  @Test(arguments: [("threads", "", 4, 1.0), ("children", "", 5, 3), ("children", "-static", 5, 3)])
  func threadsAndChildrenCountOnce(mode: String, flags: String, lexCount: Int, processes: Double) throws {
    try work.build("counted", flags)
    let stacks = try work.record("./counted \(mode)", config)
    expect(stacks, "parse", millions: 8)
    expect(stacks, "lex", millions: lexCount)
    let info = try work.json("info a.shk")
    #expect(info.processes.number == processes && info.quality.complete.number == 1)
  }

  @Test(arguments: [("killed", "", "SIGKILL"), ("children", "-static -s", "static program")])
  func whatCannotBeCountedIsAGap(mode: String, flags: String, cause: String) throws {
    try work.build("counted", flags)
    try work.record("./counted \(mode)", config)
    let outcome = try work.attempt("shark diff a.shk a.shk --fail-above 1%")
    #expect(outcome.status == 2 && outcome.errors.contains(cause))
  }

  @Test func regionsHoldOnlyTheirOwnWork() throws {
    try work.run("shark record \(config) --paused --batch -o regions -- ./counted threads")
    let parsing = try work.stacks(of: "regions/parsing.shk")
    #expect(isNear(Double(parsing.total), 9e6, within: 500) && parsing.count("main", "parse", "lex") >= 1_000_000)
    expect(try work.stacks(of: "regions/lexing.shk"), "lex", millions: 3)
    #expect(try work.record("./counted", config + " --paused").count("_dl_start") == 0)
    let outcome = try work.attempt("shark bench \(config) --paused --fail-above 1% './counted lex' './counted lex'")
    #expect(outcome.status == 2 && outcome.errors.contains("started no region"))
  }

  @Test func onePercentFailsAndTheEvidenceOpens() throws {
    try work.run("gcc -O2 -g -DEXTRA=1 -pthread $P/counted.c -o grown; cp counted again")
    let same = try work.json("bench \(config) --fail-above 0.1% --fail-unsure ./counted ./again")
    #expect(same.run_counts.before.number == 1 && abs(same.whole_run.share.number) < 0.001)
    let outcome = try work.attempt("shark bench \(config) --fail-above 0.5% --save runs --format md ./counted ./grown")
    let lines = outcome.output.split(separator: "\n")
    #expect(outcome.status == 1 && lines[0].hasPrefix("**Gate failed"))
    #expect(lines[3].contains(/^\| parse \| .*counted.c:35 \|.*\+100,000\s/), "\(lines[3])")
    #expect(try work.attempt("shark diff runs/before.shk runs/after.shk --fail-above 0.5%").status == 1)
    #expect(try work.run("shark annotate runs/after.shk parse").output.contains("RUN(8000000"))
  }

  @Test func refusalsNameTheirCause() throws {
    for (script, status, cause) in [
      ("PATH=$PWD/.bin shark record \(config) -- ./counted", 125, "install valgrind"),
      ("PATH=$PWD/.bin shark bench \(config) ./counted ./counted", 2, "install valgrind"),
      ("shark record \(config) --pid $$", 125, "only in a command"),
      ("shark record \(config) --duration 1s -- ./counted", 125, "time limits"),
      ("shark record \(config) -- ./absent", 127, "no such file"),
      ("shark record \(config) -- sh -c 'exit 3'", 3, "wrote"),
    ] {
      let outcome = try work.attempt(script)
      #expect(outcome.status == status && outcome.errors.contains(cause), "\(script): \(outcome.errors)")
    }
  }
}
