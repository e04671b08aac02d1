import Testing

@Suite struct SwiftTaskTests {
  private static let builds = [
    "plain": "-O $P/tasks.swift", "awaiters": "-O -static-stdlib $P/awaiters.swift",
    "static": "-Onone -Xcc -fno-omit-frame-pointer -static-stdlib -Xlinker --gc-sections $P/tasks.swift",
  ]

  /// Each leaf of `tasks.swift` with its callers, and the number of blocks that it allocates.
  private static let truth: [(chain: String, blocks: Int)] = [
    ("everything letParent [child_task] letChild leafOfLet", 11),
    ("everything busyParent leafOfBusyParent", 13),
    ("everything groupParent [child_task] small leafOfSmall", 14),
    ("everything groupParent [child_task] large leafOfLarge", 15),
    ("everything groupParent [child_task] small [child_task] grandchild leafOfGrandchild", 16),
    ("everything client Store.update leafOfActor", 17),
    ("everything " + String(repeating: "recurse ", count: 100) + "leafOfRecursion", 18),
    ("everything genericCaller generic makeSlowly leafOfGeneric", 19), ("detached leafOfDetached", 20),
    ("everything onMain leafOfMainActor", 21),
  ]
  private static let rallies = ["everything rally viaPing ping", "everything rally viaPong pong"]
  private static let busyChild = "everything busyParent [child_task] busyChild leafOfBusyLet"

  private let work: Workspace

  init() throws { work = try Workspace() }

  /// Returns its path.
  private func build(_ name: String) throws -> String {
    let flags = try #require(Self.builds[name])
    // The emulated machine has no compiler, and gets them from `Scripts/test-arm64`.
    try work.run(
      isEmulated ? "cp '\(projectRoot)'/.build/swift/* ." : "swiftc -g -parse-as-library \(flags) -o \(name)")
    return "./" + name
  }

  /// The weight of each chain of the program's own functions.
  private func chains(_ flags: String = "--weight count") throws -> [String: Int] {
    let others = ["[async]", "plunge", "leafOfAbyss", "sleeper", "leafOfSleeper", Self.busyChild] + Self.rallies
    let names = Set((Self.truth.map(\.chain) + others).flatMap { $0.split(separator: " ") })
    return try work.stacks(flags).lines.reduce(into: [:]) { chains, line in
      let bare = line.frames.map { $0.replacing("[child task]", with: "[child_task]").prefix { !"(<".contains($0) } }
      chains[bare.filter(names.contains).joined(separator: " "), default: 0] += line.weight
    }
  }

  private func expectTrueCallers(leastShare: Double) throws {
    let chains = try chains()
    let possible = Self.truth.map(\.chain) + Self.rallies + [Self.busyChild, "everything sleeper leafOfSleeper"]
    let known = chains.filter { !$0.key.contains("[async]") && !$0.key.contains("plunge") }
    #expect(known.filter { chain, _ in !possible.contains { $0.hasPrefix(chain) } } == [:])
    for chain in Self.truth.map(\.chain) + [Self.busyChild] { #expect(chains[chain] != nil, "\(chain)") }
    let read = known.filter { $0.key.contains("leafOf") }.values.reduce(0, +)
    let all = chains.filter { $0.key.contains("leafOf") && !$0.key.contains("leafOfAbyss") }.values.reduce(0, +)
    #expect(Double(read) >= leastShare * Double(all), "\(chains)")
    #expect(chains.keys.filter { $0.contains("leafOfAbyss") } == ["[async] plunge leafOfAbyss"])
  }

  @Test(.enabled(if: isRoot, "BPF needs root"), arguments: ["plain", "static"])
  func theKernelReadsEveryKindOfCall(program: String) throws {
    try work.run("shark record -o a.shk -- \(build(program))")
    try expectTrueCallers(leastShare: 0.9)
    let info = try work.json("info a.shk")
    #expect(info.runs[0].settings["swift-tasks"].text == "bpf" && info.quality.async_causes.too_deep.number > 50)

    let tasks = try work.json("report a.shk --view tasks")
    #expect(isNear(tasks.row("large <1>").cpu_time.number / tasks.row("small one").cpu_time.number, 3, within: 0.5))
    #expect(tasks.row("loner").entry.text == "closure #2 in everything()")
    #expect(try work.run("shark report a.shk --by task --top 20").output.contains("small one (task "))
    #expect(try work.stacks("--focus groupParent").count { $0.contains("leafOfGrandchild()") } > 50)

    let line = try work.run("grep -n 'await store.update' $P/tasks.swift").output.prefix { $0 != ":" }
    #expect(try work.stacks("--granularity line").count { $0.contains { $0.hasSuffix("(tasks.swift:\(line))") } } > 50)
    let charged = try work.stacks("--charge-swift-runtime")
    #expect(charged.count { $0.contains { $0.contains("thunk") || $0.contains("partial apply") } } == 0)
  }

  @Test(.enabled(if: hasShortSlices, "checked reads need Linux 6.12")) func anOrdinaryUserGetsThemByCheckedReads()
    throws
  {
    try work.run("\(asOrdinaryUser) shark record -o a.shk -- \(build("static"))")
    try expectTrueCallers(leastShare: 0.3)
    #expect(try work.run("shark report a.shk").output.contains("tasks by checked reads"))
  }

  @Test func thePtraceSamplerReadsRunningAndBlockedTasks() throws {
    try work.prepareContainer()
    try work.recordInContainer("\(build("static"))", "--config all-thread-states")
    try expectTrueCallers(leastShare: 0.9)
    #expect(try chains("--state blocked --weight time")["everything sleeper leafOfSleeper"] ?? 0 > 50_000_000)
  }

  /// The emulated machine's `plain` hides the runtime in a library, where the agent cannot find it.
  @Test(arguments: isEmulated ? ["static"] : ["plain", "static"])
  func aMallocTraceHasTheSameCallers(program: String) throws {
    try work.run("shark record -o a.shk --config malloc-trace -- \(build(program)) 1")
    let chains = try chains()
    // A child that allocates before its parent has come to wait for it lacks that one function.
    for (chain, blocks) in Self.truth where !chain.contains("[child_task]") {
      #expect(chains[chain] == blocks, "\(chain)")
    }
    let children = chains.filter { $0.key.hasSuffix("leafOfLarge") }
    #expect(children.values.reduce(0, +) == 15 && children.keys.allSatisfy { $0.hasPrefix("everything ") })
  }

  @Test func attachingFindsTheCallersOfAFunctionThatHasGivenUpItsContext() throws {
    try work.run(
      """
      \(build("awaiters")) 20 crowded 8 60 & sleep 0.5
      shark record -o a.shk --pid $! --duration 1s \(isRoot ? "" : "--sampler ptrace"); kill $!
      """)
    let stacks = try work.stacks()
    func count(_ caller: String, _ leaf: String) -> Int {
      stacks.count { $0.contains("caller\(caller)(_:_:)") && $0.contains("spin\(leaf)(_:_:)") }
    }
    #expect(count("A", "B") == 0 && count("B", "A") == 0 && count("A", "A") > 50 && count("B", "B") > 150)
  }

  @Test func tasksWithoutSlabsAreMarked() throws {
    try work.run("SWIFT_DEBUG_ENABLE_TASK_SLAB_ALLOCATOR=0 shark record -o a.shk -- \(build("awaiters")) 50 none 1 0.3")
    #expect(try work.stacks().count { $0.contains("spinB(_:_:)") && !$0.contains("[async]") } == 0)
  }

  @Test func whatCannotBeReadIsMarkedAndExplained() throws {
    // As if a later runtime kept a task's allocator elsewhere, in a function that this program never reaches.
    try work.run(
      """
      shark record -o a.shk -- \(build("awaiters")) 50 none 1 0.3
      objcopy --redefine-sym swift_task_alloc=renamed --redefine-sym swift_task_cancel=swift_task_alloc \\
        awaiters other
      shark record -o b.shk -- ./other 50 none 1 0.3
      """)
    let stacks = try work.stacks(of: "b.shk")
    #expect(stacks.count("[async]") > 100 && stacks.count("[task]") == 0)
    #expect(try work.run("shark report b.shk").output.contains("layout"))
    #expect(try work.attempt("shark report b.shk --view tasks").errors.contains("no Swift tasks"))
    try work.run(
      "shark merge a.shk '\(projectRoot)'/Sessions/version-1.shk -o both.shk; shark report both.shk --by task")
  }
}
