import Testing

@Suite struct BuildTests {
  private let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("shares")
    try work.run("for name in first long short last; do cp shares $name; done")
  }

  private func hasAdvice() throws -> Bool {
    try work.json("report a.shk --view advice").rows.items.contains { $0.rule.text == "serial-run" }
  }

  @Test(arguments: ["time-profile", "all-thread-states"]) func theCriticalPathLeavesOutWhatRanBeside(config: String)
    throws
  {
    try work.run(
      "shark record -o a.shk --config \(config) -- sh -c './first 2; ./short 1 & ./long 4; wait; ./last 2; true'")
    let view = try work.json("report a.shk --view build")
    #expect(view.rows.items.map(\.name.text) == ["sh", "first", "long", "last"])
    let processes = try work.json("report a.shk --view processes")
    let cpuTime = ["first", "short", "long", "last"].reduce(0) { $0 + processes.row($1).cpu_time.number }
    let length = try work.json("info a.shk").runs[0].duration.number
    #expect(isNear(view.mean_parallelism.number, cpuTime / length, within: 0.1))
    #expect(try hasAdvice())
    #expect(try work.run("shark report a.shk --view build -o a.svg; cat a.svg").output.contains("CPUs in use"))
  }

  @Test func oneProgramIsNoBuild() throws {
    try work.record("./shares 3")
    #expect(try !hasAdvice())
  }

  @Test func workersThatMostlyWaitAreNoBuild() throws {
    try work.run(
      """
      echo 'import time; sum(range(2000000)); time.sleep(0.8)' >worker.py
      shark record -o a.shk -- sh -c 'for each in 1 2 3; do /usr/bin/python3 worker.py & done; ./long 8; wait'
      """)
    #expect(try !hasAdvice())
  }
}
