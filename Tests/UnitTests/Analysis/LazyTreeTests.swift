import SharkAnalysis
import SharkModel
import Testing

@Suite struct LazyTreeTests {
  @Test(arguments: [Granularity.function, .library]) func itHasTheRowsOfTheReports(granularity: Granularity) throws {
    var generator = SeededGenerator(state: 10)
    for _ in 0..<50 {
      let stacks = (0..<20).map { _ in
        (0...Int.random(in: 0...6, using: &generator)).map { _ in Int.random(in: 0...5, using: &generator) }.map {
          "L\($0 % 3)`f\($0)"
        }.joined(separator: ";")
          + " \(Int.random(in: 1...9, using: &generator))"
      }
      let profile = try Profile(try Session(folded: stacks.joined(separator: "\n")), Query())
      let labels = Labels(profile.sites, of: profile.session, by: granularity)
      let (lazy, heavy) = (LazyTree(profile, labels: labels), HeavyTree(profile, labels: labels))
      func rows(under branch: LazyTree.Branch, depth: Int64 = 0) -> [[Int64]] {
        lazy.children(of: branch).flatMap {
          #expect(lazy.hasChildren($0) == !lazy.children(of: $0).isEmpty)
          return [[depth, Int64($0.row.label.index), $0.row.selfWeight, $0.row.total]]
            + rows(under: $0, depth: depth + 1)
        }
      }
      let outlines: [LazyTree.Direction: Outline] = [
        .topDown: CallTree(profile, labels: labels).outline(.init(order: .total)),
        .bottomUp(allBranches: false): heavy.outline(.init(order: .selfWeight), allBranches: false),
        .bottomUp(allBranches: true): heavy.outline(.init(order: .total), allBranches: true),
      ]
      for (direction, outline) in outlines {
        #expect(
          rows(under: lazy.root(direction))
            == outline.rows.map { [Int64($0.depth), Int64($0.label.index), $0.selfWeight, $0.total] })
      }
    }
  }
}
