import Foundation
import Testing

/// An emulated JVM takes several seconds to start, and to compile its loops.
private let slowness = isEmulated ? 10 : 1
private let newJDK = projectRoot + "/.build/jdk/bin"

struct JavaProfileTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  private func expectThreeToOne(_ stacks: Stacks) {
    let (three, one) = (
      stacks.count("demo.Shares.work", "demo.Shares.three"), stacks.count("demo.Shares.work", "demo.Shares.one")
    )
    #expect(isNear(Double(three) / Double(max(1, one)), 3, within: 0.3), "\(three):\(one)")
  }

  @Test func countedLoopsAreBlamedUnderAWrapperScript() throws {
    let java = try work.buildJava("Shares", "-XX:+UseSerialGC")
    try work.run(
      "\(asOrdinaryUser) shark record --config java-time-profile -o a.shk -- sh -c '\(java) \(4 * slowness); true'")
    expectThreeToOne(try work.stacks("--thread 'a worker with a long name'"))
    let report = try work.json("report a.shk")
    #expect(report.row("demo.Shares.three").library.text == "demo" && report.quality.unseen.number < 0.2)
    #expect(report.quality.sampled_time.number < report.quality.accounted_time.number * 1.1)
    #expect(try !work.run("shark report a.shk --by cpu").output.contains("unknown CPU"))
    let lines = try work.json("annotate a.shk demo.Shares.three")["rows"].items
    #expect(lines.max { $0["self"].number < $1["self"].number }?.source.text.hasSuffix("// hot line") == true)
    try work.run("shark record -o plain.shk -- \(java) 0.5")
    #expect(try work.run("shark report plain.shk").output.contains("java-time-profile"))
  }

  @Test func nativeCodeAndTheJVMsOwnThreadsShareTheTree() throws {
    try work.build("jni", with: "gcc", "-shared -fPIC; mv jni libspin.so")
    let stacks = try work.record(try work.buildJava("Native", "-XX:+UseG1GC"), "--config java-time-profile")
    #expect(stacks.count("demo.Native.main", "demo.Native.spin", "Java_demo_Native_spin", "below_jni") > 200)
    #expect(try work.stacks("--thread '/^GC Thread/'").total > 0 && work.stacks("--thread '/^C2 Compiler/'").total > 0)
    #expect(stacks.count("java.util.ComparableTimSort.sort") > 20)
    #expect(try work.stacks("--charge-library java.util").count { $0.contains { $0.hasPrefix("java.util.") } } == 0)
    #expect(try work.stacks("--charge-system").count { $0 == ["demo.Native.main", "demo.Native.sort"] } > 50)
    let unwalked = try work.json("report a.shk").quality.anomalies["samples_that_the_JVM_could_not_walk"].number
    #expect(stacks.count { $0.contains { $0.hasPrefix("[not walked") } } == (unwalked.isNaN ? 0 : Int(unwalked)))
  }

  @Test func theInterpretersEntryCodeKeepsItsCallers() throws {
    try work.record(try work.buildJava("Tiny", "-Xint -XX:+UseSerialGC"), "--config java-time-profile")
    let stacks = try work.stacks("--thread worker")
    #expect(stacks.total > 500 && stacks.share("demo.Tiny.calls") > 0.97, "\(stacks.testDescription)")
    #expect(stacks.count("demo.Tiny.next") == stacks.count("demo.Tiny.calls", "demo.Tiny.next"))
  }

  @Test(.enabled(if: FileManager.default.fileExists(atPath: newJDK), "Java 21 comes from conda-forge, by micromamba"))
  func aVirtualThreadHasAllItsCallersOrIsCut() throws {
    let stacks = try work.record(newJDK + "/" + (try work.buildJava("Parked")), "--config java-time-profile")
    let working = stacks.lines.filter { $0.frames.contains("demo.Parked.work") }
    #expect(working.allSatisfy { $0.frames.contains("demo.Parked.request") != ($0.frames[0] == "[truncated]") })
    let whole = stacks.count { $0.contains("demo.Parked.request") && $0.contains("demo.Parked.before") }
    #expect(whole > 100 && whole * 10 > stacks.count("demo.Parked.before") * 9, "\(stacks.testDescription)")
    let cut = stacks.count { $0[0] == "[truncated]" && $0.contains("demo.Parked.work") }
    let report = try work.run("shark report a.shk --width 0").output
    #expect(cut > 30 && report.contains("virtual threads that have parked"), "\(report)")
  }

  @Test func attachingLeavesTheJVMRunningAndSilent() throws {
    try work.run(
      """
      \(asOrdinaryUser) \(try work.buildJava("Shares")) 100 >out & await grep -q ready out
      chmod 700 .bin
      shark record --config java-time-profile --pid $! --duration \(5 * slowness)s -o a.shk
      kill -0 $!; test "$(cat out)" = ready
      await '! ls -l /proc/$!/fd | grep -q "perf_event\\|memfd:shark"'
      """)
    expectThreeToOne(try work.stacks("--thread 'a worker with a long name'"))
  }

  @Test(.enabled(if: isRoot, "only root samples the kernel")) func rootSeesWhichMethodOfAnotherUserIsInTheKernel()
    throws
  {
    try work.record("\(asOrdinaryUser) \(try work.buildJava("Reads"))", "--config java-time-profile")
    #expect(try work.json("report a.shk --all-branches").row("demo.Reads.read").total.number > 400e6)
  }

  @Test func whatCannotBeProfiledIsRefused() throws {
    let java = try work.buildJava("Shares", "@flags")
    let outcome = try work.run(
      """
      try() { status=0; shark record -o a.shk --config "$@" || status=$?; test $status = 125; }
      sleep 100 & try java-time-profile --pid $!; kill -0 $!
      echo -XX:+DisableAttachMechanism >flags; \(java) 100 >out & await grep -q ready out
      try java-time-profile --pid $!; try java-call-trace --include demo --pid $!
      kill -0 $!; test "$(cat out)" = ready; kill $!
      try java-time-profile -- true; try java-call-trace -- true
      try java-call-trace --include Shares -- \(java) 0
      rm .bin/libshark-java.so; try java-time-profile -- true
      """)
    for cause in [
      "not a JVM", "attaching disabled", "only on a command", "started no JVM", "which classes", "no method of Shares",
      "was not built",
    ] {
      #expect(outcome.errors.contains(cause))
    }
  }

  @Test func aRecordingThatReachedNoJVMCannotPassAGate() throws {
    try work.run("! shark record -o a.shk --config java-alloc-trace -- true")
    let outcome = try work.attempt("shark diff a.shk a.shk --fail-above 2%")
    #expect(outcome.status == 2 && outcome.errors.contains("No JVM loaded the agent"))
  }

  @Test func objectsAreScaledToTheirTotals() throws {
    try work.record(try work.buildJava("Garbage"), "--config java-alloc-trace")
    func share(_ flags: String, _ name: String, of expected: Double, key: String = "self") throws -> Double {
      try work.json("report a.shk \(flags)").row(name)[key].number / expected
    }
    #expect(isNear(try share("", "demo.Garbage.drop", of: 200_000 * 4112), 1, within: 0.1))
    #expect(isNear(try share("--weight count", "demo.Garbage.drop", of: 200_000), 1, within: 0.1))
    #expect(isNear(try share("--view classes", "byte[]", of: 200_000, key: "count"), 1, within: 0.1))
    #expect(isNear(try share("--weight live-bytes", "demo.Garbage.keep", of: 25_000 * 4112), 1, within: 0.2))
    #expect(try work.stacks("--weight live-bytes").count("demo.Garbage.drop") < 200_000)
    #expect(try work.stacks("--thread main").count("demo.Garbage.drop") > 0)
  }

  @Test func callsAreCountedExactlyThroughExceptions() throws {
    let java = try work.buildJava("Calls")
    let traced = try work.run("shark record --config java-call-trace --include demo.Calls -o a.shk -- \(java)")
    #expect(
      try traced.output == work.run(java).output && traced.errors.contains("Tracing slowed the program by an estimated")
    )
    let stacks = try work.stacks()
    func calls(_ chain: String...) -> Int {
      stacks.count { $0 == ["demo.Calls.main"] + chain.map { "demo.Calls" + $0 } }
    }
    #expect(stacks.count("demo.Calls.fib") == 21_891 + 50 && calls(".fib") == 1 + 50 && calls(".choose") == 12_345)
    #expect(
      calls("$Derived.<init>", "$Base.<init>") == 100 && calls("$Derived.compareTo") == 50 && calls(".leaf") > 12_000)
    let nap = try work.json("report a.shk").row("demo.Calls.nap")
    #expect(nap.calls.number == 1 && nap["self"].number >= 300e6)
    #expect(try work.run("shark report a.shk --top 0").output.contains("demo.Calls$Base.<init>"))
  }

  @Test func everyClassOfTheCompilerStillVerifies() throws {
    let java = try work.buildJava("LoadAll", "-Xverify:all") + " jdk.compiler"
    let traced = try work.run("shark record --config java-call-trace --include com.sun,java.util -o a.shk -- \(java)")
    #expect(try traced.output == work.run(java).output && !traced.errors.contains("not traced"))
    #expect(try work.stacks().count("java.util.HashMap.put") > 100)
  }

  @Test(arguments: ["java-time-profile --interval 100us", "java-alloc-trace --sample-bytes 8k"])
  func aJVMOutlivesRepeatedAttachesAndKilledRecorders(config: String) throws {
    try work.run(
      """
      \(try work.buildJava("Churn", "-Xmx64m")) >out & jvm=$!; await grep -q ready out
      for round in 1 2 3; do
        rm -f b.shk; shark record --config \(config) --pid $jvm -o b.shk & await '[ "$(samples b.shk)" -gt 0 ]'
        shark record --config \(config) --pid $jvm -o c.shk 2>refusal && exit 1
        grep -q 'another Shark' refusal; kill -KILL $!; wait $! || true
        shark record --config \(config) --pid $jvm --duration 500ms -o a.shk
      done
      touch stop; wait $jvm; test "$(tail -1 out)" = done
      """)
    let stacks = try work.stacks()
    #expect(stacks.count("demo.Churn$Victim.run") > 0 && stacks.share("[unknown Java method]") < 0.05)
  }

  @Test func aTracedJVMOutlivesItsRecorder() throws {
    try work.run(
      """
      shark record --config java-call-trace --include demo -o a.shk -- \(try work.buildJava("Churn")) >out &
      await 'shark report a.shk --format folded 2>/dev/null | grep -q "Victim.run;.*Victim.down"'
      kill -KILL $!; sleep 0.3; touch stop; await grep -q done out
      """)
    #expect(try work.stacks("--flatten-recursion").count("demo.Churn$Victim.run", "demo.Churn$Victim.down") > 0)
  }
}
