/// Draws jumps in a margin, the shortest nearest to the code. Those for which there is no room have only their two ends.
enum JumpArrows {
  private static let mostLanes = 5

  /// For each row, the row that it jumps to.
  static func margins(for jumps: [Int?]) -> [String] {
    var lanes: [[Character]] = []
    let spans = jumps.enumerated().compactMap { row, target in target.map { min(row, $0)...max(row, $0) } }
    for span in spans.sorted(by: { $0.count < $1.count }) where (2...400).contains(span.count) {
      let lane = lanes.firstIndex { $0[span].allSatisfy { $0 == " " } } ?? lanes.count
      guard lane < mostLanes else { continue }
      if lane == lanes.count { lanes.append(jumps.map { _ in " " }) }
      for row in span { lanes[lane][row] = row == span.lowerBound ? "╭" : row == span.upperBound ? "╰" : "│" }
    }
    let targets = Set(jumps.compactMap { $0 })
    return jumps.indices.map { row in
      var (margin, isAcross) = ("", false)
      for lane in lanes.reversed() {
        margin.append(isAcross && lane[row] == " " ? "─" : lane[row])
        isAcross = isAcross || lane[row] == "╭" || lane[row] == "╰"
      }
      return margin + (targets.contains(row) ? "→" : jumps[row].map { $0 > row ? "↓" : "↑" } ?? " ")
    }
  }
}
