import Testing

/// Code as other people's tools and runtimes leave it.
@Suite struct ForeignCodeTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  func expectWhole(_ stacks: Stacks, _ chain: String..., sourceLocation: SourceLocation = #_sourceLocation) {
    let whole = stacks.count { $0.first != "[truncated]" && $0.firstRange(of: chain) != nil }
    #expect(
      stacks.total > 100 && whole * 10 >= stacks.total * 9, "\(stacks.testDescription)",
      sourceLocation: sourceLocation)
  }

  @Test func aProgramThatBOLTRewrote() throws {
    try work.build("inlined", "-fno-reorder-blocks-and-partition -Wl,-q")
    try work.run(
      """
      printf 'no_lbr\\n1 outer 0 100\\n' >hot
      bolts=(/usr/lib/llvm-*/bin/llvm-bolt)
      $bolts inlined -o bolted -data hot -reorder-blocks=ext-tsp -reorder-functions=hfsort
      readelf -SW bolted | grep -q bolt.org.eh_frame
      """)
    expectWhole(try work.record("./bolted"), "main", "outer")
  }

  @Test(arguments: ["-pie -fPIE", "-no-pie", "-no-pie -Wl,-z,noseparate-code"]) func textThatWasCopiedOverItself(
    flags: String
  ) throws {
    try work.build("moved_code", flags)
    expectWhole(try work.record("./moved_code copy"), "main", "outer", "inner")
    try work.run("./moved_code copy ready & await test -e ready; shark record --pid $! --limit 200 -o a.shk")
    expectWhole(try work.stacks(), "main", "outer", "inner")
  }

  @Test(arguments: ["memfd library.so", "inside archive"]) func aLibraryWithNoFileOfItsOwn(arguments: String) throws {
    try work.build("moved_code")
    try work.run(
      """
      gcc -O2 -g -DLIBRARY -shared -fPIC $P/moved_code.c -o library.so
      { head -c 12288 /dev/urandom; cat library.so; echo more; } >archive
      export ENTRY=$(nm library.so | sed -n 's/ T outer//p')
      \(asOrdinaryUser) shark record -o a.shk -- ./moved_code \(arguments)
      """)
    expectWhole(try work.stacks(), "main", "outer", "inner")
  }

  @Test func aLibraryWithNoSectionHeaders() throws {
    try work.build("moved_code")
    // These are e_shoff, and e_shnum with e_shstrndx.
    try work.run(
      """
      gcc -O2 -DLIBRARY -shared -fPIC $P/moved_code.c -o library.so
      dd if=/dev/zero of=library.so bs=1 seek=40 count=8 conv=notrunc
      dd if=/dev/zero of=library.so bs=1 seek=60 count=4 conv=notrunc
      """)
    expectWhole(try work.record("./moved_code memfd library.so"), "main", "outer", "inner")
    try work.build("inlined", "-s")
    try work.run("llvm-objcopy --strip-sections inlined")
    let report = try work.record("./inlined").lines.compactMap(\.frames.last).filter { $0.hasPrefix("inlined+") }
    #expect(Set(report).count <= 2 && !report.isEmpty, "\(report)")
  }

  @Test func assemblyWithNoSizeOrItsFrameInAScratchRegister() throws {
    try work.build("bare_assembly")
    let stacks = try work.record("./bare_assembly")
    #expect(stacks.share("typed") > 0.25 && stacks.share("untyped") > 0.25, "\(stacks.testDescription)")
    #expect(stacks.share("main", "aligned", "rounds") > 0.25, "\(stacks.testDescription)")
  }

  @Test(arguments: ["", "-fno-omit-frame-pointer"]) func assemblyIsUnwoundByItsInstructions(flags: String) throws {
    try work.build("undescribed", flags)
    let stacks = try work.record("./undescribed")
    #expect(stacks.count("main", "caller", "realigned", "counted") == stacks.count("counted"))
    #expect(stacks.count("main", "caller", "misdescribed") == stacks.count("misdescribed"))
    #expect(stacks.share("counted") > 0.15 && stacks.share("misdescribed") > 0.15, "\(stacks.testDescription)")
    let certain = stacks.count("main", "caller", "descending") + stacks.count("[truncated]", "descending")
    #expect(certain == stacks.count("descending"), "\(stacks.testDescription)")
    try work.run("strip undescribed")
    let stripped = try work.record("./undescribed")
    #expect(stripped.share("[truncated]") < 0.5, "\(stripped.testDescription)")
  }

  @Test func goFramesThatSwitchStacksHaveNoFalseCallers() throws {
    try work.run("GOCACHE='\(projectRoot)/.build/go' go build -o job $P/switching.go")
    let stacks = try work.record("./job", "--interval 200us")
    let scheduling = stacks.lines.filter {
      $0.frames.contains("runtime.schedule") && $0.frames.contains("runtime.mcall")
    }
    #expect(!scheduling.isEmpty && scheduling.allSatisfy { $0.frames[0] == "runtime.mcall" })
    // The collector's worker, which `goexit` stands above, is what calls `systemstack`.
    #expect(stacks.count("runtime.systemstack") > 20 && stacks.count("runtime.goexit", "runtime.systemstack") == 0)
    #expect(stacks.count("runtime.cgoSigtramp", "runtime.sigtramp") == 0)
    #if arch(arm64)
      let cut = stacks.count { $0[0] == "[truncated]" && !$0[1].hasPrefix("runtime.") }
    #else
      let cut = stacks.count("[truncated]")
    #endif
    #expect(cut * 50 < stacks.total, "\(stacks.testDescription)")
  }

  @Test(arguments: ["", "-DBOOST -l:libboost_context.so"]) func aFiberIsWholeFromItsEntry(flags: String) throws {
    try work.build("fiber", flags)
    expectWhole(try work.record("./fiber"), "body", "leaf")
  }

  @Test(arguments: ["", "-static"]) func aThrowInventsNoCallers(flags: String) throws {
    try work.run("g++ -O2 -g $P/modern.cpp -o modern \(flags)")
    let stacks = try work.record("./modern throw", "--interval 200us")
    var searching = 0
    for (frames, weight) in stacks.lines {
      guard let entry = frames.firstIndex(where: ["_Unwind_Resume", "_Unwind_RaiseException"].contains) else {
        continue
      }
      let callers = frames[..<entry].joined(separator: ";")
      let isTrue = callers.contains(
        frames[entry] == "_Unwind_Resume" ? /;main;recover(?:;fail)+$/ : /;main;recover(?:;fail){4};__cxa_throw$/)
      // The unwinder overwrites its own return address only once it has found the handler.
      let isSearching = frames.contains(where: ["_Unwind_Find_FDE", "__gxx_personality_v0"].contains)
      #expect(isTrue || (callers == "[truncated]" && !isSearching), "\(frames)")
      searching += isSearching ? weight : 0
    }
    #expect(searching > 100)
  }

  @Test(arguments: ["g++", "clang++"]) func lambdasAreApartAndCoroutinesTogether(compiler: String) throws {
    try work.run("\(compiler) -std=c++20 -O2 -g $P/modern.cpp -o modern")
    expectWhole(try work.record("./modern coroutine"), "jobs::generate")
    try work.record("./modern lambdas")
    let report = try work.json("report a.shk --focus lambdas --charge-system")
    let shares = report.rows.items.filter { $0.name.text.hasSuffix("operator()") }.map {
      $0["self"].number / report.total.number
    }
    #expect(
      shares.count >= 2 && isNear(shares[0], 0.75, within: 0.05) && isNear(shares[1], 0.25, within: 0.05), "\(shares)")
  }

  @Test func closuresAreApartInRustAndWithLittleDebugInformation() throws {
    try work.run("rustc -O -g $P/one_liners.rs")
    let closures = Set(
      try work.record("./one_liners").lines.compactMap {
        $0.frames.drop { $0 != "one_liners::closures" }.dropFirst().first
      })
    #expect(closures.count == 2, "\(closures)")
    try work.run("g++ -O2 -g1 $P/modern.cpp -o modern")
    try work.record("./modern lambdas")
    #expect(try work.json("report a.shk").rows.items.count { $0.name.text.hasSuffix("operator()") } == 2)
  }

  @Test(.enabled(if: isRoot, "only root can become another user"))
  func aLibraryThatCannotBeReadGetsNoCallers() throws {
    try work.build("moved_code")
    try work.run(
      """
      gcc -O2 -g -DLIBRARY -shared -fPIC $P/moved_code.c -o library.so
      \(asOrdinaryUser) ./moved_code closed library.so & await '! ls -l /proc/$!/fd | grep -q memfd && grep -q memfd /proc/$!/maps'
      \(asOrdinaryUser) shark record -o a.shk --pid $! --limit 100
      """)
    let stacks = try work.stacks()
    let inLibrary = stacks.lines.filter { $0.frames.last?.hasPrefix("memfd:") == true }
    #expect(!inLibrary.isEmpty && inLibrary.allSatisfy { $0.frames.count == 2 && $0.frames[0] == "[truncated]" })
    let report = try work.run("shark report a.shk --width 0").output
    #expect(report.contains("keep the descriptor open") && !report.contains("JIT"), "\(report)")
  }

  @Test func inlinedNamesakesWithOnlyLineTables() throws {
    try work.run("clang++ -O2 -gline-tables-only $P/modern.cpp -o modern")
    try work.record("./modern methods")
    let report = try work.json("report a.shk --focus main --charge-system")
    let rows = report.rows.items.filter { $0.name.text == "run" }
    try #require(rows.count == 2 && rows[0].line.number == rows[1].line.number + 4, "\(report.testDescription)")
    #expect(isNear(rows[0]["self"].number / report.total.number, 0.75, within: 0.05))
    #expect(try work.run("shark report a.shk").output.contains("run (modern.cpp:\(Int(rows[0].line.number)))"))
  }

  @Test(arguments: [("gcc -gdwarf-4", "dwp"), ("clang -gdwarf-4", "llvm-dwp"), ("clang -gdwarf-5", "llvm-dwp")])
  func splitDwarfInAPackage(compiler: String, packer: String) throws {
    // The unit that is sampled must not be the package's first.
    try work.run(
      """
      echo 'int other(int x) { return 3 * x; }' >other.c
      \(compiler) -O2 -g -gsplit-dwarf -c other.c $P/inlined.c; gcc other.o inlined.o -o job
      \(packer) other.dwo inlined.dwo -o job.dwp; rm *.dwo
      """)
    expectWhole(try work.record("./job"), "main", "outer", "middle", "inner")
    expectWhole(try work.stacks("--granularity line"), "outer (inlined.c:10)", "middle (inlined.c:7)")

    try work.run("mkdir kept; mv job.dwp kept")
    #expect(try work.record("./job").count("inner") == 0)
    #expect(try work.run("shark report a.shk --width 0").output.contains("split DWARF was not found"))
    try work.run("shark symbolicate a.shk --symbols kept")
    expectWhole(try work.stacks(), "outer", "middle", "inner")
    #expect(try !work.run("shark report a.shk").output.contains("split DWARF"))
  }

  @Test(arguments: ["exe", "pie"]) func strippedGo(mode: String) throws {
    try work.run("GOCACHE='\(projectRoot)/.build/go' go build -buildmode=\(mode) -ldflags='-s -w' -o job $P/inlined.go")
    expectWhole(try work.record("./job"), "runtime.main", "main.main", "main.outer")
    let lines = try work.stacks("--granularity line")
    #expect(
      lines.share("main.outer (inlined.go:11)", "main.middle (inlined.go:6)", "main.inner (inlined.go:4)") > 0.4,
      "\(lines.testDescription)")
  }

  @Test func namesOfFilesAreBytes() throws {
    try work.build("inlined")
    let outcome = try work.run(
      """
      e=$(printf '\\351'); mkdir caf$e; mv inlined caf$e/caf$e
      shark record -o caf$e/run$e.shk -- caf$e/caf$e
      shark diff caf$e caf$e -o caf$e/r${e}sum$e.txt; cat caf$e/r${e}sum$e.txt
      """)
    #expect(outcome.output.contains("inner") && outcome.output.contains("caf\\xe9"), "\(outcome.output)")
  }
}
