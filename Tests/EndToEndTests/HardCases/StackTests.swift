import Testing

/// Ways in which profilers are known to lose or invent callers.
@Suite struct StackTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  /// Nearly all of the samples are in `chain`, and reach the start of the process.
  func expectWhole(_ stacks: Stacks, _ chain: String..., sourceLocation: SourceLocation = #_sourceLocation) {
    let whole = stacks.count { $0.first == "_start" && $0.firstRange(of: chain) != nil }
    #expect(
      stacks.total > 100 && whole * 100 >= stacks.total * 95, "\(stacks.testDescription)",
      sourceLocation: sourceLocation)
  }

  @Test(arguments: compilers) func theVDSO(compiler: String) throws {
    try work.build("vdso", with: compiler)
    expectWhole(try work.record("./vdso"), "main")
    #expect(try work.stacks("--granularity library").share("[vdso]") > 0.2)
  }

  @Test(arguments: compilers) func aSignalHandler(compiler: String) throws {
    try work.build("signal", with: compiler)
    let stacks = try work.record("./signal")
    expectWhole(stacks, "main", "interrupted")
    #expect(stacks.count("handler") * 100 > stacks.count("main", "interrupted") * 95)
    let alternate = try work.record("./signal alternate")
    #expect(alternate.count("handler") > 100)
    #expect(
      alternate.count {
        $0.contains("handler") && $0.first != "[truncated]" && $0.firstRange(of: ["main", "interrupted"]) == nil
      } == 0)
  }

  @Test(arguments: compilers) func aCallThatNeverReturns(compiler: String) throws {
    try work.build("noreturn", with: compiler, "-O1 -falign-functions=1")
    expectWhole(try work.record("./noreturn"), "main", "ends_in_call", "never_returns")
  }

  @Test(
    arguments: compilers,
    ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=bfd \(branchProtection)"])
  func aPLTStub(compiler: String, flags: String) throws {
    try work.build("library", with: compiler, "-shared -fPIC")
    try work.build("plt", with: compiler, "./library \(flags)")
    let stacks = try work.record("./plt", "--interval 250us")
    expectWhole(stacks, "main")
    #expect(stacks.count("main", "tiny@plt") == stacks.count("tiny@plt"), "\(stacks.testDescription)")

    try work.build("plt_faults", with: compiler, "./library \(flags)")
    let faults = try work.record("./plt_faults", "--event page-faults --period 1")
    #expect(faults.count("main", "call_cold", "tiny@plt") == 100, "\(faults.testDescription)")
  }

  @Test func theLoaderBindingASymbol() throws {
    try work.build("library", "-shared -fPIC")
    try work.build("plt", "./library -Wl,-z,lazy")
    let stacks = try work.record("env LD_BIND_NOT=1 ./plt")
    #expect(stacks.count("main") > 100 && stacks.count("main", "main") == 0)
    #expect(stacks.count("[truncated]") * 100 < stacks.total, "\(stacks.testDescription)")
  }

  @Test(arguments: compilers) func aRealignedStack(compiler: String) throws {
    try work.build("realigned", with: compiler)
    expectWhole(try work.record("./realigned"), "main", "realigned")
  }

  @Test(arguments: compilers, ["", "-fno-omit-frame-pointer"]) func aDeepRecursionIsJoined(
    compiler: String, flags: String
  ) throws {
    try work.build("recursion", with: compiler, flags)
    let stacks = try work.record("./recursion")
    expectWhole(stacks, "main", "descend")
    #expect((950...1000).contains(stacks.lines.map { $0.frames.count { $0 == "descend" } }.max() ?? 0))
    let quality = try work.json("info a.shk").quality
    #expect(quality.joined.number > quality.samples.number / 2)
    #expect(
      try Double(work.stacks("--exact-stacks").count("[truncated]")) == quality.joined.number + quality.truncated.number
    )
  }

  @Test(arguments: compilers, ["library", "own"]) func staleFramesDoNotObjectToAJoin(compiler: String, pause: String)
    throws
  {
    try work.build("stale_frames", with: compiler)
    expectWhole(try work.record("./stale_frames \(pause)"), "main")
  }

  @Test(arguments: compilers) func aLargeArrayWithFramePointers(compiler: String) throws {
    try work.build("two_callers", with: compiler, "-fno-omit-frame-pointer")
    let stacks = try work.record("./two_callers array 10")
    expectWhole(stacks, "main")
    #expect(
      stacks.share("caller_a", "go_down", "through_array", "work_a") > 0.4
        && stacks.share("caller_b", "go_down", "through_array", "work_b") > 0.4)
  }

  @Test(arguments: compilers) func aLargeArrayWithOneCallerIsJoined(compiler: String) throws {
    try work.build("large_frame", with: compiler)
    expectWhole(try work.record("./large_frame"), "main", "large", "leaf")
  }

  @Test(arguments: compilers, ["array 8", "array 400", "deep 8", "lopsided 8", "lopsided 400", "brief 2", "once 3"])
  func twoCallersNeverGetEachOthersStacks(compiler: String, shape: String) throws {
    try work.build("two_callers", with: compiler)
    let stacks = try work.record("./two_callers \(shape)")
    #expect(stacks.count("work_a") > 50)
    for (leaf, caller) in [("work_a", "caller_a"), ("work_b", "caller_b")] {
      #expect(
        stacks.count { $0.contains(leaf) && !$0.contains(caller) && $0.first != "[truncated]" } == 0,
        "\(stacks.testDescription)")
    }
  }

  @Test func theAuditComparesJoinsWithTheTruth() throws {
    try work.build("recursion")
    let line = try work.run("shark record --audit-joins 8192 -- ./recursion").errors.split(separator: "\n")[0]
    let numbers = line.split(separator: " ").compactMap { Int($0) }
    #expect(numbers.count == 3 && numbers[0] > 50 && numbers[1] * 10 > numbers[0] * 9 && numbers[2] == 0, "\(line)")
  }

  @Test(arguments: compilers, ["", "-fno-omit-frame-pointer"]) func assemblyWithNoRules(compiler: String, flags: String)
    throws
  {
    try work.build("assembly", with: compiler, flags)
    let stacks = try work.record("./assembly")
    #expect(stacks.share("main", "caller", "with_frame_pointer") > 0.2 && stacks.share("without_frame_pointer") > 0.2)
    #expect(
      stacks.count("without_frame_pointer") == stacks.count("[truncated]", "without_frame_pointer")
        + stacks.count("main", "caller", "without_frame_pointer"))
  }

  @Test(arguments: compilers) func onlyDebugFrame(compiler: String) throws {
    try work.build("inlined", with: compiler, "-fno-asynchronous-unwind-tables -fno-unwind-tables")
    expectWhole(try work.record("./inlined"), "main", "outer")
    try work.run(
      "objcopy --only-keep-debug --compress-debug-sections inlined inlined.debug; objcopy -S --add-gnu-debuglink=inlined.debug inlined"
    )
    expectWhole(try work.record("./inlined"), "main", "outer")
  }

  @Test func swiftQueuesTasksAndFoldedFunctions() throws {
    try work.run("swiftc -O -g -swift-version 5 -static-stdlib -Xlinker --icf=all $P/concurrency.swift -o concurrency")
    let stacks = try work.record("./concurrency")
    #expect(
      stacks.count {
        $0.contains("Parser.calculate(_:)") && $0.first != "[truncated]"
          && $0.contains { $0.contains("dispatch_worker") }
      } > 150)
    #expect(stacks.count { $0.first == "[task]" && $0.contains("resumed()") } > 150, "\(stacks.testDescription)")
    let native = try work.record("./concurrency", "--runtime-frames=false")
    #expect(native.count { $0.contains("[async]") && $0.contains("resumed()") && $0.first != "[truncated]" } > 150)
    #expect(try work.json("info a.shk").quality.async.number > 150)
    #expect(
      try work.stacks("--charge-swift-runtime").count {
        $0.contains { $0.hasPrefix("swift_") || $0.hasPrefix("swift::") }
      } == 0)
    #expect(native.count { $0.contains { $0.hasPrefix("swift_") || $0.hasPrefix("swift::") } } > 150)
    func twins(_ stacks: Stacks) -> [String] { ["twinOne()", "twinTwo()"].filter { stacks.count($0) > 0 } }
    #expect(twins(stacks).count == 1 && twins(native) == twins(stacks))
  }

  @Test func goroutines() throws {
    try work.run("GOCACHE=$PWD/cache go build -o goroutine $P/goroutine.go")
    let stacks = try work.record("./goroutine")
    #expect(
      stacks.count { $0.first == "runtime.goexit" && $0.suffix(2) == ["main.worker", "main.leaf"] } > 100,
      "\(stacks.testDescription)")
    #expect(
      stacks.count {
        $0.first == "runtime.goexit" && $0.contains("main.worker") && $0.contains { $0.contains("sha512.block") }
      } > 50)
    #expect(stacks.count("[truncated]") * 20 < stacks.total)
    #expect(try work.stacks("--charge-library module:runtime").count("runtime.goexit") == 0)
  }

  @Test(arguments: ["", "-DFRAMED"]) func pythonsTrampolines(flags: String) throws {
    try work.build("trampolines", flags)
    expectWhole(try work.record("./trampolines"), "main", "[jit]", "evaluate")
  }
}
