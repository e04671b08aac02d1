import SharkAnalysis
import SharkModel
import SharkReport

/// A request about a path in the heavy tree, the call tree, or the tree of a comparison.
protocol AboutPath {
  var view: String? { get }
  var path: [UInt32]? { get }
}

extension AboutPath {
  var labels: [LabelID] { (path ?? []).map(LabelID.init(rawValue:)) }
  var isBottomUp: Bool { view == View.heavy.name }
}

struct OutlineRequest: Decodable, Paged, AboutPath {
  let view: String?
  let path: [UInt32]?
  let offset: Int?
  let count: Int?
  let search: String?
  let sort: String?
  /// Whether the path goes on along the heaviest branches.
  let extends: Bool?
  /// The first level of the path whose rows are wanted.
  let level: Int?
}

struct FlameRequest: Decodable, Paged, Drawn, AboutPath {
  let view: String?
  let path: [UInt32]?
  let offset: Int?
  let count: Int?
  let width: Int?
}

extension Workbench {
  /// Some rows of each level along a path: those around the path, and at its end those from `offset`.
  func outline(_ request: Request<OutlineRequest>) throws(Failure) -> Value {
    let analysis = try analysis(of: request.subject)
    let (tree, matches) = (analysis.tree, request.search.flatMap { $0.isEmpty ? nil : analysis.matches(of: $0) })
    // A search also finds the functions that no stack ends in.
    let direction: LazyTree.Direction =
      request.isBottomUp ? .bottomUp(allBranches: analysis.settings.layout.allBranches || matches != nil) : .topDown
    let order = request.sort.flatMap(Outline.Order.init)
    func row(_ branch: LazyTree.Branch) -> Value {
      [
        "label": analysis.pageLabels.value(of: branch.row.label), "self": .integer(branch.row.selfWeight),
        "total": .integer(branch.row.total),
        "weight": .integer(branch.weight), "opens": .boolean(tree.hasChildren(branch)),
        "matches": .boolean(matches?.labels[branch.row.label.index] ?? false),
      ]
    }
    var (parent, isUnderMatch, wanted) = (tree.root(direction), matches == nil, request.labels[...])
    var (levels, path) = ([Value](), [Value]())
    while true {
      var children = tree.children(of: parent)
      if let matches, !isUnderMatch {
        children = children.filter {
          direction == .topDown ? $0.stacks.contains { matches.stacks[$0.index] } : matches.labels[$0.row.label.index]
        }
      }
      let (heaviest, label) = (children.first, wanted.popFirst())
      var next = children.first { $0.row.label == label }
      if next == nil { wanted = [] }
      if next == nil && request.extends == true { next = heaviest }
      if let order { children.sort { Outline.precedes($0.row, $1.row, in: order, labels: analysis.labels) } }
      if path.count >= request.level ?? 0 {
        let (place, size) = (children.firstIndex { $0 === next }, max(1, request.window.count))
        let window = (place.map { $0 / size * size..<$0 / size * size + size } ?? request.window).clamped(
          to: children.indices)
        levels.append([
          "count": Value(children.count), "offset": Value(window.lowerBound), "rows": .list(children[window].map(row)),
        ])
      }
      guard let next, path.count < 5000 else { break }
      path.append(row(next))
      (parent, isUnderMatch) = (next, isUnderMatch || matches?.labels[next.row.label.index] == true)
    }
    return ["path": .list(request.level ?? 0 > 0 && request.extends != true ? [] : path), "levels": .list(levels)]
  }

  /// The boxes that are at least a pixel wide, when the end of the path fills the width. They come depth first.
  func flame(_ request: Request<FlameRequest>) throws(Failure) -> Value {
    let compared = request.view == Self.diffPage ? try comparedSides(of: request.subject) : nil
    let analysis = compared == nil ? try analysis(of: request.subject) : nil
    guard let tree = compared?.tree ?? analysis?.tree, let labels = compared?.pageLabels ?? analysis?.pageLabels
    else { return .null }
    let root = tree.root(request.isBottomUp ? .bottomUp(allBranches: false) : .topDown)
    let above = [root] + tree.branches(along: request.labels, from: root)
    let least = max(1, above[above.count - 1].weight / Int64(request.pixels))
    var (boxes, changes, used, height) = ([Value](), [Value](), Interner<LabelID>(), above.count)
    func add(_ branch: LazyTree.Branch, depth: Int, start: Int64) throws(Failure) {
      let label = branch.row.label.exists ? used.intern(branch.row.label).index : -1
      boxes += [
        Value(depth), .integer(start), .integer(branch.weight),
        .integer(request.isBottomUp ? 0 : branch.row.selfWeight), Value(label),
      ]
      if let compared { changes.append(try compared.change(of: branch)) }
    }
    for (depth, branch) in above.dropLast().enumerated() { try add(branch, depth: depth, start: 0) }
    var pending = [(branch: above[above.count - 1], depth: above.count - 1, start: Int64(0))]
    while let (branch, depth, start) = pending.popLast() {
      height = max(height, depth + 1)
      guard depth < min(request.window.upperBound, 5000) + above.count else { continue }
      try add(branch, depth: depth, start: start)
      let children = tree.children(of: branch).prefix { $0.weight >= least }
      var end = children.reduce(start) { $0 + $1.weight }
      for child in children.reversed() {
        end -= child.weight
        pending.append((child, depth + 1, end))
      }
    }
    return [
      "boxes": .list(boxes), "labels": .list(used.values.map(labels.value)), "zoom": Value(above.count - 1),
      "height": Value(height),
      "changes": .list(changes),
    ]
  }
}
