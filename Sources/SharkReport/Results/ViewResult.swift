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

/// One strip of a timeline.
package struct Lane: Sendable {
  struct Mark: Sendable {
    let times: Range<Nanoseconds>
    /// How busy the lane was, and how tall the mark is drawn; both from 0 to 1.
    var activity = 1.0
    var height = 1.0
    /// How far above the lane's base it is drawn, from 0 to 1.
    var lift = 0.0
    /// Marks with the same key have the same colour.
    let colorKey: String
    let tooltip: String
  }

  let title: String
  var level = 0
  var marks: [Mark] = []
  /// Whether the heights of its marks are values, which need a tall lane.
  var isChart = false
}

/// What a view needs to know beside its profile.
struct ViewContext {
  let options: ViewOptions
  let medium: Medium
  /// The weight that percentages are of.
  let base: Int64
  let minimumWeight: Int64
  /// The lines that the rows may take; nil where the report is not shortened to a screen.
  var lineBudget: Int?
  let width: Int
  /// The other sampled series, as far as they are in this section.
  var companions: [Profile] = []

  /// The weight's columns: as a share for people, and as a number for everyone.
  func weightColumns(_ profile: Profile, weight: @escaping (Int) -> Int64) -> [Column] {
    [
      Column(nil, "Share", .share) { .number(share(weight($0), of: base)) },
      Column("weight", profile.weightTitle, .quantity(profile.column.unit)) { .integer(weight($0)) },
    ]
  }
}

/// Who or what reads a format.
enum Medium {
  case reader, program, picture
}

extension Profile {
  var weightTitle: String {
    let titles: [WeightColumn: String] = [
      .count: series.noun == "sample" ? "Samples" : "Count", .liveBytes: "Live", .peakBytes: "At peak",
      .cpuTime: "CPU time", .waitTime: "Waiting",
    ]
    if series.isOverflows && column != .count { return series.name }
    return titles[column] ?? column.name.prefix(1).uppercased() + column.name.dropFirst()
  }
}

extension WeightColumn {

  /// A weight with its unit in words: `1.20 s`, `12 samples`.
  func describe(_ weight: Int64, noun: String = "sample") -> String {
    self == .count ? weight.counting(noun) : unit.describe(weight)
  }
}
