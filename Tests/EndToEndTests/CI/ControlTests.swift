import Testing

@Suite struct ControlTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("shares")
  }

  func files(in folder: String) throws -> [String] {
    try work.run("ls -A \(folder)").output.split(separator: "\n").map(String.init)
  }

  @Test(arguments: [
    "touch go; shark record --paused --batch -o out/deep -- ./regions",
    "./regions & shark record --paused --batch -o out/deep --pid $! 2>log & await grep -q recording log; touch go; wait",
  ])
  func aProgramsRegionsAreExact(script: String) throws {
    try work.build("regions")
    try work.run(script)
    #expect(
      try files(in: "out") == ["deep"]
        && files(in: "out/deep") == ["___escape.shk", "parse.shk", "parse_002.shk", "session_001.shk"])
    for name in try files(in: "out/deep") {
      let stacks = try work.stacks(of: "out/deep/" + name)
      #expect(
        stacks.share("inside") > 0.98 && isNear(Double(stacks.total), 200, within: 25),
        "\(name): \(stacks.testDescription)")
    }
  }

  @Test func theHeaderWorksInEachLanguageAndDoesNothingAlone() throws {
    try work.build("regions")
    try work.run(
      """
      touch go; ./regions
      I=$P/../../Sources/CShark/include
      printf '#include <shark.h>\\nint main(void) { shark_start("c"); shark_heartbeat(); shark_stop(); return 0; }\\n' >main.c
      gcc -std=c99 -pedantic -Wall -Wextra -Werror -I$I main.c -o from-c
      clang++ -x c++ -masm=intel -Wall -Wextra -Werror -O2 -I$I main.c -o from-cpp
      printf 'import Shark\\nshark_start("swift")\\nshark_heartbeat()\\nshark_snapshot(nil)\\nshark_stop()\\n' >main.swift
      swiftc -I$I main.swift -o from-swift
      shark record --paused --batch -o out -- sh -c './from-c; ./from-cpp; ./from-swift'
      """)
    #expect(try files(in: "out") == ["c.shk", "c_002.shk", "snapshot.shk", "swift.shk"])
  }

  @Test func aScriptAndSignalsSteerABatch() throws {
    let outcome = try work.run(
      """
      ./shares 600 & target=$!
      shark record --paused --batch -o out --pid $target & recorder=$!
      shark control start load --pid $recorder; sleep 0.3
      test -s "$(shark control stop --pid $target)"; samples out/load.shk
      shark control stop --pid $recorder || echo refused
      kill -USR1 $recorder; sleep 0.3; kill -USR2 $recorder; await test -s out/snapshot.shk
      kill -USR1 $recorder; await test -s out/session_001.shk
      shark control start --pid $recorder; test -s "$(shark control finish last --pid $recorder)"
      wait $recorder; kill -0 $target
      """)
    #expect(Int(outcome.output.prefix(while: \.isNumber)) ?? 0 > 20 && outcome.output.hasSuffix("refused\n"))
    #expect(try files(in: "out") == ["last.shk", "load.shk", "session_001.shk", "snapshot.shk"])
  }

  @Test func aCommandThatFinishesItsOwnRecordingRunsOnAndKeepsItsStatus() throws {
    let outcome = try work.attempt(
      "shark record -o a.shk -- sh -c './shares 1; shark control finish; sleep 0.2; exit 7'")
    #expect(try outcome.status == 7 && work.stacks().count("sixty") > 30)
  }

  @Test func aPausedRecordingKeepsOnlyWhatWasAskedFor() throws {
    try work.build("inlined")
    let stacks = try work.record(
      "sh -c './inlined; shark control start; ./shares 2; shark control snapshot half; shark control stop; ./inlined'",
      "--paused")
    #expect(stacks.count("outer") == 0 && isNear(Double(stacks.count("main", "sixty")), 120, within: 20))
    #expect(try work.stacks(of: "a_half.shk").count("main", "sixty") == stacks.count("main", "sixty"))
  }

  @Test(.enabled(if: isRoot, "other users need root")) func onlyTheRecordersAndTheTargetsUsersHaveControl() throws {
    let outcome = try work.run(
      """
      \(asOrdinaryUser) ./shares 600 & target=$!
      await "grep -q shares /proc/$target/comm"
      shark record --window 1s -o a.shk --pid $target & recorder=$!
      setpriv --reuid=65533 --regid=65533 --clear-groups shark control finish --pid $recorder || echo refused
      \(asOrdinaryUser) shark control finish --pid $recorder; wait $recorder
      """)
    #expect(outcome.output.hasPrefix("refused\n") && outcome.errors.contains("only the recorder's user"))
  }

  @Test func theSpaceBarStartsAndStops() throws {
    try work.run(
      """
      ./shares 600 & target=$!
      { await grep -q paused screen; printf ' '; await "grep -q 'space pauses' screen"; printf ' '; await test -s out/session_001.shk; printf '\\003'; sleep 1; } |
        TERM=xterm script -qfec "exec shark record --paused --batch -o out --pid $target" screen
      """)
    #expect(try work.stacks(of: "out/session_001.shk").total > 0)
  }

  @Test func aScheduleKeepsItsLastFiles() throws {
    try work.run(
      """
      ./shares 600 & shark record --every 500ms --duration 200ms --keep 2 -o out --pid $! & recorder=$!
      await '[ $(ls out | tail -1 | tr -dc 0-9) -ge 4 ]'
      kill -INT $recorder; wait $recorder
      """)
    let kept = try files(in: "out")
    #expect(kept.count == 2 && kept[0] > "session_002.shk")
    #expect(try (20...350).contains(work.stacks(of: "out/" + kept[0]).total))
  }

  /// The program allocates from its first moment, and through the ends of several periods.
  @Test func aScheduleLosesNoEvent() throws {
    try work.build("heap")
    try work.run("shark record --config malloc-trace -o whole.shk -- ./heap pairs 1000000")
    let expected = try work.json("info whole.shk").samples.number
    #expect(expected >= 1_000_000)
    for round in 1...3 {
      try work.run(
        """
        shark record --config malloc-trace --every 100ms -o out\(round) -- ./heap pairs 1000000
        shark merge out\(round)/*.shk -o periods\(round).shk
        """)
      #expect(try work.json("info periods\(round).shk").samples.number == expected)
    }
  }

  @Test func aWindowKeepsOnlyTheLastStretch() throws {
    try work.build("inlined")
    let stacks = try work.record("sh -c './inlined; ./shares 25'", "--window 1s")
    #expect(stacks.count("outer") == 0 && (200...1050).contains(stacks.total))
    #expect(try work.json("info a.shk").runs[0].duration.number == 1e9)
    try work.record("sh -c './inlined; ./shares 15'", "--window 700")
    #expect(try work.json("report a.shk --weight count").total.number == 700)
  }

  @Test(arguments: ["poll", "heartbeat"], ["", asOrdinaryUser]) func aStallSavesAndMarksTheWindow(
    mode: String, user: String
  ) throws {
    try work.build("event_loop")
    try work.run("\(user) shark record --on-stall 500ms -o a.shk -- ./event_loop \(mode)")
    let mark = try #require(try work.json("info a_stall.shk").runs[0].marks.items.first)
    let stalled = try work.stacks(
      "--from \(Int(mark.start.number))ns --thread \(Int(mark.tid.number)) --state running,blocked", of: "a_stall.shk")
    #expect(stalled.share("long_handler") > 0.7 && stalled.total > 100)
    #expect(try work.run("shark report a_stall.shk").output.contains("! Stall of "))
    #expect(try files(in: "*.shk") == ["a.shk", "a_stall.shk"])
    // The default report is of the stall, and that is whole.
    let time = try work.stacks("--state running --weight time", of: "a_stall.shk")
    #expect(mark.end.number - mark.start.number > 1.45e9 && time.count("long_handler") > 1_300_000_000)
    #expect(time.count("short_handler") < 50_000_000)
    #expect(try work.stacks("--from 0 --weight time", of: "a_stall.shk").count("short_handler") > 100_000_000)
  }

  @Test(arguments: [
    ("--window 1s --duration 2s", "it still goes on"), ("--duration 1500ms", "until the recording ended"),
  ])
  func aStallThatDoesNotEndInTimeSaysSo(flags: String, ending: String) throws {
    try work.build("event_loop")
    try work.run("shark record --on-stall 200ms \(flags) -o a.shk -- ./event_loop endless")
    #expect(try work.json("info a_stall.shk").runs[0].marks[0].detail.text.contains(ending))
    #expect(try files(in: "*.shk") == ["a.shk", "a_stall.shk"])
  }

  @Test func aBusyLoopIsNoStallOrTheDoubtIsStated() throws {
    try work.build("event_loop")
    let outcome = try work.run("shark record --on-stall 500ms -o a.shk -- ./event_loop busy")
    #expect(try files(in: "*.shk") == ["a.shk"] || outcome.errors.contains("shark_heartbeat()"))
  }

  @Test func aSpikeSavesTheWindowOnce() throws {
    try work.run(
      "shark record --on-cpu 40% -o a.shk -- sh -c 'sleep 0.7; ./shares 10'; shark record --on-cpu 40% -o b.shk -- sleep 1"
    )
    #expect(try work.stacks(of: "a_spike.shk").count("sixty") > 50)
    #expect(try !files(in: "*.shk").contains("b_spike.shk"))
  }
}
