import SharkAnalysis
import SharkModel

/// What a view gives: a table, a stack tree or a timeline. Each has a table, made only if the format needs one.
package struct ViewResult {
  enum Shape {
    case table
    case stacks(Profile, Labels)
    case comparison(Comparison)
    /// The table has a column of lanes, which cover these times.
    case timeline(Range<Nanoseconds>)
  }

  let shape: Shape
  let makeTable: () throws(Failure) -> Table
  /// Further members of the JSON object.
  var details: [(key: String, value: Value)] = []

  init(_ shape: Shape = .table, makeTable: @escaping () throws(Failure) -> Table) {
    self.shape = shape
    self.makeTable = makeTable
  }
}

extension Profile {
  var weightTitle: String {
    let countsSamples = series.isSampled || series.kind == .plain
    let titles: [WeightColumn: String] = [
      .count: countsSamples ? "Samples" : "Count", .liveBytes: "Live", .peakBytes: "At peak",
      .cpuTime: "CPU time", .waitTime: "Waiting",
    ]
    if series.kind == .instructions && column == .count { return "Instructions" }
    if series.isOverflows && column != .count { return series.name }
    return titles[column] ?? column.name.sentenceCased
  }
}

extension WeightColumn {

  /// A weight with its unit in words: `1.20 s`, `12 samples`.
  func describe(_ weight: Int64, noun: String = "sample") -> String {
    self == .count ? weight.counting(noun) : unit.describe(weight)
  }
}
