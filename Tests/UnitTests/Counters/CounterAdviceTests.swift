import SharkAdvice
import SharkAnalysis
import SharkModel
import Testing

@Suite struct CounterAdviceTests {
  @Test func missesMatterOnlyWhereFewInstructionsRetire() throws {
    var session = try Session(folded: "main;chases 1\nmain;guesses 1\nmain;streams 1\nmain;divides 1")
    let stacks = session.series[0].events
    let counts: KeyValuePairs<String, [Int64]> = [
      "cycles": [100, 100, 100, 100], "instructions": [20, 50, 300, 20], "cache-misses": [2, 0, 9, 0],
      "branch-misses": [0, 4, 0, 0],
    ]
    session.series = counts.map { name, counts in
      var series = Series.overflows(of: name, unit: .count, period: 1000)
      (series.events.threads, series.events.stacks, series.events.weights) = (
        stacks.threads, stacks.stacks, [counts, counts.map { $0 * 1000 }]
      )
      return series
    }
    let profile = try Profile(session, Query())
    let found = try Advice(profile, search: SymbolSearch()).findings.map { finding in
      "\(finding.rule.name) in \(finding.site.map { profile.sites.catalog.functions[$0.function].name } ?? "")"
    }
    #expect(found == ["branch-misses in guesses", "cache-misses in chases"])
  }
}
