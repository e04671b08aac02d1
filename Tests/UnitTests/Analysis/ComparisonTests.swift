import Glibc
import SharkAnalysis
import SharkModel
import Testing

@Suite struct ComparisonTests {
  /// A session with a run for each entry of `runs`, which gives each function's samples.
  func side(_ runs: [[String: Int]]) throws -> Session {
    try Session(merging: runs.map { try Session(folded: $0.map { "main;\($0) \($1)" }.joined(separator: "\n")) })
  }

  func compare(
    _ before: [[String: Int]], _ after: [[String: Int]], _ adjust: (inout ComparisonOptions) -> Void = { _ in }
  ) throws -> Comparison {
    var options = ComparisonOptions()
    adjust(&options)
    return try Comparison(
      try Pairing(before: try side(before), after: try side(after)), query: Query(), granularity: .function,
      options: options)
  }

  func named(_ verdict: Verdict, in comparison: Comparison) -> [String] {
    zip(comparison.labels.all, comparison.changes).filter { $1.verdict == verdict }.map(\.0.name).sorted()
  }

  /// Five steps of 400 samples, each run 3% faster or slower as a whole and each step 2% by itself.
  func simulate(runs: Int, growth: Double = 0, _ generator: inout SeededGenerator) -> [[String: Int]] {
    func normal() -> Double {
      (-2 * log(.random(in: 1e-12...1, using: &generator))).squareRoot()
        * cos(.random(in: 0..<2 * .pi, using: &generator))
    }
    return (0..<runs).map { _ in
      let speed = 1 + 0.03 * normal()
      return Dictionary(
        uniqueKeysWithValues: (1...5).map {
          ("step\($0)", Int((400 + ($0 == 3 ? 2000 * growth : 0)) * speed * (1 + 0.02 * normal())))
        })
    }
  }

  @Test(arguments: [(1.0, 0.05, 12.706), (9, 0.05, 2.262), (18, 0.001, 3.922), (1000, 0.01, 2.581), (1e9, 0.05, 1.960)])
  func criticalValuesAreThoseOfTheTables(degrees: Double, alpha: Double, expected: Double) {
    #expect(abs(StudentT.critical(alpha: alpha, degrees: degrees) - expected) < 0.001)
  }

  @Test(arguments: [0.02, 0]) func identicalBuildsRarelyRaiseAnAlarm(threshold: Double) throws {
    var (generator, alarms) = (SeededGenerator(state: 7), 0)
    for _ in 0..<200 {
      let comparison = try compare(simulate(runs: 10, &generator), simulate(runs: 10, &generator)) {
        ($0.threshold, $0.isStrict) = (threshold, true)
      }
      if !comparison.failures.isEmpty { alarms += 1 }
    }
    #expect(alarms <= 10)
  }

  @Test(arguments: [true, false]) func aBlindedSamplersWholeRunIsTheKernelsCount(isBlinded: Bool) throws {
    func recorded(samples: [Int], milliseconds: Int64) throws -> Session {
      var session = try side(samples.map { ["work": $0] })
      var series = Series.timeProfile(period: .milliseconds(1))
      let counts = session.series[0].events.weights[0]
      series.events = session.series[0].events
      series.events.weights = series.columns.map { $0 == .time ? counts.map { $0 * 1_000_000 } : counts }
      session.series = [series]
      for index in session.runs.indices {
        session.runs[index].configName = "time-profile"
        session.runs[index].settings = [Sampler.settingKey: "ptrace"]
        session.runs[index].cpuTime = .milliseconds(milliseconds + Int64(index))
        session.runs[index].settings[Sampler.blindedKey] = isBlinded ? "true" : nil
      }
      return session
    }
    let pairing = try Pairing(
      before: try recorded(samples: [20, 100, 60, 90], milliseconds: 100),
      after: try recorded(samples: [110, 30, 50, 80], milliseconds: 120))
    let whole = try Comparison(pairing, query: Query(), granularity: .function, options: ComparisonOptions()).whole
    #expect((whole.verdict == .regressed) == isBlinded && whole.amount == (isBlinded ? 20e6 : 0))
  }

  @Test func lookingAgainDoesNotRaiseTheAlarmRate() throws {
    var (generator, alarms) = (SeededGenerator(state: 8), 0)
    for _ in 0..<100 {
      let (before, after) = (simulate(runs: 16, &generator), simulate(runs: 16, &generator))
      let looks = try [2, 4, 8, 16].map { count in
        try compare(Array(before.prefix(count)), Array(after.prefix(count))) {
          ($0.threshold, $0.isStrict, $0.looks) = (0, true, 4)
        }
      }
      if looks.contains(where: { !$0.failures.isEmpty }) { alarms += 1 }
    }
    #expect(alarms <= 5)
  }

  @Test func aStepThatGrewIsNamedAlone() throws {
    var (generator, found) = (SeededGenerator(state: 9), 0)
    for _ in 0..<100 {
      let comparison = try compare(simulate(runs: 10, &generator), simulate(runs: 10, growth: 0.05, &generator))
      if named(.regressed, in: comparison) == ["step3"] && named(.improved, in: comparison).isEmpty
        && !comparison.failures.isEmpty
      {
        found += 1
      }
    }
    #expect(found >= 95)
  }

  @Test func growthNeverMakesOthersLookImprovedUnlessSharesAreCompared() throws {
    let (before, after) = ([["a": 100_000, "b": 100_000]], [["a": 200_000, "b": 100_000]])
    #expect(try named(.unchanged, in: compare(before, after)).contains("b"))
    #expect(try named(.improved, in: compare(before, after) { $0.normalizes = true }) == ["b"])
    #expect(try named(.regressed, in: compare(before, after) { $0.measure = .total }) == ["a", "main"])
  }

  @Test func aRenamePassesUnlessTheGateIsStrict() throws {
    let (before, after) = ([["old": 50_000, "rest": 50_000]], [["new": 50_000, "rest": 50_000]])
    #expect(try compare(before, after).failures == [])
    #expect(try compare(before, after) { $0.isStrict = true }.failures == ["1 function regressed (--strict)"])
  }

  @Test func aNormalizedGateFailsOnGrowthAndNotOnARename() throws {
    let before = [["a": 100_000, "b": 100_000]]
    #expect(try compare(before, [["a": 200_000, "b": 100_000]]) { $0.normalizes = true }.failures.count == 1)
    #expect(try compare(before, [["c": 100_000, "b": 100_000]]) { $0.normalizes = true }.failures == [])
  }

  @Test func weakDataIsUnsureAndSaysHowManyRunsWouldDo() throws {
    let comparison = try compare([["a": 100]], [["a": 110]]) { $0.failsWhenUnsure = true }
    #expect(named(.unsure, in: comparison) == ["a"] && comparison.failures.count == 1)
    let needed = try #require(comparison.runsNeeded)
    #expect(needed > 100 && comparison.detectableChange > 30)
  }

  @Test func librariesMatchAcrossVersions() throws {
    let comparison = try compare([["libz.so.1.2`inflate": 90_000]], [["libz.so.1.3`inflate": 90_000]])
    #expect(named(.regressed, in: comparison) == [] && comparison.labels.all.count { $0.name == "inflate" } == 1)
  }

  @Test func aGateOnTimeIsRefusedBetweenCPUModels() throws {
    func timed(on model: String) throws -> Session {
      var (session, host) = (try Session(folded: "main 1000"), RecordedHost())
      host.cpuModel = model
      (session.hosts, session.runs[0].host) = ([host], HostID(0))
      session.series[0].kind = .timeSamples
      session.series[0].columns = [.time]
      return session
    }
    let pairing = try Pairing(before: try timed(on: "Old"), after: try timed(on: "New"))
    var options = ComparisonOptions()
    func refusal() -> String {
      failure { try Comparison(pairing, query: Query(), granularity: .function, options: options) }
    }
    #expect(refusal() == "")
    options.isGate = true
    #expect(refusal().contains("shark bench"))
    options.allowsAnyCPU = true
    #expect(refusal() == "")
    #expect(
      failure { try Pairing(before: try timed(on: "Old"), after: try Session(folded: "main 1")) }.contains(
        "units differ"))
  }
}
