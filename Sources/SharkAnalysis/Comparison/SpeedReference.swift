/// The functions that did not change. Their weight in a run shows how fast the machine was during that run.
struct SpeedReference {
  /// By label.
  private(set) var members: [Bool]
  /// Their weight in each run.
  private(set) var weights: [Double]

  private static let fewestRuns = 5
  /// A function under this share of a run cannot move the reference much, and stays in it untested.
  private static let smallestTestedShare = 0.005
  private static let unchangedPerChanged = 2
  private static let smallestShare = 0.1
  /// Where the reference itself differs between the sides at this level, the change is the program's.
  private static let uniformChangeAlpha = 0.01

  /// Nil where the runs do not show which code is unchanged. `selves` has the self weights by label over all runs, and
  /// `selfWeights` gives those of one run.
  init?(
    _ experiment: Experiment, selves: [Tally], totals: [Double], quantum: Double, judge: Judge,
    selfWeights: (_ run: Int) -> [Double]
  ) {
    guard experiment.runCount >= Self.fewestRuns else { return nil }
    let baseline = experiment.tally { Reading(value: totals[$0]) }.before.mean
    let tested = selves.indices.filter { selves[$0].size > Self.smallestTestedShare * baseline }
    let columns = totals.indices.map { run in
      let weights = selfWeights(run)
      return tested.map { weights[$0] }
    }
    members = selves.map { _ in true }
    weights = totals

    var remaining = Array(tested.indices)
    while let place = mostChanged(among: remaining, columns: columns, experiment: experiment, judge: judge) {
      let column = remaining.remove(at: place)
      members[tested[column]] = false
      for run in weights.indices { weights[run] -= columns[run][column] }
    }
    // Of two functions, one may have grown or the other shrunk. It takes a clear majority to tell.
    guard remaining.count >= Self.unchangedPerChanged * max(1, tested.count - remaining.count) else { return nil }
    let own = experiment.tally { Reading(value: weights[$0]) }.estimate(quantum: quantum)
    guard own.before >= Self.smallestShare * baseline, !own.isSignificant(alpha: Self.uniformChangeAlpha) else {
      return nil
    }
  }

  /// Of the functions whose share of the reference has changed, the one that explains the most by Pearson's measure.
  /// Its growth lowers the shares of all the others, which is why they are judged again without it.
  private func mostChanged(among remaining: [Int], columns: [[Double]], experiment: Experiment, judge: Judge) -> Int? {
    let shares = experiment.tallies(count: remaining.count) { run in
      remaining.map { Reading(value: weights[run] > 0 ? columns[run][$0] / weights[run] : 0) }
    }.map { $0.estimate(quantum: 0) }
    func evidence(_ place: Int) -> Double {
      let change = shares[place].after - shares[place].before
      let mean = (shares[place].after + shares[place].before) / 2
      return change * change / max(mean * (1 - mean), .ulpOfOne)
    }
    let changed = shares.indices.filter { judge.isSignificant(shares[$0]) && evidence($0) > .ulpOfOne }
    return changed.max { evidence($0) < evidence($1) }
  }
}
