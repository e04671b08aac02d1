import Testing

extension Workspace {
  func traceHeap(_ command: String, _ flags: String = "", as prefix: String = "") throws {
    try run("\(prefix) shark record -o a.shk --config malloc-trace \(flags) -- \(command)")
  }

  /// The self weight of each of these functions.
  func heap(_ weight: String, _ names: String..., flags: String = "", of file: String = "a.shk") throws -> [Double] {
    let report = try json("report \(file) --weight \(weight) \(flags)")
    return names.map { report.row($0).value == nil ? 0 : report.row($0)["self"].number }
  }
}

@Suite struct MallocTraceTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("heap")
  }

  @Test func everyWeightIsExactWithoutRootOrPerfEvents() throws {
    try work.build("deny_perf")
    try work.traceHeap("./heap", as: "\(asOrdinaryUser) ./deny_perf")
    #expect(
      try work.heap("live-bytes", "leak", "grow", "every_form", "before_main", "spike", "pair") == [
        1_234_000, 70_001, 700, 555, 0, 0,
      ])
    #expect(try work.heap("peak-bytes", "spike", "leak", "every_form") == [20 * 0x1p20, 1_234_000, 0])
    #expect(
      try work.heap("count", "grow", "pair") == [8, 1000] && work.heap("temporary", "pair", "leak") == [1000, 0])
    #expect(try work.json("report a.shk --weight count").total.number == 2026 && work.stacks().share("_start") > 0.99)
    #expect(try work.heap("count", "spike", "leak", flags: "--where 'size>1M'") == [10, 0])
    #expect(
      try work.heap("count", "spike", "leak", "pair", flags: "--where 'lifetime>=20ms' --where size!=32") == [
        10, 1000, 0,
      ])

    let heap = try work.json("report a.shk --view heap").heaps[0]
    #expect(try heap.peak.number == work.json("report a.shk --weight peak-bytes").total.number)
    #expect(try work.heap("live-bytes", "spike", flags: "--to \(Int(heap.peak_time.number) + 1)ns") == [20 * 0x1p20])
    let histograms = try work.json("report a.shk --view allocations")
    #expect(histograms.row("never freed").count.number == 1009 && histograms.row("≤ 2.00 MiB").count.number == 10)
    try work.run(
      """
      for format in txt json csv md; do for view in heap allocations; do shark report a.shk --view $view -o $view.$format; done; done
      shark report a.shk --view heap -o heap.svg; shark report a.shk --weight live-bytes -o flame.svg
      /usr/bin/python3 $P/check_formats.py *.json *.csv *.md *.svg
      """)
  }

  @Test func whatTheRuntimesKeepIsNoLeak() throws {
    try work.run(
      """
      g++ -O2 -g -pthread $P/runtime_buffers.cpp -o buffers
      shark record --config malloc-trace -o a.shk -- ./buffers >said
      shark record --config malloc-trace -o threaded.shk -- ./buffers thread >>said
      """)
    #expect(try work.read("said") == "hello\nbye root\nhello\nbye root\n")
    func valgrind(_ flags: String) throws -> Double {
      let summary = try work.run("valgrind \(flags) ./buffers").errors
      return try #require(
        summary.firstMatch(of: /in use at exit: ([\d,]+)/).flatMap { Double($0.1.filter(\.isNumber)) })
    }
    let leaks = try work.json("report a.shk --weight live-bytes")
    let all = try work.json("report a.shk --weight live-bytes --runtime-buffers").total.number
    #expect(try leaks.total.number == 1000 && valgrind("") == 1000 && leaks.set_aside.number == all - 1000)
    #expect(try isNear(all, valgrind("--run-libc-freeres=no --run-cxx-freeres=no"), within: 1000))
    #expect(try work.run("shark report a.shk --weight live-bytes").output.contains("Set aside: "))
    try work.run("shark merge a.shk a.shk -o both.shk")
    #expect(try work.json("report both.shk --weight live-bytes").total.number == 2000)

    let threaded = try work.stacks("--weight live-bytes", of: "threaded.shk")
    #expect(threaded.count("leak") == 1000 && threaded.count("_dl_init") == 0, "\(threaded.testDescription)")
    #expect(try work.json("report threaded.shk --weight live-bytes").set_aside.number > 72_704)
  }

  @Test func threeMillionPairsLeaveNothing() throws {
    try work.traceHeap("./heap pairs 750000 4")
    #expect(try work.heap("count", "pair") == [3e6] && work.heap("live-bytes", "pair") == [0])
  }

  @Test func blocksPassBetweenThreadsWhileTheProgramForks() throws {
    try work.traceHeap("./heap share 100000")
    #expect(try work.heap("count", "share") == [800_000] && work.heap("live-bytes", "share") == [0])
    #expect(try work.stacks().count { $0.contains("main") && $0.last == "in_child" } == 40)
    #expect(try work.json("info a.shk").processes.number == 41)
  }

  @Test func aCrashAndAnExecKeepWhatCameBefore() throws {
    #expect(try work.attempt("shark record -o a.shk --config malloc-trace -- ./heap crash").status == 137)
    #expect(try work.heap("live-bytes", "leak") == [1_234_000])
    try work.traceHeap("./heap exec")
    #expect(try work.heap("live-bytes", "leak", "grow") == [1_234_000, 0] && work.heap("count", "grow") == [8])
  }

  @Test func aLibraryInThePlaceOfAnotherHasItsOwnStacks() throws {
    try work.run(
      """
      echo 'void *malloc(unsigned long); void *volatile kept; void allocate(void) { volatile char room[ROOM]; room[0] = 0; kept = malloc(ROOM); }' >l.c
      gcc -O2 -shared -fPIC -DROOM=1000 l.c -o first.so; gcc -O2 -shared -fPIC -DROOM=2000 l.c -o second.so
      """)
    try work.traceHeap("./heap load")
    let rows = try work.json("report a.shk --only allocate").rows.items
    #expect(rows.map { "\($0.library.text) \($0["self"].number)" } == ["second.so 2000.0", "first.so 1000.0"])
    #expect(try work.stacks().count("main", "load", "allocate") == 2)
  }

  @Test(arguments: compilers, ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
  func newAndOddFramesHaveTheirCallers(compiler: String, allocator: String) throws {
    try work.run("\(compiler == "gcc" ? "g++" : "clang++") -O2 -g $P/heap_frames.cpp -o frames")
    try work.traceHeap("./frames", as: "LD_PRELOAD=\(allocator)")
    #expect(try work.heap("bytes", "with_new") == [1128] && work.heap("live-bytes", "with_new") == [1000])
    let stacks = try work.stacks()
    #expect(stacks.count("main", "dynamic", "realigned", "innermost") == 100, "\(stacks.testDescription)")
    #expect(stacks.count { $0.contains("handler") && $0.contains("main") } == 1)
  }

  @Test func rustAndSwiftEndInTheirOwnFunctions() throws {
    try work.run(
      """
      echo '#[inline(never)] fn keep() { std::mem::forget(vec![1u8; 77777]); } fn main() { keep() }' >r.rs
      rustc -g r.rs
      printf 'final class C { var a = 0, b = 0 }\\n@inline(never) func keep() -> C { C() }\\nvar all: [C] = []\\nfor _ in 0..<100 { all.append(keep()) }' >main.swift
      swiftc -O -g main.swift -o s
      """, timeout: 300)
    try work.traceHeap("sh -c './r; ./s'")
    #expect(try work.json("report a.shk --weight live-bytes --only r::keep").total.number == 77_777)
    #expect(try work.heap("count", "keep()", flags: "--no-inline --process s") == [100])
  }

  @Test func theProgramRunsAsItWouldAndOutlivesItsRecorder() throws {
    try work.traceHeap("./heap same")
    try work.run(
      """
      shark record -o a.shk --config malloc-trace -- ./heap outlive 500000 & await test -e ready
      await 'shark report a.shk --format folded | grep -q before_main'
      kill -STOP $!; touch go; sleep 0.3; kill -KILL $!
      await test -e done
      """)
    #expect(try work.heap("live-bytes", "before_main") == [555])
    #expect(try !work.run("ldd .bin/libshark-heap.so").output.contains("swift"))
  }

  @Test(arguments: ["", "-no-pie -fno-pie"]) func regionsAndSignpostsAreExact(flags: String) throws {
    try work.build("heap", flags)
    try work.traceHeap("./heap regions")
    #expect(try work.json("report a.shk --during leaking").total.number == 1_234_000)
    try work.run("shark record -o out --config malloc-trace --paused --batch -- ./heap regions")
    #expect(try work.json("report out/one.shk --weight live-bytes").total.number == 1_234_700)
  }

  @Test func samplesGiveUnbiasedTotals() throws {
    try work.traceHeap("sh -c './heap pairs 4000000; ./heap leak 100000; ./heap'", "--sample-bytes 32k")
    // About 3,800 samples each, so a tenth is six standard deviations.
    #expect(try isNear(work.heap("count", "pair")[0], 4e6, within: 4e5) && work.heap("live-bytes", "pair") == [0])
    #expect(isNear(try work.heap("live-bytes", "leak")[0], 1.246e8, within: 1.2e7))
    #expect(
      try work.heap("bytes", "spike") == [20 * 0x1p20] && work.run("shark report a.shk").output.contains("estimates"))
  }

  @Test func oneRunASideFailsAGateOnOneAllocation() throws {
    try work.run("for n in 1000 1001; do shark record -o $n.shk --config malloc-trace -- ./heap leak $n; done")
    #expect(try work.attempt("shark diff 1000.shk 1001.shk --weight live-bytes --fail-above 0%").status == 1)
    try work.run("shark diff 1000.shk 1000.shk --weight peak-bytes --fail-above 0% --fail-unsure")
    #expect(
      try work.json("bench --runs 2 --config malloc-trace --weight count './heap leak' './heap leak 1500'").row("leak")
        .change.number == 500)
  }

  @Test func whatGoesUnseenIsSaid() throws {
    try work.traceHeap("./heap mapped")
    #expect(try work.run("shark report a.shk").output.contains("went unseen"))
    try work.traceHeap("./heap leak 100000")
    #expect(try work.json("report a.shk").quality.warnings.items.isEmpty)
    try work.traceHeap("/usr/bin/python3 -c 'a = [str(i) for i in range(10**6)]'")
    #expect(try work.json("report a.shk").quality.warnings.items.contains { $0.text.contains("python-alloc-trace") })
    try work.run("GOCACHE=$PWD/cache CGO_ENABLED=0 go build -o go $P/goroutine.go", timeout: 300)
    for command in ["./go", "sh -c 'exec ./go'"] {
      #expect(
        try work.attempt("shark record -o a.shk --config malloc-trace -- \(command)").errors.contains("page-faults"),
        "\(command)")
    }
  }

  @Test func totalsAgreeWithValgrind() throws {
    let job = "/usr/bin/python3 -S -c 'a = [str(i) for i in range(20000)]'"
    try work.traceHeap(job, as: "PYTHONMALLOC=malloc PYTHONHASHSEED=0")
    let summary = try work.run(
      "PYTHONMALLOC=malloc PYTHONHASHSEED=0 valgrind --undef-value-errors=no \(job) 2>&1 | grep 'total heap' | tr -d ,")
    let theirs = summary.output.split(separator: " ").compactMap { Double($0) }
    try #require(theirs.count == 3)
    #expect(isNear(try work.json("report a.shk --weight count").total.number, theirs[0], within: theirs[0] / 100))
    #expect(isNear(try work.json("report a.shk").total.number, theirs[2], within: theirs[2] / 100))
  }
}
