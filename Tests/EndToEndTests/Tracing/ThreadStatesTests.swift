import Foundation
import Testing

@Suite struct ThreadStatesTests {
  let work: Workspace
  init() throws { work = try Workspace() }

  static let users = Set(["", asOrdinaryUser]).sorted()

  @Test(arguments: users, ["gcc", "gcc -fno-omit-frame-pointer", "clang -fno-omit-frame-pointer", "gcc -O0"])
  func aLoopThatSleepsAndComputes(user: String, compiler: String) throws {
    let words = compiler.split(separator: " ")
    try work.build("waits", with: String(words[0]), "-DTIMED " + words.dropFirst().joined())
    let wall = try JSON(work.run("\(user) shark record -o a.shk --config all-thread-states -- ./waits timed").output)
    // It sleeps for 750 ms and computes for 250.
    let (all, running, blocked) = (
      try work.stacks(), try work.stacks("--state running"), try work.stacks("--state blocked")
    )
    let computed = Double(running.count("main", "serve", "compute"))
    // Without root, a wait has no stack if the recorder was held up until it was over.
    let rested = Double(blocked.count("main", "serve", "rest") + blocked.count("[no stack]"))
    #expect((0.99 * 750e6...1.01 * wall.rested.number).contains(rested), "\(all.testDescription)")
    #expect(blocked.share("main", "serve", "rest") > 0.9, "\(all.testDescription)")
    #expect(try work.spunTime(within: 0.04 * 250e6).contains(computed), "\(all.testDescription)")
    #expect(computed > 0.9 * Double(running.total - running.count("[no stack]")), "\(running.testDescription)")
    #expect(Double(all.total) > 0.98 * (wall.rested.number + wall.computed.number))
    #expect(try Double(all.total) < 1.02 * work.json("info a.shk").runs[0].duration.number)
    #expect(try work.json("report a.shk --view waits").rows[0].cause.text == "sleep")
  }

  @Test func aFrameOfDynamicSizeIsNeverGuessed() throws {
    try work.build("waits", "-fno-omit-frame-pointer")
    try work.run("\(asOrdinaryUser) shark record -o a.shk --config all-thread-states -- ./waits dynamic")
    let stacks = try work.stacks("--state blocked")
    #expect(
      stacks.share("[truncated]", "dynamic", "rest") + stacks.share("main", "dynamic", "rest") > 0.9,
      "\(stacks.testDescription)")
  }

  @Test(arguments: users) func aDeadlockFromBeforeTheRecording(user: String) throws {
    try work.build("waits")
    try work.run(
      """
      \(user) ./waits deadlock & await test -e ready; sleep 0.1
      \(user) shark record -o a.shk --config all-thread-states --pid $! --duration 300ms
      \(user) shark record -o window.shk --config all-thread-states --pid $! --window 500ms --duration 2500ms
      """)
    for (file, length) in [("a.shk", 300e6), ("window.shk", 500e6)] {
      let stacks = try work.stacks(of: file)
      #expect(isNear(stacks.share("main", "forwards", "take"), 0.5, within: 0.01), "\(stacks.testDescription)")
      #expect(isNear(stacks.share("backwards", "take"), 0.5, within: 0.01) && Double(stacks.total) >= 1.99 * length)
      #expect(try work.json("report \(file) --view waits").rows.items.map(\.cause.text) == ["lock", "lock"])
    }
  }

  @Test func aKilledRecorderKeepsTheWaitsThatWereUnderWay() throws {
    try work.build("waits")
    try work.run(
      """
      ./waits deadlock & await test -e ready
      shark record -o a.shk --config all-thread-states --pid $! &
      await 'shark report a.shk --format folded | grep -q backwards'
      kill -KILL $!
      """)
    #expect(try work.json("report a.shk --view waits").rows.items.count { $0.cause.text == "lock" } >= 2)
  }

  @Test func threadsThatShareACPUAreRunnable() throws {
    try work.build("waits")
    try work.run("\(asOrdinaryUser) shark record -o a.shk --config all-thread-states -- ./waits compete")
    #expect(try work.stacks("--state runnable").total > 200_000_000)
    #expect(try work.json("report a.shk --view scheduler").rows.items.contains { $0.reason.text == "preempted" })
  }

  @Test func aSystemTraceWithoutPrivilegesOffersThis() throws {
    let refusal = try work.attempt(
      "\(asOrdinaryUser) shark record --config system-trace -- touch ran; s=$?; [ ! -e ran ] && exit $s")
    #expect(
      refusal.status == 125 && refusal.errors.contains("needs root") && refusal.errors.contains("all-thread-states"))
  }
}
