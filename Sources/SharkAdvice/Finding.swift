import SharkAnalysis
import SharkModel

/// A rule's name, which scripts rely on, and what to try where it applies.
package struct Rule: Sendable {
  package let name: String
  package let suggestion: String

  init(_ name: String, _ suggestion: String) { (self.name, self.suggestion) = (name, suggestion) }
}

package struct Finding: Sendable {
  package let rule: Rule
  /// Nil where no stack says where it is.
  package var site: Site?
  /// The most that following the advice could save.
  package var weight: Int64
  package var evidence: String
}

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
    if profile.series.name == Series.findings.name {
      findings = StaticAnalysis.findings(in: profile)
    } else if let trace = try TraceFacts(profile) {
      (base, unit) = (trace.base, .nanoseconds)
      findings = TraceRule.all.flatMap { $0.find(trace, $0.rule) }
    }
    if profile.series.isTime, case let stacks = try Stacks(profile) {
      let typical = Double(profile.series.traceKind == nil ? profile.quantum : profile.column.unit == .count ? 1 : 1e6)
      let floor = Int64(max(Double(base) * least, typical * Double(Self.fewestSamples)))
      var code = HotCode(stacks, search: search, floor: floor)
      findings +=
        (RuntimeRule.all.compactMap { $0.apply(to: stacks) } + code.findings() + (try CounterRule.findings(in: stacks)))
        .filter { $0.weight >= floor }
      obstacles = code.obstacles.sorted()
    }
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
    name == Self.cpuClockName || traceKind == .threadStates
      || (isOverflows && (name.contains("cycles") || name.contains("-clock")))
  }
}

/// A profile's stacks, for rules that look at callers.
final class Stacks {
  let profile: Profile
  let weighted: [(stack: StackID, weight: Int64)]
  private let isSystem: [Bool]

  /// Of all thread states, only the running ones count.
  init(_ whole: Profile) throws(Failure) {
    let state = whole.text(.name)
    profile =
      whole.series.traceKind == .threadStates
      ? whole.keeping(whole.events.filter { state($0) == ThreadState.running.rawValue }) : whole
    (weighted, isSystem) = (profile.weightsByStack, try whole.systemFunctions())
  }

  func site(of node: StackID) -> Site { profile.sites[profile.tree[node].label] }
  func function(of site: Site) -> Function { profile.sites.catalog.functions[site.function] }
  func isOwn(_ site: Site) -> Bool { !isSystem[site.function.index] && function(of: site).kind != .marker }
  func path(from leaf: StackID) -> some Sequence<StackID> {
    sequence(first: leaf) { [tree = profile.tree] in tree[$0].parent.exists ? tree[$0].parent : nil }
  }

  /// The innermost site from here up that is the user's to change: not the system's, nor a stub, nor from a system header.
  func ownNode(from node: StackID) -> StackID? {
    path(from: node).first {
      let function = function(of: site(of: $0))
      return isOwn(site(of: $0)) && !function.name.hasSuffix("@plt") && !function.file.hasPrefix("/usr/include/")
        && !function.file.hasSuffix("<compiler-generated>") && function.name != "_start"
    }
  }

  func ownSite(from node: StackID) -> FrameID? { ownNode(from: node).map { profile.tree[$0].label } }

  /// The heaviest line, where unrolling or several calls give one line several sites. One that is known comes first.
  func heaviestLine(of weights: [FrameID: Int64]) -> (site: Site, weight: Int64)? {
    let lines = Dictionary(grouping: weights.sorted(by: <)) {
      [profile.sites[$0.key].function.rawValue, profile.sites[$0.key].line]
    }
    .values.map { (first: $0[0].key, weight: $0.reduce(0) { $0 + $1.value }) }
    let most = lines.map(\.weight).max() ?? 0
    let known = lines.filter { profile.sites[$0.first].line > 0 && $0.weight >= most / 4 }
    return (known.isEmpty ? lines : known).max { ($0.weight, $1.first) < ($1.weight, $0.first) }.map {
      (profile.sites[$0.first], $0.weight)
    }
  }

  func describe(_ weight: Int64) -> String {
    "\(share(weight, of: profile.total).percentage) (\(profile.column.unit.describe(weight)))"
  }
}

extension Dictionary where Key: Comparable, Value == Int64 {
  var heaviest: Element? { self.max { ($0.value, $1.key) < ($1.value, $0.key) } }
}
