import Testing

@Suite struct TimeProfileTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("shares")
  }

  func expectShares(_ stacks: Stacks) {
    for (name, share) in [("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)] {
      #expect(isNear(stacks.share("main", name), share, within: 0.03), "\(name) in \(stacks.testDescription)")
    }
  }

  @Test(arguments: ["", asOrdinaryUser])
  func sharesAreRightByLaunch(user: String) throws {
    try work.build("shares", "-DTIMED")
    try work.run("\(user) shark record -o a.shk -- ./shares 15")
    expectShares(try work.stacks())
    let (quality, ownClock) = (try work.json("info a.shk").quality, try work.spunTime(within: 0.02 * 1.5e9))
    #expect(ownClock.contains(quality["sampled_time"].number) && ownClock.contains(quality["accounted_time"].number))
  }

  @Test(arguments: ["", asOrdinaryUser])
  func sharesAreRightByAttach(user: String) throws {
    try work.run(
      """
      \(user) ./shares 600 & target=$!
      await "grep -q shares /proc/$target/comm"
      \(user) shark record -o a.shk --pid $target --config time-profile --limit 2000
      kill -0 $target
      """)
    expectShares(try work.stacks())
    #expect(try work.json("info a.shk").samples.number == 2000)
  }

  @Test func pythonsStacksReachItsMain() throws {
    let stacks = try work.record("/usr/bin/python3 -c 'sum(len(str(n)) for n in range(4000000))'")
    #expect(stacks.total > 100 && stacks.share("Py_BytesMain") > 0.97)
  }

  @Test func attachingFollowsExistingAndNewThreadsAndChildren() throws {
    try work.build("family")
    try work.run(
      """
      ./family & target=$!
      await test -e ready
      shark record -o a.shk --pid $target & recorder=$!
      await test -e a.shk
      touch go
      wait $recorder
      """)
    let stacks = try work.stacks()
    for name in ["old_thread", "new_thread", "old_child", "new_child"] {
      #expect(isNear(Double(stacks.count(name)), 200, within: 40), "\(name)")
    }
  }

  @Test func aNameMayBeWholeOrPartialAndLong() throws {
    let name = "a-rather-long-name-\(UInt32.random(in: 0 ... .max))"
    let outcome = try work.run(
      """
      cp shares \(name)-one; cp shares \(name)-two
      ./\(name)-one 600 & one=$!
      ./\(name)-two 600 & two=$!
      await "grep -q a-rather /proc/$one/comm && grep -q a-rather /proc/$two/comm"
      shark record -o a.shk --name \(name)-one --limit 50
      shark record -o b.shk --name \(name.suffix(12))-tw --limit 50
      shark record -o c.shk --name \(name) 2>choices || echo $? $one $two
      """)
    #expect(try work.json("report a.shk --view processes").rows.items.map(\.name.text) == [name + "-one"])
    #expect(try work.json("report b.shk --view processes").rows.items.map(\.name.text) == [name + "-two"])
    let words = outcome.output.split(whereSeparator: \.isWhitespace)
    #expect(words[0] == "125")
    for pid in words.dropFirst() { #expect(try work.read("choices").contains("--pid \(pid) ")) }
  }

  @Test func theIntervalSetsTheNumberOfSamples() throws {
    try work.build("shares", "-DTIMED")
    let count = try work.record("./shares 5", "--interval 5ms").count("main")
    #expect(try work.spunTime(within: 3 * 5e6).contains(Double(count) * 5e6))
  }

  @Test func aDelaySkipsTheStart() throws {
    try work.run("shark record -o a.shk --delay 300ms -- ./shares 8")
    let times = try work.json("report a.shk --view samples").rows.items.map(\.start.number)
    #expect(times.count > 100 && times.allSatisfy { $0 >= 3e8 })
  }

  @Test(.enabled(if: isRoot, "sampling the kernel needs root"))
  func kernelFramesAreNamedUnderTheirCallers() throws {
    try work.run("shark record -o a.shk -- dd if=/dev/zero of=/dev/null bs=1M count=6000")
    let stacks = Stacks(folded: try work.run("shark report a.shk --format folded").output)
    #expect(stacks.count { $0.contains("vfs_read") && $0.contains("__libc_start_main") } > stacks.total / 2)
  }

  @Test func withoutRootKernelTimeIsShownAsUnseen() throws {
    try work.run("\(asOrdinaryUser) shark record -o a.shk -- dd if=/dev/zero of=/dev/null bs=1M count=6000")
    let info = try work.json("info a.shk")
    // A machine with kernel.perf_event_paranoid under 2 lets everyone sample the kernel.
    let seesKernel = info.runs[0]["kernel_sampled"].number == 1
    #expect(seesKernel ? info.quality.unseen.number < 0.2 : info.quality.unseen.number > 0.5)
    #expect(info.quality.warnings.items.contains { $0.text.contains("sudo") } != seesKernel)
  }

  @Test func aSessionCarriesItsNames() throws {
    try work.record("./shares 3")
    let before = try work.run("shark report a.shk --granularity line --format json").output
    #expect(try work.run("rm shares; shark report a.shk --granularity line --format json").output == before)
    #expect(try JSON(before).rows[0].name.text == "sixty (shares.c:6)")
  }

  @Test func aKilledRecorderLeavesAFileThatOpens() throws {
    let outcome = try work.run(
      """
      ./shares 600 & target=$!
      shark record -o a.shk --pid $target & recorder=$!
      await '[ "$(samples a.shk)" -gt 800 ]'
      kill -KILL $recorder; kill -0 $target
      shark report a.shk --format folded
      """)
    #expect(outcome.errors.contains("is unfinished"))
    #expect(isNear(Stacks(folded: outcome.output).share("main", "sixty"), 0.6, within: 0.1))
  }

  @Test func framesThatTheRecorderDidNotNameComeFromTheSameBinaryOnly() throws {
    try work.record("./shares 3")
    try work.run("head -c $(grep -abo NAME a.shk | head -1 | cut -d: -f1) a.shk >cut.shk")
    #expect(try work.stacks(of: "cut.shk").share("main", "sixty") > 0.5)
    let rebuilt = try work.run("gcc -O1 $P/shares.c -o shares; shark report cut.shk --format folded")
    #expect(
      !rebuilt.output.contains("sixty") && rebuilt.output.contains("shares+0x")
        && rebuilt.errors.contains("changed since"))
  }

  @Test func onATerminalItShowsProgressAndTheHottestFunctions() throws {
    let screen = try work.run("TERM=xterm NO_COLOR=1 script -qec 'shark record -- ./shares 6' /dev/null").output
    for part in [" lost · Ctrl-C stops", "sixty", "thirty", "shark report session_001.shk"] {
      #expect(screen.contains(part))
    }
    #expect(!screen.contains("\u{1B}[1m"))
  }
}
