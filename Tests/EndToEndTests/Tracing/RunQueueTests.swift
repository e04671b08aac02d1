import Testing

@Suite struct RunQueueTests {
  private static let recorders =
    [("all-thread-states", asOrdinaryUser)]
    + (canTrace ? ["system-trace", "system-trace --per-cpu=false", "all-thread-states"].map { ($0, "") } : [])

  @Test(arguments: recorders) func waitingBehindStrangersIsNotBlocked(config: String, user: String) throws {
    let work = try Workspace()
    try work.build("queued")
    let outcome = try work.run(
      """
      for _ in 1 2 3; do taskset -c 0 sh -c 'while :; do :; done' & done
      \(user) shark record -o a.shk --config \(config) -- taskset -c 0 chrt -b 0 ./queued
      """)
    let waited = try #require(Double(outcome.output.dropLast()))
    let row = try work.json("report a.shk --view summary").rows[0]
    #expect(waited > 100e6)
    #expect(row.runnable.number < 1.2 * waited && row.runnable.number + row.unsplit.number > 0.8 * waited)
    #expect(row.unsplit.number < 0.1 * row.lifetime.number)
  }
}
