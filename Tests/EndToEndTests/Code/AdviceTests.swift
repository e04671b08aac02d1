import Testing

extension Workspace {
  func buildSlowCode() throws {
    try run("gcc -O2 -g -shared -fPIC $P/tiny.c -o libtiny.so")
    try build("slow_code", "-L. -ltiny -lm -Wl,-rpath,'$ORIGIN'")
  }

  /// Each finding, as "rule in function".
  func findings(of file: String = "a.shk") throws -> [String] {
    try json("report \(file) --view advice").rows.items.map { "\($0.rule.text) in \($0.function.text)" }
  }

  func findings(running command: String, _ flags: String = "") throws -> [String] {
    try run("shark record -o a.shk \(flags) -- \(command)")
    return try findings()
  }
}

@Suite struct AdviceTests {
  @Test(arguments: [
    ("integer-division", "divides", "masks"), ("float-division", "divides_floats", "multiplies_floats"),
    ("scalar-loop", "adds_scalars", "adds_vectors"), ("atomic", "counts_atomically", "counts_locally"),
    ("plt-call", "calls_library", "calls_inline"), ("math-call", "calls_pow", "multiplies"),
    ("unoptimised", "unoptimised", "masks"), ("allocator", "allocates", "masks"), ("memcpy", "copies", "masks"),
  ])
  func aRuleFindsItsProblemAndIsQuietOnceItIsFixed(rule: String, slow: String, fixed: String) throws {
    let work = try Workspace()
    try work.buildSlowCode()
    #expect(try work.findings(running: "./slow_code \(slow)", "--interval 250us") == ["\(rule) in \(slow)"])
    #expect(try work.run("shark report a.shk").output.contains("Advice: \(rule) in \(slow) (slow_code.c:"))
    #expect(try work.findings(running: "./slow_code \(fixed)", "--interval 250us") == [])
    #expect(try !work.run("shark report a.shk").output.contains("Advice"))
  }

  @Test func exceptionsAndTheLoader() throws {
    let work = try Workspace()
    try work.run("g++ -O2 -g $P/slow_runtime.cpp -o slow")
    #expect(try work.findings(running: "./slow throws").first == "exceptions in parse_or_throw")
    #expect(try work.findings(running: "./slow loads").first == "dynamic-loader in main")
    #expect(try work.findings(running: "./slow returns") == [])
  }

  @Test func swiftsRuntime() throws {
    let work = try Workspace()
    try work.run("swiftc -O -g $P/slow_swift.swift -o slow")
    for (mode, rule) in ["retains": "retain-release", "checks": "exclusivity", "casts": "casts", "generic": "generics"]
    {
      #expect(try work.findings(running: "./slow \(mode)").contains { $0.hasPrefix("swift-\(rule) in") }, "\(mode)")
    }
    #expect(try work.findings(running: "./slow plain") == [])
  }

  @Test func rustAndStaticBuildsPointToTheUsersOwnCode() throws {
    let work = try Workspace()
    try work.run(
      "rustc -O -g $P/slow_rust.rs -o fast; rustc -g $P/slow_rust.rs -o debug; gcc -O2 -g -static $P/slow_code.c $P/tiny.c -o static -lm"
    )
    #expect(try work.findings(running: "./fast dot") == ["scalar-loop in slow_rust::dot"])
    #expect(try work.findings(running: "./fast divide") == ["integer-division in slow_rust::divide"])
    #expect(
      try work.findings(running: "./fast hash") == []
        && work.findings(running: "./debug hash").first == "unoptimised in slow_rust::hash")
    #expect(try work.findings(running: "./static calls_pow").first == "math-call in calls_pow")
  }

  @Test(
    .enabled(if: canTrace, "tracepoints need root"),
    arguments: [
      ("writes", "tiny-io in write_pieces"), ("fails", "failing-call in look_for_file"), ("asks", "short-runs in a"),
      ("faults", "repeated-faults in touch_pages"), ("locks", "lock-contention in take_turns"), ("healthy", ""),
    ])
  func systemTraces(mode: String, expected: String) throws {
    let work = try Workspace()
    try work.build("slow_system")
    try work.run("shark record -o a.shk --config system-trace -- ./slow_system \(mode)")
    let found = try work.json("report a.shk --view advice --min-weight 0%").rows.items.map {
      "\($0.rule.text) in \($0.function.text)"
    }
    #expect(expected.isEmpty ? found.isEmpty : found.contains { $0.hasPrefix(expected) }, "\(found)")
  }

  @Test func aStaticAnalysisRunsNothingAndIsAnOrdinarySession() throws {
    let work = try Workspace()
    try work.buildSlowCode()
    try work.run("chmod -x slow_code; shark record --config static-analysis -o a.shk -- ./slow_code")
    #expect(
      try Set(work.findings().filter { !$0.hasSuffix(" main") }) == [
        "integer-division in divides", "float-division in divides_floats", "scalar-loop in adds_scalars",
        "atomic in counts_atomically", "math-call in calls_pow", "unoptimised in unoptimised",
      ])
    #expect(try work.json("report a.shk --view heavy").row("divides")["self"].number == 16)
    #expect(
      try work.json("annotate a.shk divides").rows.items.filter { $0["self"].number == 16 }.map {
        $0.source.text.contains("% size")
      } == [true])
    let size = try Double(work.run("nm -S -t d slow_code | awk '$4 == \"divides\" { printf \"%d\", $2 }'").output)
    #expect(try work.json("report a.shk --series functions --view heavy").row("divides")["self"].number == size)

    try work.run(
      """
      sed 's/% size/\\& size/' $P/slow_code.c >fixed.c
      gcc -O2 -g -I$P fixed.c -o slow_code -L. -ltiny -lm -Wl,-rpath,'$ORIGIN'
      ./slow_code masks 100000000 & await "grep -q libtiny /proc/$!/maps"
      shark record --config static-analysis -o b.shk --pid $!
      """)
    #expect(try work.json("diff a.shk b.shk").row("divides").verdict.text == "improved")
    let refusal = try work.attempt("shark record --config static-analysis -- ./fixed.c")
    #expect(refusal.status == 125 && refusal.errors.contains("not an ELF file"))
  }
}
