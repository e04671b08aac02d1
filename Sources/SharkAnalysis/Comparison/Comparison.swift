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
  /// By label.
  package let selfChanges: [Change]
  package let totalChanges: [Change]

  private let runs: [(events: [Profile.Event], scale: Double)]
  private let quantum: Double

  package init(_ pairing: Pairing, query: Query, granularity: Granularity, options: ComparisonOptions) throws(Failure) {
    let profile = try Profile(pairing.session, query)
    try Self.checkComparable(pairing, profile, options)
    (self.pairing, self.profile, self.options) = (pairing, profile, options)
    let labels = Labels(profile.sites, of: profile.session, by: granularity)
    self.labels = labels
    quantum = profile.column == .count ? 1 : Double(profile.sessionWeight) / Double(max(1, profile.series.sampleCount))

    var byRun = pairing.session.runs.map { _ in [Profile.Event]() }
    for event in profile.events {
      byRun[profile.session.process(of: profile.thread(of: event)).run.index].append(event)
    }
    let totals = byRun.map { Double($0.reduce(0) { $0 + $1.weight }) }
    let baseline = Moments(Array(totals[..<pairing.beforeRunCount])).mean
    let runs = zip(byRun, totals).map { (events: $0, scale: options.normalizes && $1 > 0 ? baseline / $1 : 1) }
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
      ? sides(times.map { Double($0.count) }) : nil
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

  private static func checkComparable(_ pairing: Pairing, _ profile: Profile, _ options: ComparisonOptions)
    throws(Failure)
  {
    let isTimed = profile.series.name == Series.cpuClockName
    if isTimed && profile.column == .count && profile.series.period == nil {
      throw Failure("cannot compare sample counts: the sessions have different intervals.", "Use --weight time.")
    }
    if isTimed, options.gates, !options.allowsAnyCPU, let models = pairing.differingCPUs {
      throw Failure(
        "cannot gate on time between different CPU models: \(models.joined(separator: " and ")).",
        "Keep the baseline's binary, and run both on one machine with 'shark bench'. --any-cpu compares them anyway.")
    }
  }
}
