import Testing

/// Ways in which profilers are known to lose names or give wrong ones.
@Suite struct NamingTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  static let separate = "objcopy --only-keep-debug --compress-debug-sections inlined inlined.debug; strip inlined"
  static let buildID = "id=$(readelf -n inlined | sed -n 's/.*Build ID: //p')"

  func expectLines(_ flags: String = "", sourceLocation: SourceLocation = #_sourceLocation) throws {
    let stacks = try work.stacks("--granularity line \(flags)")
    #expect(
      stacks.share("outer (inlined.c:10)", "middle (inlined.c:7)", "inner (inlined.c:4)") > 0.8,
      "\(stacks.testDescription)", sourceLocation: sourceLocation)
  }

  @Test(
    arguments: compilers,
    [
      "-fuse-ld=bfd -no-pie", "-fuse-ld=gold -pie -fPIE", "-fuse-ld=lld -pie -fPIE", "-fuse-ld=lld -no-pie", "-static",
      "-gdwarf-4", "-gdwarf-5", "-gsplit-dwarf -gdwarf-4", "-gsplit-dwarf -gdwarf-5",
    ])
  func everyWayToBuildGivesTheSameNames(compiler: String, flags: String) throws {
    try work.build("inlined", with: compiler, flags)
    #expect(try work.record("./inlined").share("main", "outer") > 0.95)
    try expectLines()
  }

  @Test(arguments: ["", "-static"]) func musl(flags: String) throws {
    try work.build("inlined", with: "musl-gcc", flags)
    #expect(try work.record("./inlined").share("main", "outer") > 0.9)
    try expectLines()
  }

  @Test(arguments: compilers, ["-Wl,--build-id", "-Wl,--build-id=none"]) func aCompressedDebugFileByLink(
    compiler: String, flags: String
  ) throws {
    try work.build("inlined", with: compiler, flags)
    try work.run("\(Self.separate); objcopy --add-gnu-debuglink=inlined.debug inlined")
    try work.record("./inlined")
    try expectLines()
  }

  @Test func aDebugFileCompressedWithZstandard() throws {
    try work.build("inlined")
    try work.run(
      "objcopy --only-keep-debug --compress-debug-sections=zstd inlined d; objcopy -S --add-gnu-debuglink=d inlined")
    try work.record("./inlined")
    try expectLines()
  }

  @Test func aSharedFileThatHoldsOnlyStrings() throws {
    try work.build("inlined")
    try work.build("shares", "-Dsixty=middle -Dthirty=inner -g1")
    try work.run(
      "dwz -m common.debug inlined shares; readelf -S common.debug >sections; grep -q debug_str sections; [ $(grep -c debug_info sections) = 0 ]"
    )
    try work.record("./inlined")
    try expectLines()
  }

  @Test func aDebugFileByBuildIDInASysroot() throws {
    try work.build("inlined")
    try work.run(
      "\(Self.separate); \(Self.buildID); install -D inlined.debug root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    )
    try work.record("./inlined", "--sysroot root")
    try expectLines()
  }

  @Test(arguments: compilers) func debugInfoSharedByDWZ(compiler: String) throws {
    try work.build("inlined", with: compiler, "-gdwarf-4")
    try work.run(
      "cp inlined twin; dwz -m common.debug -M common.debug inlined twin; readelf -S inlined | grep -q debugaltlink")
    try work.record("./inlined")
    try expectLines()
  }

  @Test(arguments: compilers) func onlyGNUDebugData(compiler: String) throws {
    try work.build("inlined", with: compiler)
    try work.run(
      "objcopy --only-keep-debug inlined mini; strip -g mini; xz mini; objcopy -S --add-section .gnu_debugdata=mini.xz inlined"
    )
    #expect(try work.record("./inlined").share("main", "outer") > 0.95)
  }

  @Test(arguments: compilers) func aStrippedFunctionIsKnownByItsStart(compiler: String) throws {
    try work.build("stripped", with: compiler, "-rdynamic")
    let start = try work.run("nm stripped | sed -n 's/^0*\\(.*\\) t concealed$/\\1/p' | tr -d '\\n'; strip stripped")
      .output
    let stacks = try work.record("./stripped")
    #expect(
      isNear(stacks.share("main", "exported"), 0.33, within: 0.05)
        && isNear(stacks.share("main", "stripped+0x\(start)"), 0.67, within: 0.05))
    #expect(try work.run("shark report a.shk").output.contains("No symbols for stripped (6"))
  }

  @Test(arguments: ["-Wl,--build-id", "-Wl,--build-id=none"], ["", asOrdinaryUser])
  func aBinaryThatIsDeletedAndRebuiltKeepsItsNames(flags: String, user: String) throws {
    try work.build("shares", flags)
    try work.build("inlined", flags)
    try work.run(
      """
      \(user) ./shares 600 & target=$!
      await "grep -q shares /proc/$target/comm"
      mv shares launched; cp launched copy; mv copy shares; rm launched; cp inlined launched
      \(user) shark record -o attached.shk --pid $target --limit 300
      \(user) shark record -o a.shk -- sh -c './shares 3 & sleep 0.1; rm -f shares; cp inlined shares; wait'
      """)
    for file in ["attached.shk", "a.shk"] { #expect(try work.stacks(of: file).share("main", "sixty") > 0.45) }
  }

  @Test(arguments: ["-Wl,--build-id", "-Wl,--build-id=none"]) func aLibraryOverwrittenInPlaceNeverGetsTheNewNames(
    flags: String
  ) throws {
    try work.build("loader")
    try work.run(
      "gcc -O2 -g -shared -fPIC \(flags) $P/library.c -o used.so; gcc -O2 -g -shared -fPIC \(flags) -DNAME=other_work $P/library.c -o other.so"
    )
    let outcome = try work.run(
      "shark record -o a.shk -- sh -c './loader ./used.so ./used.so; : >used.so; sleep 0.3; cp other.so used.so; sleep 0.5'"
    )
    let stacks = try work.stacks()
    #expect(stacks.count("other_work") == 0 && stacks.total > 250)
    #expect(stacks.count("first_work") > 280 || outcome.errors.contains("used.so was overwritten"))
  }

  @Test(.enabled(if: isRoot, "namespaces need root")) func aContainersPathIsAnotherFileOutside() throws {
    for name in ["shares", "inlined", "jit"] { try work.build(name) }
    try work.run(
      """
      mkdir inside; cp inlined inside/app
      contained='mount -t tmpfs none inside && cp shares inside/app && exec inside/app'
      shark record -o a.shk -- unshare --mount --pid --fork sh -c "$contained 3"
      unshare --mount --pid --fork --kill-child sh -c "$contained 600" & target=$!
      shark record -o b.shk --pid $target --limit 300
      shark record -o c.shk -- unshare --mount --pid --fork sh -c 'mount -t tmpfs none /tmp && exec ./jit'
      """)
    for file in ["a.shk", "b.shk"] { #expect(try work.stacks(of: file).share("main", "sixty") > 0.45) }
    #expect(try work.stacks(of: "c.shk").share("main", "made at run time") > 0.9)
  }

  @Test func twoLibrariesAtOneAddress() throws {
    try work.build("loader")
    try work.run(
      "gcc -O2 -g -shared -fPIC $P/library.c -o one.so; gcc -O2 -g -shared -fPIC -DNAME=other_work $P/library.c -o two.so"
    )
    let addresses = try work.run("shark record -o a.shk -- ./loader ./one.so ./two.so").output.split(separator: "\n")
    try #require(addresses[0] == addresses[1])
    let stacks = try work.stacks()
    #expect(
      isNear(stacks.share("first_work"), 0.33, within: 0.05) && isNear(stacks.share("other_work"), 0.67, within: 0.05))
  }

  @Test(arguments: compilers) func forkWorkAndExecAtTheSameAddresses(compiler: String) throws {
    for name in ["fork_exec", "inlined"] { try work.build(name, with: compiler) }
    let stacks = try work.record("setarch -R ./fork_exec ./inlined")
    #expect(
      isNear(stacks.share("main", "before_exec"), 0.4, within: 0.05)
        && isNear(stacks.share("main", "outer"), 0.6, within: 0.05))
  }

  @Test(arguments: ["g++", "clang++"]) func cPlusPlusNames(compiler: String) throws {
    try work.run("\(compiler) -std=c++17 -O2 -g $P/templates.cpp -o templates")
    let stacks = try work.record("./templates")
    for name in ["grind<int>", "overloaded", "local"] {
      #expect(stacks.share("main", "names::engine::" + name) > 0.2, "\(stacks.testDescription)")
    }
    #expect(try isNear(Double(work.stacks("--only 'names::engine::overloaded(double)'").total), 50, within: 15))
    #expect(try work.run("shark report a.shk").output.contains("names::engine::overloaded(int)"))
  }

  @Test(arguments: ["", "-C symbol-mangling-version=v0"]) func rustNames(flags: String) throws {
    try work.run("rustc -O -g \(flags) $P/names.rs -o names")
    #expect(try work.record("./names").share("names::main", "names::engine::grind") > 0.9)
  }

  @Test(arguments: ["", "-g0"]) func aCompilersCopiesCountWithTheirFunction(flags: String) throws {
    try work.build("copies", "-O3 \(flags)")
    try work.run("nm copies | grep -q split.cold; nm copies | grep -q copied.constprop")
    try work.record("./copies")
    let rows = try work.json("report a.shk --weight count --no-inline").rows.items.filter { $0["self"].number > 40 }
    #expect(rows.map(\.name.text) == ["split", "copied"])
  }

  @Test(arguments: compilers, ["-g", ""]) func twoStaticFunctionsOfOneName(compiler: String, flags: String) throws {
    try work.run(
      "cp $P/statics.c a.c; { echo '#define SECOND'; cat a.c; } >b.c; \(compiler) -O2 \(flags) -I$P a.c b.c -o statics")
    try work.record("./statics")
    let rows = try work.json("report a.shk").rows.items.filter { $0.name.text == "helper" }
    #expect(rows.map { $0.file.text.suffix(3) } == ["b.c", "a.c"])
    #expect(try work.run("shark report a.shk").output.contains("helper (a.c)"))
  }

  @Test func twoStaticFunctionsAfterLinkTimeOptimisation() throws {
    try work.run("cp $P/statics.c a.c; { echo '#define SECOND'; cat a.c; } >b.c; gcc -O2 -flto -I$P a.c b.c -o statics")
    try work.record("./statics")
    #expect(try work.json("report a.shk").rows.items.count { $0.name.text == "helper" } == 2)
  }

  @Test func aPerfMapNamesJITCode() throws {
    try work.build("jit")
    try work.run("rm $(shark record -o a.shk -- ./jit)")
    #expect(try work.stacks().share("main", "made at run time") > 0.9)
    #expect(try work.run("rm $(shark record -o a.shk -- ./jit fifo)").errors.contains("not a plain file"))
    try work.record("./jit none")
    #expect(try work.run("shark report a.shk").output.contains("in JIT code with no names"))
  }

  @Test func nodeIsNamedWithJITAndSaysSoWithout() throws {
    try work.run(
      "echo 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }; fib(38)' >s.js")
    try work.run("shark record -o a.shk --jit -- node s.js")
    let stacks = try work.stacks()
    #expect(
      stacks.count { $0.last?.hasPrefix("fib ") == true && $0.first == "_start" } * 2 > stacks.total,
      "\(stacks.testDescription)")
    #expect(try !work.run("shark report a.shk").output.contains("--jit"))
    try work.record("node s.js")
    #expect(try work.run("shark report a.shk").output.contains("record with --jit"))
  }

  @Test func anInterpretersProfileSaysWhatWouldShowTheScript() throws {
    try work.record("/usr/bin/python3 -c 'sum(n * n for n in range(3000000))'", "--runtime-frames=false")
    #expect(
      try work.json("report a.shk").quality.warnings.items.contains {
        $0.text.contains("Python's interpreter") && $0.text.contains("--runtime-frames")
      })
  }
}
