import SharkModel

extension Run {
  /// A key of `settings`. Two runs with the same value were made one right after the other.
  package static let round = "bench-round"
}

/// How the runs of a comparison were made: which side each is on, and which are pairs.
struct Experiment {
  /// Pairs, or else runs by themselves, each by its index in the session.
  private let rounds: [(before: Int?, after: Int?)]
  let isPaired: Bool
  /// Those of the side that has fewer.
  let runCount: Int

  /// Pairs have half the degrees of freedom. With fewer than this many, that costs more than they gain.
  private static let fewestPairs = 8

  init(_ pairing: Pairing) {
    let old = pairing.beforeRuns
    let new = pairing.afterRuns
    runCount = min(old.count, new.count)
    let partners = Dictionary(new.indices.map { (new[$0].settings[Run.round], $0) }) { first, _ in first }
    let pairs = old.indices.compactMap { index in
      old[index].settings[Run.round].flatMap { partners[$0] }.map { (before: index, after: $0) }
    }
    isPaired = old.count == new.count && Set(pairs.map(\.after)).count == old.count && runCount >= Self.fewestPairs
    rounds =
      isPaired ? pairs.map { ($0.before, $0.after) } : old.indices.map { ($0, nil) } + new.indices.map { (nil, $0) }
  }

  /// `readings` gives those of all the quantities in one run.
  func tallies<Fault>(count: Int, _ readings: (_ run: Int) throws(Fault) -> [Reading]) throws(Fault) -> [Tally] {
    var tallies = [Tally](repeating: Tally(), count: count)
    for round in rounds {
      let old = try round.before.map(readings)
      let new = try round.after.map(readings)
      for index in 0..<count { tallies[index].add(before: old?[index], after: new?[index]) }
    }
    return tallies
  }

  func tally(_ reading: (_ run: Int) -> Reading) -> Tally { tallies(count: 1) { [reading($0)] }[0] }
}
