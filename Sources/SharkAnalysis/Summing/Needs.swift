import SharkModel

/// What a reader of a profile must still be able to tell, once its events have been summed. The less that is, the fewer
/// columns are decoded and the fewer sums are held.
package struct Needs: Equatable, Sendable {
  package var keys: [EventKey]
  /// Beside the query's weight, the count and the series' default weight.
  package var weights: [WeightColumn]
  package var stacks: Bool
  /// Whether each sum knows the largest `time` in it.
  package var longest: Bool
  /// Whether the events that have no weight are kept apart from the others.
  package var weightless: Bool

  package init(
    by keys: [EventKey] = [], weights: [WeightColumn] = [], stacks: Bool = true, longest: Bool = false,
    weightless: Bool = false
  ) {
    self.keys = keys
    self.weights = weights
    self.stacks = stacks
    self.longest = longest
    self.weightless = weightless
  }

  package static func + (left: Needs, right: Needs) -> Needs {
    Needs(
      by: left.keys + right.keys.filter { !left.keys.contains($0) },
      weights: left.weights + right.weights.filter { !left.weights.contains($0) }, stacks: left.stacks,
      longest: left.longest || right.longest, weightless: left.weightless || right.weightless)
  }

  var columns: ColumnChoice {
    keys.reduce(ColumnChoice(weights: weights + (longest ? [.time] : []))) { $0 + $1.columns }
  }

  /// With what every profile of the series needs.
  func completed(for series: Series, weight: WeightColumn) -> Needs {
    var keys: [EventKey] = []
    if series.traceKind == .threadStates { keys.append(.detail(.name)) }
    if weight == .liveBytes { keys.append(.runtimeBuffer) }
    if weightless { keys.append(EventKey.weight(weight).map(as: "has weight") { min($0, 1) }) }
    // The heading tells the size of the buffers that `live-bytes` sets aside.
    let weights = Set([weight, .count, series.defaultColumn] + (weight == .liveBytes ? [.bytes] : []))
    return self + Needs(by: keys, weights: weights.sorted { $0.name < $1.name })
  }
}
