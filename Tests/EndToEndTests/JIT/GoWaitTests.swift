import Testing

@Suite struct GoWaitTests {
  /// Whether it is the scheduler's stack, under the frames of a goroutine or of another thread.
  private static func isStale(_ frames: [String]) -> Bool {
    frames.contains("runtime.schedule")
      && !["runtime.mcall", "runtime.morestack", "runtime.mstart"].contains(frames[0])
      && frames.prefix(2) != ["runtime", "runtime.mstart"]
  }

  @Test(arguments: gos) func anIdleThreadSleepsUnderNoGoroutine(go: String) throws {
    let work = try Workspace()
    try work.run("GOCACHE=$PWD/cache CGO_ENABLED=0 \(go) build -o idle $P/idle.go", timeout: 300)
    for user in Set(["", asOrdinaryUser]) {
      try work.run("rm -f a.shk; \(user) shark record --config all-thread-states -o a.shk -- ./idle")
      let waits = try work.stacks("--state blocked --weight time")
      #expect(waits.count { $0.contains("runtime.schedule") } > 100_000_000, "\(waits.testDescription)")
      #expect(waits.count(where: Self.isStale) == 0, "\(waits.testDescription)")
    }
    let advice = try work.json("report a.shk --state blocked").quality.warnings.items.map(\.text)
    #expect(advice.contains { $0.contains("not of goroutines") && $0.contains("shark import") })

    try work.record("./idle")
    #expect(try !work.run("shark report a.shk").output.contains("goroutines"))

    // perf follows frame pointers wherever they lead.
    guard isRoot else { return }
    try work.run("perf record -q -N -g -e context-switches -c 1 -o perf.data ./idle; perf script >perf.txt")
    for file in ["perf.data", "perf.txt"] {
      try work.run("shark import \(file) -o b.shk")
      let switches = try work.stacks(of: "b.shk")
      #expect(switches.count("runtime.mcall") > 0)
      #expect(switches.count { $0.dropFirst().contains("runtime.mcall") } == 0, "\(switches.testDescription)")
    }
  }
}
