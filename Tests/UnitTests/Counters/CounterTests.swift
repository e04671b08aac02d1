import SharkAnalysis
import SharkModel
import SharkPerf
import SharkReport
import SharkSystem
import Testing

@Suite struct CounterTests {
  @Test func timeWithoutARegisterIsEstimatedAndMarked() {
    var multiplexing = Multiplexing()
    // The event occurs once a microsecond, and has a register in the second and fourth milliseconds.
    let rows = [(0, 0), (1000, 1), (1000, 1), (2000, 2)].enumerated().map { index, state in
      multiplexing.advance(
        to: .init(count: Int64(state.0), enabled: Int64(index + 1) * 1_000_000, running: Int64(state.1) * 1_000_000))
    }
    #expect(rows.map(\.count) == [0, 2000, 1000, 1000] && rows.map(\.missed) == [1_000_000, 0, 1_000_000, 0])
  }

  @Test func theTwoKindsOfCoreShareOneThreadsTime() {
    let both = PerfEvent.Reading(sharingTime: [
      .init(count: 30, enabled: 100, running: 75), .init(count: 5, enabled: 100, running: 25),
    ])
    var multiplexing = Multiplexing()
    #expect(multiplexing.advance(to: both) == (35, 100, 0))
  }

  /// Three intervals of a second, with a sample in each. The cycles had no register in the first.
  func session() throws -> Session {
    var session = try Session(folded: "main;first 1\nmain;second 1\nmain;third 1")
    session.series[0].events.times = [500_000_000, 1_500_000_000, 2_500_000_000]
    var counters = Series.counters(["cycles", "instructions"].map { WeightColumn(name: $0, unit: .count) })
    let second: Int64 = 1_000_000_000
    (counters.events.threads, counters.events.stacks) = (session.series[0].events.threads, [.absent, .absent, .absent])
    (counters.events.times, counters.events.durations) = ([0, second, 2 * second], [second, second, second])
    counters.events.weights = [[0, 100, 400], [50, 200, 100]]
    counters.events.details = [[second, second, second], [second, 0, 0], [second, second, second], [0, 0, 0]]
    session.series.append(counters)
    return session
  }

  func query(where condition: String? = nil) throws -> Query {
    var query = Query()
    query.scope.equations = [try Equation(parsing: "ipc=instructions/cycles")]
    query.scope.conditions = try condition.map { [try Condition(parsing: $0)] } ?? []
    return query
  }

  @Test func theSheetHasEmptyCellsStatisticsAndShares() throws {
    let (session, query) = (try session(), try View.named("counters").adapt(try query(), to: try session()))
    #expect(
      try session.report("csv", query) { $0.view = "counters" }.split(separator: "\n").prefix(3) == [
        "run,start,duration,cycles,cycles_ran,instructions,ipc", "1,0,1000000000,,0.0,50,",
        "1,1000000000,1000000000,100,1.0,200,2.0",
      ])
    let sheet = CounterSheet(session.series[1], rows: [0, 1, 2], equations: query.scope.equations)
    let (cycles, ipc) = (sheet.statistics(of: sheet.columns[0]), sheet.statistics(of: sheet.columns[2]))
    #expect(
      cycles.mean == 250 && abs((cycles.geometricMean ?? 0) - 200) < 1e-9 && (ipc.minimum, ipc.maximum) == (0.25, 2))
    #expect(try session.report("text", query) { $0.view = "totals" }.contains("cycles 66.7%"))
  }

  @Test func whereKeepsTheSamplesOfTheIntervals() throws {
    #expect(try session().report("folded", try query(where: "ipc<0.5")) == "main;third 1\n")
    #expect(
      try session().report("folded", try query(where: "instructions/seconds <= 100")) == "main;first 1\nmain;third 1\n")
    #expect(failure { try session().report("folded", try query(where: "icp<1")) }.contains("'ipc'"))
  }

  @Test func anEventOfOneKindOfCoreIsKeptThere() throws {
    let catalog = EventCatalog(devices: projectRoot + "/Tests/Machines/hybrid")
    var event = try #require(try catalog.event(named: "L1-dcache-load-misses"))
    #expect(event.coverageNote(among: [0, 1, 2, 3]) == nil)
    #expect(failure { try event.keepKindsOfCore { _ -> Int in throw Failure("refused") } } == "refused")
    let kept = try event.keepKindsOfCore { encoding in
      guard encoding.cpus == [0, 1] else { throw Failure("refused") }
      return encoding
    }
    #expect(kept.count == 1 && event.encodings == kept)
    #expect(event.coverageNote(among: [0, 1, 2, 3])?.has("only on CPUs 0-1, so what ran on CPUs 2-3 is not") == true)
  }

  @Test func aHybridCPUHasAnEncodingForEachKindOfCore() throws {
    let catalog = EventCatalog(devices: projectRoot + "/Tests/Machines/hybrid")
    func encodings(_ name: String) throws -> [String] {
      try #require(try catalog.event(named: name)).encodings.map {
        "\($0.type) \($0.configs.map(\.hexadecimal)) \($0.cpus ?? [])"
      }
      .map { $0.filter { $0 != "\"" } }
    }
    #expect(
      try encodings("Instructions:u") == ["0 [0xa00000001, 0x0, 0x0] [2, 3]", "0 [0x400000001, 0x0, 0x0] [0, 1]"])
    for (name, precision) in [
      ("cycles", 2), ("cycles:p", 1), ("cycles:uppp", 3), ("cycles:P", 3), ("cpu_core/mem-loads/pp", 2),
    ] {
      #expect(try catalog.event(named: name)?.mostPrecision == precision)
    }
    #expect(try encodings("r1a8") == ["10 [0x1a8, 0x0, 0x0] [2, 3]", "4 [0x1a8, 0x0, 0x0] [0, 1]"])
    #expect(try encodings("page-faults") == ["1 [0x2, 0x0, 0x0] []"])
    #expect(try encodings("cpu_core/mem-loads,ldlat=30/k") == ["4 [0x1cd, 0x1e, 0x0] [0, 1]"])
    #expect(try encodings("cpu_core/event=0x1c2,edge/") == ["4 [0x1000400c2, 0x0, 0x0] [0, 1]"])
    #expect(failure { try catalog.event(named: "cpu_core/umask=256/") as Any }.contains("8 bits"))
    #expect(failure { try catalog.event(named: "cpu_core/mem-load/") as Any }.contains("'mem-loads'"))
  }
}
