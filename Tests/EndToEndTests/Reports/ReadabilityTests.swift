import Testing

/// What a reader needs to see of programs that are mostly other people's code.
@Suite struct ReadabilityTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  private func firstRow(of flags: String) throws -> Substring {
    let lines = try work.run("shark report a.shk \(flags)").output.split(separator: "\n")
    return try #require(lines.drop { !$0.contains("Function") }.dropFirst().first)
  }

  @Test func textLeadsWithTheProgramsOwnFunction() throws {
    try work.run("rustc -O -g $P/one_liners.rs")
    try work.record("./one_liners")
    // Which of the loop's inlined functions leads depends on the CPU.
    let standard = /core::|<u64>::/
    #expect(try firstRow(of: "").contains("one_liners::scramble") && firstRow(of: "--show-std").contains(standard))
    #expect(try firstRow(of: "--focus one_liners::main").contains("one_liners::scramble"))
    #expect(try work.run("shark report a.shk").output.contains("--show-std"))
    let name = try work.json("report a.shk").rows[0].name.text
    #expect(try name.contains(standard) && firstRow(of: "--focus '\(name)'").contains(standard))
    #expect(try work.json("report a.shk --charge-inlined-std").rows[0].name.text == "one_liners::scramble")

    try work.traceHeap("./one_liners")
    #expect(try firstRow(of: "--weight live-bytes").contains("one_liners::hoard"))
    #expect(try !work.json("report a.shk --weight live-bytes").rows[0].name.text.contains("one_liners"))
  }

  @Test func aWaitIsNamedByTheProgramsOwnFrames() throws {
    try work.run("g++ -O2 -g -pthread $P/queue_wait.cpp -o queue_wait")
    try work.record("./queue_wait", "--config all-thread-states")
    let text = try work.run("shark report a.shk --view waits --width 130").output
    #expect(text.contains("← takeOrder ← main"), "\(text)")
    #expect(try work.run("shark report a.shk --view waits --width 70").output.contains("get ← takeOrder"))
  }

  @Test func processesGoByTheirTitles() throws {
    try work.build("titles")
    try work.record("./titles --with-room-for-a-longer-title")
    for flags in ["--view processes", "--view threads", "--by process"] {
      let text = try work.run("shark report a.shk \(flags)").output
      #expect(text.contains("titles: writer") && text.contains("titles: reader shop"), "\(text)")
    }
    for (pattern, count) in [("writer", 100.0), ("'titles: reader shop'", 300), ("'/read.r/'", 300), ("titles", 400)] {
      #expect(try isNear(Double(work.stacks("--process \(pattern)").count("serve")), count, within: count / 5))
    }

    try work.record("g++ -O2 -MMD -c $P/queue_wait.cpp -o queue_wait.o")
    #expect(try work.run("shark report a.shk --view processes").output.contains("cc1plus queue_wait.cpp"))
    #expect(try work.stacks("--process 'cc1plus queue_wait.cpp'").total == work.stacks("--process cc1plus").total)
  }

  private func truncationHint() throws -> String {
    try work.json("report a.shk").quality.warnings.items.map(\.text).first { $0.contains("[truncated]") } ?? ""
  }

  @Test func aHintFitsTheCauseOfTruncation() throws {
    try work.build("two_callers")
    try work.record("./two_callers array 20")
    #expect(try truncationHint().contains(/outgrow .* in two_callers .*-fno-omit-frame-pointer/))
    try work.build("undescribed")
    try work.record("./undescribed")
    #expect(
      try truncationHint().contains("stop in undescribed (descending)") && !truncationHint().contains("frame-pointer"))
    try work.run(
      """
      echo 'package main
      func deep(n int) int { if n > 0 { return deep(n-1) + 1 }; for i := 0; i < 1e9; i++ { n ^= i }; return n }
      func main() { println(deep(20000)) }' >deep.go
      GOCACHE='\(projectRoot)/.build/go' go build deep.go
      """)
    try work.record("./deep")
    #expect(try truncationHint().contains("outgrow") && !truncationHint().contains("frame-pointer"))
  }
}
