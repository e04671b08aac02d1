import SharkModel

/// A profile's events by run, each run on the scale on which it is compared.
struct WeighedRuns {
  let experiment: Experiment
  /// The weight of one sample; zero where every occurrence was counted.
  let quantum: Double
  /// For each run, its part of the unit of comparison: one, or one over its count of signposts.
  let shares: [Double]
  let totals: [Double]
  private(set) var reference: SpeedReference?
  let events: RunEvents
  /// For each run, one event for each label that stacks end in, with all the weight of those stacks.
  private let leaves: [[Profile.Event]]
  private let scales: [Double]
  private let profile: Profile
  private let labels: Labels

  init(_ pairing: Pairing, profile: Profile, labels: Labels, options: ComparisonOptions) throws(Failure) {
    self.profile = profile
    self.labels = labels
    experiment = Experiment(pairing)
    let shares =
      try options.per.map { name throws(Failure) in try Self.shares(per: name, in: profile) }
      ?? pairing.session.runs.map { _ in 1 }
    self.shares = shares
    quantum = try profile.quantum() * (shares.max() ?? 1)

    let events = try RunEvents(profile)
    self.events = events
    leaves = try pairing.session.runs.indices.map { run throws(Failure) in
      Self.summed(try events.events(of: run, by: profile.column)) { labels[site: profile.tree[$0.stack].label] }
    }
    let sums = leaves.map { Double($0.reduce(0) { $0 + $1.weight }) }
    let baseline = experiment.tally { Reading(value: sums[$0] * shares[$0]) }.before.mean
    scales = sums.indices.map { options.normalizes && sums[$0] > 0 ? baseline / sums[$0] : shares[$0] }
    totals = zip(sums, scales).map(*)
  }

  /// Looks for code that did not change. From then on, every tally has that as its control.
  mutating func findReference(selves: [Tally], judge: Judge) {
    reference = SpeedReference(experiment, selves: selves, totals: totals, quantum: quantum, judge: judge) { run in
      selfWeights(of: leaves[run]).map { Double($0) * scales[run] }
    }
  }

  /// `weigh` gives the weights that some events of one run add to each of the quantities.
  func tallies(count: Int, _ weigh: ([Profile.Event]) -> [Int64]) throws(Failure) -> [Tally] {
    try experiment.tallies(count: count) { run throws(Failure) in
      readings(of: try events.events(of: run, by: profile.column), in: run, weigh)
    }
  }

  /// The same, for quantities that depend only on where stacks end. It reads no events.
  func talliesOfLeaves(count: Int, _ weigh: ([Profile.Event]) -> [Int64]) -> [Tally] {
    experiment.tallies(count: count) { readings(of: leaves[$0], in: $0, weigh) }
  }

  private func readings(of events: [Profile.Event], in run: Int, _ weigh: ([Profile.Event]) -> [Int64]) -> [Reading] {
    var readings = weigh(events).map { Reading(value: Double($0) * scales[run]) }
    guard let reference else { return readings }
    // A quantity cannot be its own control, so the part of the reference that lies within it is left out.
    let unchanged = events.filter { reference.members[leaf(of: $0).index] }
    let sum = unchanged.reduce(0) { $0 + $1.weight }
    for (index, within) in weigh(unchanged).enumerated() {
      readings[index].control = Double(sum - within) * scales[run]
    }
    return readings
  }

  /// The one quantity that is the weight of some of the events.
  static func weight(where isIncluded: @escaping (Profile.Event) -> Bool) -> ([Profile.Event]) -> [Int64] {
    { [$0.reduce(0) { $0 + (isIncluded($1) ? $1.weight : 0) }] }
  }

  private static func summed(_ events: [Profile.Event], by label: (Profile.Event) -> LabelID) -> [Profile.Event] {
    var places = IndexMap()
    var sums: [Profile.Event] = []
    for event in events {
      let place = Int(places.number(UInt64(label(event).rawValue)))
      guard place < sums.count else {
        sums.append(event)
        continue
      }
      sums[place] = Profile.Event(row: event.row, stack: event.stack, weight: sums[place].weight + event.weight)
    }
    return sums
  }

  func leaf(of event: Profile.Event) -> LabelID { labels[site: profile.tree[event.stack].label] }

  /// By label.
  func selfWeights(of events: [Profile.Event]) -> [Int64] {
    var weights = [Int64](repeating: 0, count: labels.all.count)
    for event in events { weights[leaf(of: event).index] += event.weight }
    return weights
  }

  /// For each run, one over the number of its signposts with this name. An interval that was cut short is not counted.
  private static func shares(per name: String, in profile: Profile) throws(Failure) -> [Double] {
    let session = profile.session
    let named = try session.signposts(named: [name], flag: "--per")
    var times = Scope()
    let scope = profile.query.scope
    (times.processes, times.from, times.to, times.during, times.slowerThan) = (
      scope.processes, scope.from, scope.to, scope.during, scope.slowerThan
    )
    let blocks = try Selector(times, in: session).blocks(of: try named.series.counting(named.blocks))
    let sums = try Sums(
      of: blocks, series: named.series, in: session, needs: Needs(by: [.run, .detail(.cut)], stacks: false))
    var counts = session.runs.map { _ in 0.0 }
    for (row, count) in sums.eventCounts.enumerated() where sums.keyValues[1][row] != 1 {
      counts[Int(sums.keyValues[0][row])] += Double(count)
    }
    if let empty = counts.firstIndex(of: 0) {
      throw Failure(
        "--per: a run of \(session.runs[empty].subject) has no signpost '\(name)'.", "Every run needs at least one.")
    }
    return counts.map { 1 / $0 }
  }
}
