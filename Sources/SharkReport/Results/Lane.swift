import SharkAnalysis
import SharkModel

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
