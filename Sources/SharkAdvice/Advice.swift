import SharkAnalysis
import SharkModel

/// What the rules have to say about a profile.
package struct Advice {
  /// The heaviest first.
  package private(set) var findings: [Finding] = []
  /// What the weights are shares of.
  package private(set) var base: Int64
  package private(set) var unit: WeightUnit
  /// What kept a rule from being applied.
  package private(set) var obstacles: [String] = []

  /// With fewer samples, a finding is chance.
  static let fewestSamples: Int64 = 15

  /// Findings under the share `least` are left out, and the code that could only have such is not read.
  package init(_ profile: Profile, search: SymbolSearch, least: Double = 0.02) throws(Failure) {
    (base, unit) = (profile.total, profile.column.unit)
    if profile.series.kind == .findings {
      findings = StaticAnalysis.findings(in: try profile.itemized())
    } else if let trace = try TraceFacts(profile) {
      (base, unit) = (trace.base, .nanoseconds)
      for rule in TraceRule.all { findings += try rule.find(trace, rule.rule) }
    }
    if profile.series.isTime, case let stacks = try Stacks(profile) {
      let typical = profile.series.traceKind == nil ? try profile.quantum() : profile.column.unit == .count ? 1 : 1e6
      let floor = Int64(max(Double(base) * least, typical * Double(Self.fewestSamples)))
      var code = HotCode(stacks, search: search, floor: floor)
      findings +=
        (RuntimeRule.all.compactMap { $0.apply(to: stacks) } + code.findings() + (try CounterRule.findings(in: stacks)))
        .filter { $0.weight >= floor }
      obstacles = code.obstacles.sorted()
    }
    findings += try BuildRule.finding(in: profile, base: base, unit: unit).map { [$0] } ?? []
    if !profile.series.isStatic { findings.removeAll { share($0.weight, of: base) < least } }
    for index in findings.indices { findings[index].weight = min(findings[index].weight, base) }
    findings.sort {
      ($1.weight, $0.rule.name, $0.site?.frame ?? .absent) < ($0.weight, $1.rule.name, $1.site?.frame ?? .absent)
    }
  }
}

extension Series {
  /// Whether its samples say where the CPU's time goes.
  fileprivate var isTime: Bool {
    switch kind {
    case .timeSamples, .trace(.threadStates): true
    // Cycles are counted like any other event, so only the event's name tells them apart.
    case .overflows: eventsColumn?.unit == .nanoseconds || name.contains("cycles")
    default: false
    }
  }
}
