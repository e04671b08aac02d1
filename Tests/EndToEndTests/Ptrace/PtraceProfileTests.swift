import Testing

/// What the ptrace sampler records.
@Suite struct PtraceProfileTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  /// With 2,000 samples, four points are over three standard deviations.
  @Test(arguments: ["clock 1", "clock 16", "free 16"]) func aRhythmDoesNotSkewTheShares(mode: String) throws {
    try work.prepareContainer(with: "rhythm")
    let truth = try JSON(work.recordInContainer("./rhythm \(mode) 5000", "--interval 1ms").output)
    let stacks = try work.stacks("--weight time")
    for name in ["sixty", "thirty", "ten"] { #expect(isNear(stacks.share(name), truth[name].number, within: 0.04)) }
    let quality = try work.json("info a.shk").quality
    #expect(isNear(quality.sampled_time.number / quality.accounted_time.number, 1, within: 0.05))
  }

  @Test func deepStacksAreWholeWithoutJoins() throws {
    try work.prepareContainer(with: "recursion")
    try work.recordInContainer("./recursion")
    let quality = try work.json("info a.shk").quality
    #expect(quality.whole.number == quality.samples.number && quality.joined.number == 0)
    #expect(try work.stacks().lines.contains { $0.frames.count > 900 })
  }

  @Test func aStoppedRecorderCountsItsLoss() throws {
    try work.prepareContainer(with: "shares")
    try work.run(
      """
      mkfifo go
      \(inContainer) shark record -o a.shk -- sh -c 'touch ready; read word <go; ./shares 10; touch done; sleep 0.2' &
      await test -e ready; sleep 0.1
      kill -STOP $!; echo >go; await test -e done; kill -CONT $!; wait $!
      """)
    #expect(try work.json("info a.shk").quality.lost.number > 400)
    #expect(try work.attempt("shark diff a.shk a.shk --fail-above 5%").status == 2)
  }

  @Test func timeInTheKernelGoesToTheCaller() throws {
    try work.prepareContainer(with: "undisturbed")
    try work.recordInContainer("./undisturbed devices 30")
    let inKernel = try work.json("info a.shk").runs[0].system_time.number / 1e6
    #expect(try work.milliseconds(in: "main", "read_devices") > 0.8 * inKernel)
    #expect(try work.stacks().share("_start") == 1)
  }

  @Test func threadsForksAndExecsAreFollowed() throws {
    try work.prepareContainer(with: "family", "fork_exec", "shares", "main_exits")
    try work.recordInContainer("sh -c 'touch go; ./fork_exec ./shares 2; ./main_exits; ./family'")
    #expect(try isNear(work.milliseconds(in: "main", "sixty", with: "--process shares"), 120, within: 20))
    #expect(try isNear(work.milliseconds(in: "survivor"), 300, within: 20))
    let threads = try work.json("report a.shk --view threads --process family --weight time").rows.items
    #expect(threads.count { isNear($0.weight.number, 200e6, within: 25e6) } == 4, "\(threads)")
  }

  @Test func aLibraryThatTakesAnothersPlaceHasItsOwnNames() throws {
    try work.prepareContainer(with: "loader")
    try work.run("for name in one two; do gcc -O2 -g -shared -fPIC $P/library.c -DNAME=$name -o $name.so; done")
    let addresses = try work.recordInContainer("./loader ./one.so ./two.so").output.split(separator: "\n")
    try #require(addresses[0] == addresses[1])
    #expect(try isNear(work.milliseconds(in: "one") / work.milliseconds(in: "two"), 0.5, within: 0.08))
  }

  @Test func threadStatesAddUpToTheWallTime() throws {
    try work.prepareContainer(with: "waits")
    let wall = try JSON(work.recordInContainer("./waits timed", "--config all-thread-states").output)
    let rested = Double(try work.stacks("--state blocked").count("main", "serve", "rest"))
    #expect(isNear(rested / wall.rested.number, 1, within: 0.05))
    #expect(try isNear(work.milliseconds(in: "main", "serve", "compute", with: "--state running"), 250, within: 25))
    try work.recordInContainer("./waits causes", "--config all-thread-states")
    let causes = try work.json("report a.shk --view waits").rows.items.map(\.cause.text)
    #expect(Set(causes).isSuperset(of: ["lock", "sleep", "child"]), "\(causes)")
    try work.recordInContainer("./waits compete", "--config all-thread-states")
    #expect(try work.stacks("--state runnable").total > 200_000_000)
  }

  @Test func manySleepingThreadsAreBlockedAndHaveStacks() throws {
    try work.prepareContainer()
    let script =
      "import threading, time; done = threading.Event(); "
      + "[threading.Thread(target=done.wait).start() for _ in range(500)]; time.sleep(3); done.set()"
    try work.recordInContainer("/usr/bin/python3 -c '\(script)'", "--config all-thread-states")
    let blocked = try work.stacks("--state blocked").count { $0.contains("Event.wait") }
    #expect(try Double(blocked) > 0.9 * Double(work.stacks().total))
  }

  @Test func aDeadlockFromBeforeTheRecording() throws {
    try work.prepareContainer(with: "waits")
    try work.run(
      """
      \(inContainer) ./waits deadlock & await test -e ready; sleep 0.1
      \(inContainer) shark record -o a.shk --sampler ptrace --config all-thread-states --pid $! --window 300ms --duration 1s
      """)
    #expect(try isNear(work.milliseconds(in: "main", "forwards", "take"), 300, within: 3))
    #expect(try isNear(work.milliseconds(in: "backwards", "take"), 300, within: 3))
  }

  @Test(arguments: [
    "touch go; \(inContainer) shark record --paused --batch -o out -- ./regions",
    """
    \(inContainer) ./regions & await "grep -q regions /proc/$!/comm"
    \(inContainer) shark record --sampler ptrace --paused --batch -o out --pid $! 2>log &
    await grep -q recording log; touch go; wait
    """,
  ])
  func aProgramsRegionsAreKept(script: String) throws {
    try work.prepareContainer(with: "regions")
    try work.run(script)
    for name in ["___escape", "parse", "parse_002", "session_001"] {
      #expect(try isNear(work.milliseconds(in: "inside", of: "out/\(name).shk"), 200, within: 20))
      #expect(try work.stacks(of: "out/\(name).shk").share("inside") > 0.95)
    }
  }

  @Test func signpostsAreCountedAndTrigger() throws {
    try work.prepareContainer(with: "signposts")
    try work.recordInContainer("./signposts")
    let view = try work.json("report a.shk --view signposts")
    #expect(["request", "idle", "job", "child"].map { view.row($0).count.number } == [20, 20, 1, 1])
    #expect(try isNear(work.milliseconds(in: "rare", with: "--during request --slower-than 80ms"), 160, within: 20))
    try work.recordInContainer("./signposts", "--on-slow request=80ms")
    #expect(try work.stacks("--during request --slower-than 80ms", of: "a_slow.shk").share("rare") > 0.7)
  }

  @Test func aStallAndASpikeSaveTheWindow() throws {
    try work.prepareContainer(with: "event_loop", "shares")
    try work.recordInContainer("./event_loop heartbeat", "--on-stall 500ms")
    try work.recordInContainer("sh -c 'sleep 0.5; ./shares 15'", "--on-cpu 50%")
    #expect(try work.run("ls a_*").output == "a_spike.shk\na_stall.shk\n")
  }

  @Test func aProgramWithAnOlderHeaderIsNamed() throws {
    try work.prepareContainer(with: "signposts")
    #expect(try !work.recordInContainer("./signposts").errors.contains("shark.h"))
    try work.run("sed s/shark_posts_messages_/shark_knows_nothing__/g signposts >older; chmod +x older")
    #expect(try work.recordInContainer("./older").errors.contains("this release's shark.h"))
  }

  @Test(arguments: pythons) func pythonsFramesAreExact(python: String) throws {
    let work = try Workspace.forPython()
    try work.prepareContainer()
    let seconds = isEmulated ? 8 : 1
    try work.recordInContainer("\(python) -B known.py calls 20 \(seconds)", "--interval 500us")
    let all = try work.stacks()
    let stacks = all.keeping(["calls", "light", "heavy", "work", "first", "second"])
    let light = stacks.count("calls", "light", "work", "first")
    let heavy = stacks.count("calls", "heavy", "work", "second")
    #expect(stacks.count("work", "first") == light && stacks.count("work", "second") == heavy)
    #expect(
      isNear(Double(heavy) / Double(light + heavy), 0.75, within: 0.05) && all.share(Stacks.unknownPython) < 0.02,
      "\(light) and \(heavy) of \(all.total)")
  }

  @Test func theJavaAgentUsesItsOwnTimers() throws {
    try work.prepareContainer()
    try work.recordInContainer(try work.buildJava("Shares", "-XX:+UseSerialGC") + " 3", "--config java-time-profile")
    let three = try work.milliseconds(in: "demo.Shares.work", "demo.Shares.three")
    #expect(try isNear(three / work.milliseconds(in: "demo.Shares.work", "demo.Shares.one"), 3, within: 0.75))
    let quality = try work.json("info a.shk").quality
    #expect(isNear(quality.sampled_time.number / quality.accounted_time.number, 1, within: 0.1))
    #expect(try work.stacks("--thread '/^C[12] Compiler/'").total > 0)
  }
}
