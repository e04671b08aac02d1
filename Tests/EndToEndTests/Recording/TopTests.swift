import Testing

@Suite struct TopTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("shares")
  }

  @Test func theWindowForgetsWhatIsOlder() throws {
    try work.build("inlined")
    let reports = try work.run("shark top --window 1s --charge-system -- sh -c './inlined; ./shares 25'").output.split(
      separator: " · time-profile · ")
    #expect(reports.count >= 4 && reports[1].contains("inner"))
    #expect(reports.suffix(2).allSatisfy { !$0.contains("inner") } && reports[reports.count - 2].contains("sixty"))
  }

  @Test func aKeySavesWhatIsShown() throws {
    try work.run(
      """
      ./shares 600 & target=$!
      { await grep -q sixty screen; printf s; await test -s session_001.shk; printf q; } |
        TERM=xterm script -qfec "shark top --pid $target --focus main" screen
      kill -0 $target
      """)
    let stacks = try work.stacks(of: "session_001.shk")
    #expect(stacks.lines.allSatisfy { $0.frames[0] == "main" } && isNear(stacks.share("sixty"), 0.6, within: 0.1))
    #expect(try work.read("screen").contains("\u{1B}[?1049l"))
  }
}
