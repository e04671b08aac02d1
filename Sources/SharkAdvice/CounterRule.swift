import SharkAnalysis
import SharkModel

/// A rule about a function that retires few instructions a cycle, and has many misses of one kind.
struct CounterRule: Sendable {
  let rule: Rule
  let event: String

  static let all = [
    CounterRule(
      rule: Rule(
        "cache-misses", "Walk memory in order, make the data smaller, or work on it in blocks that fit the cache."),
      event: "cache-misses"),
    CounterRule(
      rule: Rule("branch-misses", "Sort the data, or replace the branch with arithmetic or a table."),
      event: "branch-misses"),
  ]

  static func findings(in stacks: Stacks) throws(Failure) -> [Finding] {
    let (profile, others) = (stacks.profile, try stacks.profile.companions())
    func selfWeights(_ profile: Profile) -> [FunctionID: Int64] {
      profile.events.reduce(into: [:]) {
        $0[profile.sites[profile.tree[$1.stack].label].function, default: 0] += $1.weight
      }
    }
    func counts(_ names: String...) -> [FunctionID: Int64]? {
      ([profile] + others).first { names.contains(String($0.series.name.prefix { $0 != ":" })) }.map {
        selfWeights($0.weighted(by: $0.series.defaultColumn))
      }
    }
    guard let cycles = counts("cycles", "cpu-cycles"), let instructions = counts("instructions") else { return [] }
    let heaviestFirst = stacks.weighted.sorted { $0.weight > $1.weight }.map { stacks.site(of: $0.stack) }
    return all.flatMap { rule -> [Finding] in
      guard let misses = counts(rule.event) else { return [] }
      return selfWeights(profile).compactMap { function, weight in
        let (perCycle, missRate) = (
          share(instructions[function] ?? 0, of: cycles[function] ?? 0),
          1000 * share(misses[function] ?? 0, of: instructions[function] ?? 0)
        )
        guard perCycle > 0, perCycle < 0.8, missRate >= 10 else { return nil }
        return Finding(
          rule: rule.rule, site: heaviestFirst.first { $0.function == function }, weight: weight,
          evidence:
            "It takes \(stacks.describe(weight)), at \(perCycle.threeDigits) instructions a cycle, with \(missRate.threeDigits) \(rule.event) in a thousand instructions."
        )
      }
    }
  }
}
