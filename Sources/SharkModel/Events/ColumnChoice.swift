/// The columns of some events that are to be read. Threads and stacks always are; any other is left empty unless chosen.
package struct ColumnChoice: Hashable, Sendable {
  package var times: Bool
  package var cpus: Bool
  package var durations: Bool
  private var weights: Set<WeightColumn>
  private var details: Set<DetailColumn>
  private var hasAllWeights = false
  private var hasAllDetails = false

  package init(
    times: Bool = false, cpus: Bool = false, durations: Bool = false, weights: [WeightColumn] = [],
    details: [DetailColumn] = []
  ) {
    self.times = times
    self.cpus = cpus
    self.durations = durations
    self.weights = Set(weights)
    self.details = Set(details)
  }

  package static let none = ColumnChoice()
  /// When each event begins and ends.
  package static let extents = ColumnChoice(times: true, durations: true)

  package static var allWeights: ColumnChoice {
    var choice = ColumnChoice()
    choice.hasAllWeights = true
    return choice
  }

  package static var allDetails: ColumnChoice {
    var choice = ColumnChoice()
    choice.hasAllDetails = true
    return choice
  }

  package static let all = allWeights + allDetails + ColumnChoice(times: true, cpus: true, durations: true)

  package func has(_ weight: WeightColumn) -> Bool { hasAllWeights || weights.contains(weight) }
  package func has(_ detail: DetailColumn) -> Bool { hasAllDetails || details.contains(detail) }

  package static func + (left: ColumnChoice, right: ColumnChoice) -> ColumnChoice {
    var both = left
    both.times = left.times || right.times
    both.cpus = left.cpus || right.cpus
    both.durations = left.durations || right.durations
    both.weights.formUnion(right.weights)
    both.details.formUnion(right.details)
    both.hasAllWeights = left.hasAllWeights || right.hasAllWeights
    both.hasAllDetails = left.hasAllDetails || right.hasAllDetails
    return both
  }
}

extension EventTable {
  /// Empties the columns that are not chosen. The events are of `series`.
  package mutating func keep(_ choice: ColumnChoice, of series: Series) {
    if !choice.times { times = [] }
    if !choice.cpus { cpus = [] }
    if !choice.durations { durations = [] }
    for index in weights.indices where !choice.has(series.columns[index]) { weights[index] = [] }
    for index in details.indices where !choice.has(series.details[index]) { details[index] = [] }
  }
}
