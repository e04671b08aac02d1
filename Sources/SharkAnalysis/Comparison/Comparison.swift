import SharkModel

package struct ComparisonOptions: Sendable {
  package enum Measure: String, CaseIterable, Sendable {
    case selfWeight = "self"
    case total
  }

  /// Nil means self weight, and in a tree total weight.
  package var measure: Measure?
  /// As a share of the baseline's total.
  package var threshold = 0.02
  package var normalizes = false
  /// The signpost by whose count each run is divided.
  package var per: String?
  /// How many times the result is looked at as runs are added.
  package var looks = 1
  package var isGate = false
  package var isStrict = false
  package var failsWhenUnsure = false
  package var gatesWallTime = false
  package var allowsAnyCPU = false

  package init() {}

  package var gates: Bool { isGate || isStrict || failsWhenUnsure }
}

/// Two sides of runs, compared function by function and as a whole.
package struct Comparison {
  /// A quantity on both sides.
  package typealias Sides = (before: Moments, after: Moments)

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

  private let runs: [(events: [Profile.Event], scale: Double)]
  private let quantum: Double

  package init(_ pairing: Pairing, query: Query, granularity: Granularity, options: ComparisonOptions) throws(Failure) {
    try pairing.check(query.scope)
    var profile = try Profile(pairing.session, query)
    // Which events got a stack differs from run to run, so their functions would seem to change.
    hasFewStacks = profile.series.traceKind.map { $0 != .threadStates } == true && profile.shareWithoutStack > 0.01
    if hasFewStacks && query.steps.isEmpty {
      profile = try Profile(pairing.session.namingEvents(of: profile.series.name), query)
    }
    try Self.checkComparable(pairing, profile, options)
    (self.pairing, self.profile, self.options) = (pairing, profile, options)
    let labels = Labels(profile.sites, of: profile.session, by: granularity)
    self.labels = labels
    let shares =
      try options.per.map { name throws(Failure) in try Self.shares(per: name, in: profile) }
      ?? pairing.session.runs.map { _ in 1 }
    quantum = profile.quantum * (shares.max() ?? 1)

    var byRun = pairing.session.runs.map { _ in [Profile.Event]() }
    for event in profile.events {
      byRun[profile.session.process(of: profile.thread(of: event)).run.index].append(event)
    }
    if options.gates { try Self.checkBothSidesAreInScope(pairing, profile) }
    let totals = byRun.map { Double($0.reduce(0) { $0 + $1.weight }) }
    let baseline = Moments(zip(totals, shares).prefix(pairing.beforeRunCount).map(*)).mean
    let runs = byRun.indices.map {
      (events: byRun[$0], scale: options.normalizes && totals[$0] > 0 ? baseline / totals[$0] : shares[$0])
    }
    self.runs = runs

    var (selves, alls) = (
      [Sides](repeating: (Moments(), Moments()), count: labels.all.count),
      [Sides](repeating: (Moments(), Moments()), count: labels.all.count)
    )
    for (index, run) in runs.enumerated() {
      let heavy = HeavyTree(profile.keeping(run.events), labels: labels)
      Self.add(heavy.selfWeights, scale: run.scale, to: &selves, isBefore: index < pairing.beforeRunCount)
      Self.add(heavy.totals, scale: run.scale, to: &alls, isBefore: index < pairing.beforeRunCount)
    }
    func sides(_ values: [Double]) -> Sides {
      (Moments(Array(values[..<pairing.beforeRunCount])), Moments(Array(values[pairing.beforeRunCount...])))
    }
    let (threshold, quantum) = (options.threshold * baseline, quantum)
    var judge = Self.judge(for: selves, threshold: threshold, options: options)
    selfChanges = selves.map { judge.compare($0.before, $0.after, quantum: quantum, threshold: threshold) }
    let sums = sides(zip(totals, runs).map { $0 * $1.scale })
    whole = judge.compare(sums.before, sums.after, quantum: options.normalizes ? 0 : quantum, threshold: threshold)

    let (times, peaks) = (pairing.session.runs.compactMap(\.wallTime), pairing.session.runs.compactMap(\.peakMemory))
    let walls =
      times.count == runs.count && min(pairing.beforeRuns.count, pairing.afterRuns.count) > 1
      ? sides(zip(times, shares).map { Double($0.count) * $1 }) : nil
    wallTime = walls.map {
      judge.compare($0.before, $0.after, quantum: 0, threshold: options.threshold * $0.before.mean)
    }
    peakMemory = (peaks.count == runs.count ? sides(peaks.map(Double.init)) : nil).map {
      ($0.before.mean, $0.after.mean)
    }

    var totalJudge = Self.judge(for: alls, threshold: threshold, options: options)
    totalChanges = alls.map { totalJudge.compare($0.before, $0.after, quantum: quantum, threshold: threshold) }
  }

  /// The merged call tree, with the change of each node.
  package func tree() -> (tree: CallTree, changes: [Change]) {
    let tree = CallTree(profile, labels: labels)
    var nodes = [Sides](repeating: (Moments(), Moments()), count: tree.tree.count)
    for (index, run) in runs.enumerated() {
      let weights = tree.selfWeights(of: run.events)
      Self.add(
        options.measure == .selfWeight ? weights : tree.tree.summingUpwards(weights), scale: run.scale, to: &nodes,
        isBefore: index < pairing.beforeRunCount)
    }
    var judge = Self.judge(for: nodes, threshold: whole.threshold, options: options)
    return (tree, nodes.map { judge.compare($0.before, $0.after, quantum: quantum, threshold: whole.threshold) })
  }

  /// For each run, one over the number of its signposts with this name. An interval that was cut short is not counted.
  private static func shares(per name: String, in profile: Profile) throws(Failure) -> [Double] {
    let session = profile.session
    var (series, rows) = try session.signposts(named: [name], flag: "--per")
    var times = Scope()
    let scope = profile.query.scope
    (times.processes, times.from, times.to, times.during, times.slowerThan) = (
      scope.processes, scope.from, scope.to, scope.during, scope.slowerThan
    )
    let (inScope, cuts) = (Set(try Selector(times, in: session).select(from: &series)), series[.cut])
    rows.removeAll { !inScope.contains(Int32($0)) || cuts?[$0] == 1 }
    var counts = session.runs.map { _ in 0.0 }
    for row in rows { counts[session.process(of: series.events.threads[row]).run.index] += 1 }
    if let empty = counts.firstIndex(of: 0) {
      throw Failure(
        "--per: a run of \(session.runs[empty].subject) has no signpost '\(name)'.", "Every run needs at least one.")
    }
    return counts.map { 1 / $0 }
  }

  private static func add(_ weights: [Int64], scale: Double, to sides: inout [Sides], isBefore: Bool) {
    for index in weights.indices {
      if isBefore {
        sides[index].before.add(Double(weights[index]) * scale)
      } else {
        sides[index].after.add(Double(weights[index]) * scale)
      }
    }
  }

  /// What is under the threshold on both sides cannot pass it, so it is not tested. The whole run and its wall time are.
  private static func judge(for quantities: [Sides], threshold: Double, options: ComparisonOptions) -> Judge {
    Judge(tests: quantities.count { max($0.before.mean, $0.after.mean) > threshold } + 2, looks: options.looks)
  }

  /// A scope that misses a side, as by naming only the baseline's program, would pass for an improvement.
  private static func checkBothSidesAreInScope(_ pairing: Pairing, _ profile: Profile) throws(Failure) {
    let (session, scope) = (profile.session, profile.query.scope)
    var (series, place) = (session.series(named: profile.series.name) ?? profile.series, Scope())
    (place.processes, place.threads, place.cpus) = (scope.processes, scope.threads, scope.cpus)
    (place.from, place.to, place.during) = (scope.from, scope.to, scope.during)
    let isBefore = session.runOfThread.map { $0 < pairing.beforeRunCount }
    let rows = try Selector(place, in: session).select(from: &series)
    for side in [true, false] where series.events.threads.contains(where: { isBefore[$0.index] == side }) {
      guard !rows.contains(where: { isBefore[series.events.threads[Int($0)].index] == side }) else { continue }
      throw Failure(
        "cannot gate: the scope (\(place.parts.joined(separator: ", "))) leaves nothing of the \(side ? "baseline" : "second side").",
        "Widen it. Where the two programs have different names, give --process for each.")
    }
    guard profile.events.isEmpty, profile.scopeWeight > 0 else { return }
    throw Failure(
      "cannot gate: the mining steps leave nothing of either side.", "Leave out the step that drops it all.")
  }

  private static func checkComparable(_ pairing: Pairing, _ profile: Profile, _ options: ComparisonOptions)
    throws(Failure)
  {
    let isTimed = profile.series.kind == .timeSamples
    if profile.series.isSampled && profile.column == .count && profile.series.period == nil {
      throw Failure(
        "cannot compare sample counts: the samples have different periods.",
        "Use --weight \(isTimed ? "time" : "events").")
    }
    if isTimed || profile.column.unit == .nanoseconds, options.gates, !options.allowsAnyCPU,
      let models = pairing.differingCPUs
    {
      throw Failure(
        "cannot gate on time between different CPU models: \(models.joined(separator: " and ")).",
        "Keep the baseline's binary, and run both on one machine with 'shark bench'. --any-cpu compares them anyway.")
    }
  }
}
