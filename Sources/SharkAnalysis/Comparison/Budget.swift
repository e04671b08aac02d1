import SharkModel

/// A limit on one function, with all that it calls.
package struct Budget: Sendable {
  package enum Unit: String, CaseIterable, Sendable { case instructions, allocations }

  package enum Limit: Sendable {
    /// As a share of the function's own weight in the baseline.
    case growth(Double)
    /// In a run of the second side.
    case count(Int64, Unit)
  }

  package struct Outcome: Sendable {
    package let budget: Budget
    /// Means of a run, in the compared weight or in the limit's unit.
    package let before: Double
    package let after: Double
    /// Only of a limit on growth.
    package let growth: Change?
    /// Whether either side has such a function.
    package let isMatched: Bool

    package var isExceeded: Bool {
      if case .count(let most, _) = budget.limit { after > Double(most) } else { growth?.verdict == .regressed }
    }
  }

  package let function: FunctionPattern
  package let limit: Limit

  package init(function: FunctionPattern, limit: Limit) {
    self.function = function
    self.limit = limit
  }

  func check(in profile: Profile, runs: WeighedRuns, judge: Judge) throws(Failure) -> Outcome {
    try checkUnit(against: profile.series)
    let isKnown = try function.matches(in: profile.sites.catalog).contains(true)
    // A function that allocates nothing is in no malloc trace.
    guard isKnown || profile.series.isAllocations else {
      throw function.noMatch(in: profile.sites.catalog, flag: "the budget of \(function.text)")
    }
    let rows = Set(isKnown ? try profile.split(at: function).callers.events.map(\.row) : [])
    let stacks = Set(profile.events.lazy.filter { rows.contains($0.row) }.map(\.stack))
    let weigh = WeighedRuns.weight { stacks.contains($0.stack) }
    let outcome: Outcome
    switch limit {
    case .growth(let share):
      let estimate = try runs.tallies(count: 1, weigh)[0].estimate(quantum: runs.quantum)
      let change = judge.change(estimate, threshold: share * estimate.before)
      outcome = Outcome(budget: self, before: change.before, after: change.after, growth: change, isMatched: isKnown)
    case .count:
      let counts = try runs.shares.indices.map { run throws(Failure) in
        Double(weigh(try runs.events.events(of: run, by: .count))[0])
      }
      let tally = runs.experiment.tally { Reading(value: counts[$0] * runs.shares[$0]) }
      outcome = Outcome(
        budget: self, before: tally.before.mean, after: tally.after.mean, growth: nil, isMatched: isKnown)
    }
    guard outcome.after > 0 || profile.series.kind != .instructions else {
      throw Failure(
        "the budget of \(function.text) cannot be checked: it did not run on the second side.",
        "If it was renamed or removed, change the budget too.")
    }
    return outcome
  }

  private func checkUnit(against series: Series) throws(Failure) {
    guard case .count(_, let unit) = limit else { return }
    guard unit == .instructions ? series.kind != .instructions : !series.isAllocations else { return }
    throw Failure(
      "the budget of \(function.text) is in \(unit.rawValue), which these runs did not count.",
      "Use the config \(unit == .instructions ? "instruction-count" : "malloc-trace"), or give a percentage.")
  }
}
