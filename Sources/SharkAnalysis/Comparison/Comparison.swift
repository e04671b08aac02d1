import SharkModel

/// Two sides of runs, compared function by function and as a whole.
package struct Comparison {
  package let pairing: Pairing
  package let profile: Profile
  package let labels: Labels
  package let options: ComparisonOptions
  package let whole: Change
  /// Known where every run is of a launched command that ran to its end, and each side has several.
  package let wallTime: Change?
  package let peakMemory: (before: Double, after: Double)?
  /// Whether many events of a trace have no stack. Unless mining needs the stacks, rows are then the events' names.
  package let hasFewStacks: Bool
  /// By label.
  package let selfChanges: [Change]
  package let totalChanges: [Change]
  /// The functions that changed, taken as one.
  package let net: Change
  package let budgets: [Budget.Outcome]

  private let runs: WeighedRuns

  /// The whole run, its wall time, and the functions that changed taken as one.
  private static let standingTests = 3

  package init(_ pairing: Pairing, query: Query, granularity: Granularity, options: ComparisonOptions) throws(Failure) {
    try pairing.check(query.scope)
    let needs = RunEvents.needs(of: pairing.session, mostHeld: options.mostHeldSums)
    var profile = try Profile(pairing.session, query, needs: needs)
    // Which events got a stack differs from run to run, so their functions would seem to change.
    hasFewStacks = profile.series.traceKind.map { $0 != .threadStates } == true && profile.shareWithoutStack > 0.01
    if hasFewStacks && query.steps.isEmpty {
      profile = try Profile(try pairing.session.namingEvents(of: profile.series.name), query, needs: Needs(by: [.run]))
    }
    try Self.checkComparable(pairing, profile, options)
    let labels = Labels(profile.sites, of: profile.session, by: granularity)
    var runs = try WeighedRuns(pairing, profile: profile, labels: labels, options: options)
    if options.gates { try Self.checkBothSidesAreInScope(pairing, profile) }
    self.pairing = pairing
    self.profile = profile
    self.options = options
    self.labels = labels

    let sum = runs.experiment.tally { Reading(value: runs.totals[$0]) }
    let threshold = options.threshold * sum.before.mean
    var selves = runs.talliesOfLeaves(count: labels.all.count, runs.selfWeights)
    let judge = Self.judge(for: selves, threshold: threshold, options: options)
    if runs.quantum > 0 && !profile.series.isAllocations && !options.normalizes {
      runs.findReference(selves: selves, judge: judge)
    }
    if runs.reference != nil { selves = runs.talliesOfLeaves(count: labels.all.count, runs.selfWeights) }
    self.runs = runs

    let quantum = runs.quantum
    if let times = Self.accountedTimes(of: profile), !options.normalizes {
      let accounted = runs.experiment.tally { Reading(value: Double(times[$0].count) * runs.shares[$0]) }
      whole = judge.change(accounted.estimate(quantum: 0), threshold: threshold)
    } else {
      whole = judge.change(sum.estimate(quantum: options.normalizes ? 0 : quantum), threshold: threshold)
    }
    selfChanges = selves.map { judge.change($0.estimate(quantum: quantum), threshold: threshold) }
    let isInNet = selfChanges.map { $0.countsTowardsNet(amongShares: options.normalizes) }
    let changed = runs.talliesOfLeaves(count: 1, WeighedRuns.weight { [runs] in isInNet[runs.leaf(of: $0).index] })
    net = judge.change(changed[0].estimate(quantum: quantum), threshold: threshold)
    let totals = try runs.tallies(count: labels.all.count) { HeavyTree(profile.keeping($0), labels: labels).totals }
    totalChanges = Self.changes(of: totals, quantum: quantum, threshold: threshold, options: options)
    budgets = try options.budgets.map { budget throws(Failure) in
      try budget.check(in: profile, runs: runs, judge: judge)
    }

    let all = pairing.session.runs
    let times = all.compactMap(\.wallTime)
    if times.count == all.count && runs.experiment.runCount > 1 {
      let wall = runs.experiment.tally { Reading(value: Double(times[$0].count) * runs.shares[$0]) }
      wallTime = judge.change(wall.estimate(quantum: 0), threshold: options.threshold * wall.before.mean)
    } else {
      wallTime = nil
    }
    let peaks = all.compactMap(\.peakMemory)
    let memory = peaks.count == all.count ? runs.experiment.tally { Reading(value: Double(peaks[$0])) } : nil
    peakMemory = memory.map { ($0.before.mean, $0.after.mean) }
  }

  /// Whether every occurrence was counted, so that there is no sampling noise.
  package var isExact: Bool { runs.quantum == 0 }
  /// Whether the intervals are from the differences within rounds.
  package var isPaired: Bool { runs.experiment.isPaired }
  /// Whether functions are compared at equal machine speed.
  package var isAdjusted: Bool { changes.contains { $0.isAdjusted && max($0.before, $0.after) > $0.threshold } }

  /// The merged call tree, with the change of each node.
  package func tree() throws(Failure) -> (tree: CallTree, changes: [Change]) {
    let tree = CallTree(profile, labels: labels)
    let nodes = try runs.tallies(count: tree.tree.count) { events in
      let weights = tree.selfWeights(of: events)
      return options.measure == .selfWeight ? weights : tree.tree.summingUpwards(weights)
    }
    return (tree, Self.changes(of: nodes, quantum: runs.quantum, threshold: whole.threshold, options: options))
  }

  /// Each run's CPU time by the kernel's count, where that is what is compared and the ptrace sampler has missed much of it.
  private static func accountedTimes(of profile: Profile) -> [Nanoseconds]? {
    let runs = profile.session.runs
    let times = runs.compactMap(\.cpuTime)
    guard runs.allSatisfy({ $0.sampler == .ptrace }), times.count == runs.count,
      runs.contains(where: \.wasBlinded),
      profile.series.kind == .timeSamples, profile.column == .time, profile.query.scope.parts.isEmpty,
      profile.query.steps.isEmpty
    else { return nil }
    return times
  }

  private static func changes(of tallies: [Tally], quantum: Double, threshold: Double, options: ComparisonOptions)
    -> [Change]
  {
    let judge = judge(for: tallies, threshold: threshold, options: options)
    return tallies.map { judge.change($0.estimate(quantum: quantum), threshold: threshold) }
  }

  /// What is under the threshold on both sides cannot pass it, so it is not tested.
  private static func judge(for tallies: [Tally], threshold: Double, options: ComparisonOptions) -> Judge {
    let tests = tallies.count { $0.size > threshold } + standingTests + options.budgets.count
    return Judge(tests: tests * options.benchmarkCount, looks: options.looks)
  }
}

extension Change {
  /// Changes under the threshold count too, since inlining can move one function's time into several others. Shares
  /// always add up to nothing, so among them only a function that has vanished makes up for another's growth.
  fileprivate func countsTowardsNet(amongShares: Bool) -> Bool {
    guard amongShares else { return isSignificant }
    return verdict == .regressed || (isSignificant && after == 0)
  }
}
