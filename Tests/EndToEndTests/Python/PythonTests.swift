import Foundation
import Testing

struct PythonTests {
  private let work: Workspace

  init() throws { work = try Workspace.forPython() }

  private func expectTrue(_ stacks: Stacks, possible: Set<[String]>, as user: PythonUser) {
    let known = stacks.keeping(Set(possible.joined()))
    let wrong = known.count { frames in !possible.contains { $0.starts(with: frames) } }
    #expect(wrong * 1000 <= known.total, "\(known.lines)")
    // A checked read is refused whenever the machine is busy, so only the benchmark holds it to its target.
    #expect(known.total * 100 > stacks.total * (user.isOrdinary ? 50 : 98))
  }

  @Test(arguments: PythonUser.all) func framesAreThoseOfTheSamplesMoment(user: PythonUser) throws {
    let stacks = try work.recordPython("known.py calls 20 1", as: user, "--interval 500us")
    let possible: Set = [
      ["main", "calls", "light", "work", "first"], ["main", "calls", "heavy", "work", "second"], ["main", "nap"],
      ["rounds_for", "second"],
    ]
    // The interpreter's own `main` is not the script's.
    expectTrue(try work.stacks("--charge-interpreter"), possible: possible, as: user)
    let known = stacks.keeping(["light", "heavy", "work"])
    let heavy = Double(known.count("heavy", "work"))
    #expect(isNear(heavy / Double(known.count("work")), 0.75, within: 0.06))
    let quality = try work.json("report a.shk").quality
    #expect(Int(quality.python_unknown.number) == stacks.count(Stacks.unknownPython))
    #expect(quality.python_checked.number == (user.isOrdinary ? quality.python.number : 0))
  }

  @Test(arguments: PythonUser.all) func callbacksStandAmongTheNativeFrames(user: PythonUser) throws {
    let stacks = try work.recordPython("known.py callbacks 2 1", as: user, "--interval 500us")
    let possible: Set = [
      ["callbacks", "call_first", "on_first", "first"], ["callbacks", "call_second", "on_second", "second"],
      ["callbacks", "key"], ["callbacks", "numbers"], ["rounds_for", "second"],
    ]
    expectTrue(stacks, possible: possible, as: user)
    #expect(stacks.keeping(["call_first", "on_first", "first"]).count("call_first", "on_first", "first") > 20)
  }

  @Test(arguments: pythons) func framesHaveQualifiedNamesLinesAndLibraries(python: String) throws {
    let stacks = try work.recordPython("scenes.py names", as: PythonUser(python: python, isOrdinary: !isRoot))
    let inner = "Shop.total.<locals>.größe"
    let chain = stacks.keeping(["<module>", "names", "Shop.total", inner, "spin"])
    #expect(chain.count("<module>", "names", "Shop.total", "spin") > 150)
    #expect(chain.count("Shop.total", inner, "spin") > 50)

    for (name, library) in ["Shop.total": "shop", "names": "scenes.py"] {
      #expect(try work.json("report a.shk --focus-callers \(name)").row(name).library.text == library)
    }
    #expect(try work.stacks("--focus total").count { $0.first != "Shop.total" } == 0)
    #expect(try work.stacks("--charge-library shop").count("Shop.total") == 0)
    let lines = try work.json("report a.shk --granularity line --focus-callers größe").rows
    #expect(Int(lines[0].line.number) == (try work.line(of: "# inner", in: "shop/cart.py")))
    #expect(lines[0].file.text == work.path + "/shop/cart.py")
    #expect(try work.run("shark annotate a.shk Shop.total").output.contains(/\d%.* natives\.spin\(\n/))
  }

  @Test(arguments: PythonUser.all) func threadsChildrenGeneratorsAndCoroutines(user: PythonUser) throws {
    let stacks = try work.recordPython("scenes.py everywhere", as: user)
    let names: Set = ["everywhere", "Thread.run", "in_thread", "spawn_main", "in_child", "generator", "outer", "inner"]
    let known = stacks.keeping(names.union(["spin"]))
    #expect(known.count("Thread.run", "in_thread", "spin") > 40)
    #expect(known.count("everywhere", "in_child", "spin") > 40 && known.count("spawn_main", "in_child", "spin") > 40)
    #expect(known.count("everywhere", "generator", "spin") > 40)
    #expect(known.count("everywhere", "outer", "inner", "spin") > 40)
  }

  @Test(.enabled(if: hasShortSlices, "it needs Linux 6.12")) func aCheckedReadVariesTheInterval() throws {
    let user = PythonUser(python: "/usr/bin/python3", isOrdinary: true)
    _ = try work.recordPython("known.py loops 50 1", as: user)
    let gaps = "SELECT start - lag(start) OVER (ORDER BY start) AS gap FROM events"
    let row = try work.json("query a.shk 'SELECT avg(gap < 900000) AS short FROM (\(gaps))'").rows[0]
    // A steady timer has none that short, and a varied one nearly a third.
    #expect(row.short.number > 0.1)
  }

  @Test func threadsThatInheritAVariedIntervalWeighTheirOwnTime() throws {
    _ = try work.recordPython("scenes.py one_by_one", as: PythonUser(python: "/usr/bin/python3", isOrdinary: true))
    let sums = "SELECT sum(weight) AS time FROM events WHERE tid != pid GROUP BY tid"
    let times = try work.json("query a.shk '\(sums)'").rows.items.map(\.time.number)
    #expect(times.count == 4 && times.allSatisfy { isNear($0, 200e6, within: 20e6) }, "\(times)")
  }

  @Test(arguments: PythonUser.all) func codeAtAReusedAddressHasItsOwnName(user: PythonUser) throws {
    let stacks = try work.recordPython("scenes.py short_lived", as: user)
    let known = stacks.keeping(["only_first", "only_secon", "first", "second"])
    #expect(known.count("only_first", "first") > 10 && known.count("only_secon", "second") > 10)
    #expect(known.count("only_first", "second") + known.count("only_secon", "first") == 0)
  }

  @Test(arguments: PythonUser.all) func aCutNativeStackKeepsAllItsPythonFrames(user: PythonUser) throws {
    let stacks = try work.recordPython("scenes.py deep", as: user, "--stack-bytes 8192")
    let known = stacks.keeping(["[truncated]", "deep", "descend", "spin"])
    let whole = ["[truncated]", "deep"] + Array(repeating: "descend", count: 301) + ["spin"]
    #expect(known.count("spin") > 20 && known.count { $0 == whole } == known.count("spin"))
  }

  @Test(arguments: PythonUser.all) func aRunningServersWaitsHaveTheirFrames(user: PythonUser) throws {
    try work.run(
      """
      \(user.prefix) \(user.python) -B scenes.py server &
      await '[ -e ready ]'
      \(user.prefix) shark record -o a.shk --config all-thread-states --pid $! --duration 600ms
      """)
    let blocked = try work.stacks("--state blocked --weight time").keeping(["hang", "hog", "[waiting for the GIL]"])
    #expect(blocked.count("hang") > 500_000_000 && blocked.count("hang", "[waiting for the GIL]") == 0)
    #expect(try work.stacks("--state running").count("hog") > 100)
    let hasGIL = try work.run("\(user.python) -VV").output.contains("free-threading") == false
    #expect((blocked.count("hog", "[waiting for the GIL]") > 200_000_000) == hasGIL)
    #expect(try work.run("shark report a.shk --view waits").output.contains("GIL") == hasGIL)
  }

  @Test(.enabled(if: canTrace, "a system trace needs root"), arguments: pythons)
  func systemCallsHaveTheirFrames(python: String) throws {
    try work.run("shark record -o a.shk --config system-trace -- \(python) -B scenes.py writes")
    let writes = try work.stacks("--series syscalls --event write --weight count")
    let withStack = writes.total - writes.count("[no stack]")
    // In a burst, stacks can outrun the recorder.
    #expect(withStack > 100 && writes.count("write_few") + writes.count("write_many") == withStack)
    #expect(writes.count("write_few") <= 100 && writes.count("write_many") <= 300)
  }

  @Test(arguments: pythons) func allocationsHaveTheirFrames(python: String) throws {
    let job = "\(python) -B scenes.py allocations"
    try work.run("shark record -o a.shk --config python-alloc-trace -- \(job)")
    let large = try work.stacks("--weight bytes").count("large_blocks")
    #expect(isNear(Double(large), 2 * 50 * 100_000, within: 50_000))
    let lines = try work.json("report a.shk --weight count --granularity line --focus-callers small_objects").rows
    let small = Double(try work.line(of: "# small", in: "scenes.py"))
    // The call may also allocate for its arguments, and the loop makes the numbers.
    #expect((lines.items.first { $0.line.number == small }?["self"].number ?? 0) >= 20_000)
    #expect(try work.json("report a.shk").quality.python_unknown.number < 100)

    try work.run("shark record -o a.shk --config malloc-trace -- \(job)")
    #expect(try work.stacks("--weight count").count("small_objects") < 100)
    // A free-threaded build takes even its large blocks from mimalloc.
    let usesMalloc = try work.run("\(python) -VV").output.contains("free-threading") == false
    #expect((try work.stacks("--weight bytes").count("large_blocks") >= 2 * 50 * 100_000) == usesMalloc)
  }

  @Test func textChargesTheInterpreterUnlessToldOtherwise() throws {
    try work.record("/usr/bin/python3 -B scenes.py names")
    let evaluator = "_PyEval_EvalFrameDefault"
    let text = try work.run("shark report a.shk --view tree").output
    #expect(
      text.contains("--charge-interpreter, by default") && text.contains("Shop.total") && !text.contains(evaluator))
    for flags in ["--charge-interpreter=false", "--charge-kernel", "--format csv", "--format markdown"] {
      #expect(try work.run("shark report a.shk --view tree \(flags)").output.contains("EvalFrameDefault"), "\(flags)")
    }
    #expect(!text.contains("No symbols for python"))
    #expect(try work.run("shark report a.shk --view callers \(evaluator)").output.contains("Shop.total"))
    let charged = try work.stacks("--charge-interpreter")
    #expect(charged.count(evaluator) == 0 && charged.count("names", "Shop.total") > 200 && charged.count("spin") > 200)
  }

  @Test func theSwitchTurnsItOff() throws {
    let stacks = try work.record("/usr/bin/python3 -B scenes.py names", "--runtime-frames=false")
    #expect(stacks.count("spin") > 300 && stacks.count("Shop.total") + stacks.count(Stacks.unknownPython) == 0)
  }

  @Test func twoCheckoutsHaveTheSameFunctions() throws {
    try work.run(
      """
      mkdir old new; cp -r scenes.py shop old; cp -r scenes.py shop new
      sed -i '1i # A new line.' new/shop/cart.py
      for side in old new; do shark record -o $side.shk -- /usr/bin/python3 -B $side/scenes.py names; done
      """)
    let rows = try work.json("diff old.shk new.shk --focus-callers total").rows.items
    let row = try #require(rows.first { $0.name.text == "Shop.total" })
    #expect(rows.count { $0.name.text.hasPrefix("Shop.total") } == 1)
    #expect(row.before.number > 2e8 && row.after.number > 2e8)
  }

  @Test func anEmbeddedInterpreterIsFound() throws {
    try work.build("embedder")
    let library = try work.run(
      "/usr/bin/python3 -c 'import sysconfig as s; print(end=s.get_config_var(\"INSTSONAME\"))'")
    let code = "import sys; sys.path.append(\".\"); import scenes; scenes.names()"
    let stacks = try work.record("./embedder \(library.output) '\(code)'")
    #expect(stacks.keeping(["main", "names", "Shop.total", "spin"]).count("main", "names", "Shop.total", "spin") > 200)
  }

  @Test(.enabled(if: isRoot, "new namespaces need root")) func aContainersFilesAndIDsAreItsOwn() throws {
    let inside = "mount -t tmpfs none /mnt; cp -r scenes.py shop /mnt; /usr/bin/python3 -B /mnt/scenes.py names"
    try work.record("unshare --pid --fork --mount-proc sh -c '\(inside)'")
    let row = try work.json("report a.shk --focus-callers Shop.total").row("Shop.total")
    #expect(row.total.number > 3e8 && row.library.text == "shop")
  }

  @Test func debiansOwnKernelAndWholeMachines() throws {
    try work.run(
      """
      library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
      export GUEST_FILES="$(echo /usr/lib/*/libbpf.so.1 $library/os.py $library/encodings/*.py)"
      '\(projectRoot)/Scripts/run-in-guest' $P/guest_python.sh .bin/shark /usr/bin/python3 $(command -v setpriv)
      """, timeout: 300)
    for file in ["root.shk", "all.shk"] {
      #expect(try work.stacks("--charge-interpreter", of: file).count("<module>", "spin") > 20, "\(file)")
      #expect(try work.json("info \(file)").quality.python_checked.number == 0, "\(file)")
    }
    // An emulated CPU can be held up between a stack and its Python frames, which are then too late to be paired.
    let calls = try work.stacks("--series syscalls --event getppid --weight count", of: "trace.shk")
    let read = calls.count("<module>", "call")
    #expect(read > 0 && read + calls.count(Stacks.unknownPython) + calls.count("[no stack]") == 20, "\(calls.lines)")
    let quality = try work.json("info user.shk").quality
    // With no short slice, most reads are refused. Each sample must still be counted as one or the other.
    let stacks = try work.stacks("--charge-interpreter", of: "user.shk")
    #expect(stacks.count("<module>", "spin") + stacks.count(Stacks.unknownPython) > 20)
    #expect(Int(quality.python_unknown.number) == stacks.count(Stacks.unknownPython))
    #expect(quality.python_checked.number == quality.python.number)
  }

  @Test func anUnknownVersionIsNamed() throws {
    try work.build("future_python", "-rdynamic")
    let stacks = try work.record("./future_python")
    #expect(stacks.count("_PyEval_EvalFrameDefault") > 50 && stacks.count(Stacks.unknownPython) == 0)
    #expect(try work.run("shark report a.shk").output.contains("Python 3.99"))
  }
}
