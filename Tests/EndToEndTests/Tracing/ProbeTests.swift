import Testing

@Suite(.enabled(if: canTrace, "probes need root and tracefs")) struct ProbeTests {
  private let work: Workspace

  init() throws { work = try Workspace() }

  private func build() throws { try work.run("g++ -O2 -g -pthread $P/probed.cpp -o probed") }

  private func events(_ name: String) throws -> [JSON] {
    try work.json("report a.shk --view trace --series signposts --event \(name)").rows.items
  }

  @Test func everyWayToEndACallIsSeen() throws {
    try build()
    let probes = "handle fibonacci 'hands_*' counts_down throws jumps in_thread often_inlined begin..commit..abort"
    let outcome = try work.run("shark record -o a.shk $(printf -- '--probe %s ' \(probes)) -- ./probed")
    #expect(outcome.output == "55\n")
    let view = try work.json("report a.shk --view signposts")
    let counts: [String: Double] = [
      "handle": 200, "fibonacci": 177, "hands_over": 10, "hands_to_library": 10, "hands_to_pointer": 10,
      "counts_down": 10,
      "throws": 10, "jumps": 3, "in_thread": 40, "often_inlined": 10, "begin": 10,
    ]
    #expect(Dictionary(uniqueKeysWithValues: view.rows.items.map { ($0.name.text, $0.count.number) }) == counts)
    #expect(view.rows.items.allSatisfy { $0.unfinished.number == 0 } && view.quality.complete.number == 1)
    #expect(view.row("hands_over").minimum.number > 2e6 && view.row("hands_to_library").minimum.number > 2e6)
    // After each throw and jump, the caller sleeps for 20 ms.
    #expect(view.row("throws").minimum.number > 1e6 && view.row("throws").p90.number < 20e6)
    #expect(view.row("jumps").minimum.number > 1e6 && view.row("jumps").p50.number < 20e6)

    #expect(
      try events("handle").map { [$0.arguments[0].number, $0.arguments[1].number, $0.result.number] }
        == (0..<200).map { [Double($0), -3, Double(-3 * $0)] })
    #expect(try events("hands_over").map(\.result.number) == (0..<10).map { Double(2 * $0 + 1) })
    #expect(try events("fibonacci").first?.result.number == 55)
    #expect(try events("begin").map(\.arguments[0].number) == (0..<10).map { Double(-$0) })
    let warnings = try work.json("info a.shk").runs[0].warnings.items.map(\.text)
    #expect(warnings.filter { $0.contains("partly inlined") }.map { $0.prefix { $0 != " " } } == ["often_inlined"])
    #expect(
      warnings.filter { $0.contains("ended with a jump") }.map { $0.prefix(28) } == ["10 calls of hands_to_pointer"])

    #expect(try work.stacks("--during handle --slower-than 15ms").share("slow_path") > 0.9)
    #expect(try work.run("shark diff a.shk a.shk --per handle").output.contains("handle"))
  }

  @Test func aCallOutlastsAFiberAndAJumpWithinIt() throws {
    try work.build("probed_jumps")
    try work.run("shark record -o a.shk --probe yields --probe meanwhile --probe never_ends -- ./probed_jumps")
    let view = try work.json("report a.shk --view signposts")
    #expect(view.row("yields").count.number == 5 && view.row("yields").unfinished.number == 0)
    #expect(view.row("yields").minimum.number > 20e6 && view.row("never_ends").unfinished.number == 1)
  }

  @Test func aRunningProcessIsProbedAndLeftAsItWas() throws {
    try build()
    try work.run(
      """
      ./probed forever & sleep 0.1
      code() { local range=$(awk '/r-xp.*probed/ {print $1}' /proc/$!/maps); local start=$((0x${range%-*} / 4096))
        dd if=/proc/$!/mem bs=4096 skip=$start count=1 2>/dev/null | cksum; }
      before=$(code)
      shark record -o a.shk --pid $! --duration 500ms --probe probed:handle --on-slow handle=15ms --keep 1
      test "$(code)" = "$before"
      """)
    let numbers = try events("handle").map { Int($0.arguments[0].number) }
    #expect(numbers.count > 50 && numbers == Array(numbers[0]..<numbers[0] + numbers.count))
    #expect(try work.run("shark report a_slow*.shk").output.contains("'handle' took"))
  }

  @Test(arguments: ["system-trace", "malloc-trace", "all-thread-states"]) func anyConfigTakesProbes(config: String)
    throws
  {
    try build()
    try work.run("shark record -o a.shk --config \(config) --probe throws --probe libc:usleep -- taskset -c 0 ./probed")
    let view = try work.json("report a.shk --view signposts")
    #expect(view.row("throws").count.number == 10 && view.row("usleep").count.number == 91)
    #expect(try work.stacks("--during throws").count("main") > 0)
  }

  @Test func goroutinesMoveAndGrowTheirStacks() throws {
    try work.run("GOCACHE=$PWD/cache CGO_ENABLED=0 go build -o probed $P/probed.go", timeout: 300)
    try work.run("shark record -o a.shk --probe main.serve --probe main.descend --probe main.fail -- ./probed")
    let view = try work.json("report a.shk --view signposts")
    #expect(view.row("main.descend").count.number == 200 * 41 && view.row("main.descend").unfinished.number == 0)
    #expect(view.row("main.fail").unfinished.number == 1 && view.row("main.fail").minimum.number > 1e6)
    let calls = try events("main.serve")
    #expect(calls.map(\.arguments[0].number).sorted() == (0..<200).map(Double.init))
    #expect(calls.allSatisfy { $0.result.number == $0.arguments[0].number + 820 && $0.duration.number > 2e6 })
    #expect(view.quality.warnings.items.contains { $0.text.contains("times a second") })
  }

  @Test func tracepointsKeepTheirFields() throws {
    try work.run(
      "shark record -o a.shk --probe sched:sched_process_exec --probe 'syscalls:sys_enter_write(count)..sys_exit_write' -- /bin/echo four"
    )
    #expect(try events("sched_process_exec").first?.description.text.contains("filename=/bin/echo") == true)
    let write = try #require(try events("sys_enter_write").first)
    #expect(write.description.text.contains("count=5") && write.duration.number > 0)
  }

  @Test func whatCannotBeProbedIsRefusedBeforeTheCommandRuns() throws {
    try build()
    func refusal(_ probe: String, as user: String = "") throws -> String {
      let outcome = try work.attempt("\(user) shark record -o a.shk --probe '\(probe)' -- ./probed")
      #expect(outcome.status == 125 && outcome.output.isEmpty, "\(probe)")
      return outcome.errors
    }
    #expect(try refusal("handel").contains("The nearest names: handle"))
    #expect(try refusal("libc:memset").contains("chosen by the loader"))
    #expect(try refusal("nowhere:handle").contains("no library"))
    #expect(try refusal("handle..inner").contains("USDT probes or tracepoints"))
    #expect(try refusal("libc:*").contains("over 256 functions"))
    #expect(try refusal("sched:sched_switch(nothing)").contains("prev_pid"))
    #expect(try refusal("handle", as: asOrdinaryUser).contains("sudo"))
    #expect(
      try work.run("shark record -o a.shk --probe libc:mkdir -- true; shark report a.shk").output.contains("never hit"))

    let listed = try work.json("list probes ./probed")
    #expect(listed.row("shop:begin").kind.text == "usdt" && listed.row("handle").kind.text == "function")
    #expect(
      try work.json("list probes kernel sched_switch").row("sched:sched_switch").description.text.contains("next_pid"))
  }
}
