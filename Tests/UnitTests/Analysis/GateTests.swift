import Glibc
import SharkAnalysis
import SharkModel
import Testing

/// The gate on simulated runs of a machine whose speed varies far more than any threshold.
@Suite struct GateTests {
  typealias Program = [String: Double]

  static let program: Program = ["hot": 1200, "warm": 600, "a": 300, "b": 300, "c": 300]
    .merging((1...10).map { ("small\($0)", 170) }) { $1 }
  static let trials = 40

  /// Each function has the noise of a count. The speed drifts between rounds, and jumps within them by `noise`.
  func compare(
    _ after: Program, from before: Program = program, noise: Double = 0.2, isPaired: Bool = true,
    _ generator: inout SeededGenerator,
    _ adjust: (inout ComparisonOptions) -> Void = { _ in }
  ) throws -> Comparison {
    func normal() -> Double {
      (-2 * log(.random(in: 1e-12...1, using: &generator))).squareRoot()
        * cos(.random(in: 0..<2 * .pi, using: &generator))
    }
    var sides = [[Session](), []]
    for round in 0..<20 {
      let drift = exp(0.2 * normal())
      for (side, program) in [before, after].enumerated() {
        let speed = drift * exp(noise * normal())
        let lines = program.sorted(by: <).map { "main;\($0) \(Int($1 * speed + ($1 * speed).squareRoot() * normal()))" }
        var run = try Session(folded: lines.joined(separator: "\n"))
        if isPaired { run.runs[0].settings[Run.round] = String(round) }
        sides[side].append(run)
      }
    }
    var options = ComparisonOptions()
    adjust(&options)
    return try Comparison(
      try Pairing(before: Session(merging: sides[0]), after: Session(merging: sides[1])), query: Query(),
      granularity: .function, options: options)
  }

  func count(
    _ changes: Program, noise: Double = 0.2, isPaired: Bool = true, where holds: (Comparison) -> Bool
  ) throws -> Int {
    var generator = SeededGenerator(state: 21)
    let after = Self.program.merging(changes) { $1 }.filter { $0.value > 0 }
    return try (0..<Self.trials).count { _ in holds(try compare(after, noise: noise, isPaired: isPaired, &generator)) }
  }

  func named(_ verdict: Verdict, in comparison: Comparison) -> [String] {
    zip(comparison.labels.all, comparison.changes).filter { $1.verdict == verdict }.map(\.0.name)
  }

  @Test(
    arguments: [
      [:], ["hot": 0, "renamed": 1200], ["hot": 1350, "a": 250, "b": 250, "c": 250], ["warm": 0, "hot": 1800],
    ] as [Program], [true, false])
  func timeThatOnlyMovedPasses(changes: Program, isPaired: Bool) throws {
    #expect(try count(changes, isPaired: isPaired) { !$0.failures.isEmpty } <= Self.trials / 20)
  }

  @Test(arguments: [("hot", 1376.0), ("cold", 220)], [true, false])
  func growthIsNamedAloneThroughTheNoise(growth: (name: String, weight: Double), isPaired: Bool) throws {
    let caught = try count([growth.name: growth.weight], isPaired: isPaired) {
      !$0.failures.isEmpty && named(.regressed, in: $0) == [growth.name] && named(.improved, in: $0).isEmpty
    }
    #expect(caught >= Self.trials * 9 / 10)
  }

  @Test func aFunctionThatDoubledMakesNoOtherLookImproved() throws {
    #expect(try count(["hot": 2400]) { named(.improved, in: $0).isEmpty && $0.isAdjusted } >= Self.trials * 9 / 10)
  }

  @Test func aFunctionThatShrankMakesNoOtherLookRegressed() throws {
    #expect(try count(["hot": 900]) { !named(.regressed, in: $0).isEmpty } <= Self.trials / 20)
  }

  @Test func pairsShowAUniformSlowdownThroughADrift() throws {
    let slower = Self.program.mapValues { $0 * 1.06 }
    #expect(try count(slower, noise: 0.01) { $0.whole.verdict == .regressed && !$0.isAdjusted } == Self.trials)
    #expect(try count(slower, noise: 0.01, isPaired: false) { $0.whole.verdict == .regressed } == 0)
  }

  @Test func aHiddenSlowdownIsRarelyASurePass() throws {
    var generator = SeededGenerator(state: 22)
    let missed = try (0..<400).count { _ in
      let comparison = try compare(["all": 1040], from: ["all": 1000], &generator)
      return comparison.failures.isEmpty && !comparison.isUnsure
    }
    #expect(missed <= 20)
  }

  @Test func anUnchangedProgramOnASteadyMachineIsNotUnsure() throws {
    #expect(try count([:], noise: 0.005) { $0.isUnsure } <= Self.trials / 10)
    #expect(try count([:], noise: 0.03) { $0.isUnsure == ($0.runsNeeded ?? 0 > 20) } == Self.trials)
  }

  @Test func aSuiteSharesItsAllowanceForFalseAlarms() throws {
    let margins = try [1, 30].map { count in
      var generator = SeededGenerator(state: 3)
      return try compare(Self.program, &generator) { $0.benchmarkCount = count }.whole.margin
    }
    // The tables give t for 19 degrees of freedom at 0.05 / 18, and at 0.05 / 540.
    #expect(abs(margins[1] / margins[0] - 4.932 / 3.435) < 0.01)
  }
}
