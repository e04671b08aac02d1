import SharkModel

/// A profile's call tree and heavy tree, worked out only where they are opened.
package final class LazyTree {
  package enum Direction: Hashable, Sendable {
    case topDown
    case bottomUp(allBranches: Bool)
  }

  package final class Branch {
    package let row: Outline.Row
    fileprivate let direction: Direction
    /// Top down, the profile's stacks that it stands for.
    package fileprivate(set) var stacks: [StackID] = []
    /// Bottom up; nil at the top level.
    fileprivate var shares: [HeavyTree.Share]?
    fileprivate var children: [Branch]?

    fileprivate init(_ label: LabelID, own: Int64, total: Int64, _ direction: Direction) {
      (row, self.direction) = (Outline.Row(label: label, depth: 0, selfWeight: own, total: total), direction)
    }

    /// What its children split.
    package var weight: Int64 { direction == .bottomUp(allBranches: false) ? row.selfWeight : row.total }
  }

  private let heavy: HeavyTree
  private var roots: [Direction: Branch] = [:]
  private var sharesByLabel: [Direction: [[HeavyTree.Share]]] = [:]

  package init(_ profile: Profile, labels: Labels) { heavy = HeavyTree(profile, labels: labels) }

  package var labels: Labels { heavy.labels }
  private func label(of stack: StackID) -> LabelID { heavy.labels[site: heavy.profile.tree[stack].label] }

  /// What stands above the top level.
  package func root(_ direction: Direction) -> Branch {
    let total = roots[direction]?.weight ?? heavy.profile.total
    let root = roots[direction] ?? Branch(.absent, own: total, total: total, direction)
    roots[direction] = root
    return root
  }

  /// The heaviest first.
  package func children(of branch: Branch) -> [Branch] {
    if let known = branch.children { return known }
    var found = branch.direction == .topDown ? callees(of: branch) : callers(of: branch)
    let order: Outline.Order = branch.direction == .bottomUp(allBranches: false) ? .selfWeight : .total
    found.sort { Outline.precedes($0.row, $1.row, in: order, labels: heavy.labels) }
    branch.children = found
    return found
  }

  package func hasChildren(_ branch: Branch) -> Bool {
    if branch.direction == .topDown { return branch.row.total > branch.row.selfWeight }
    return labels.mergesRuns
      ? !children(of: branch).isEmpty : shares(of: branch).contains { heavy.profile.tree[$0.node].parent.exists }
  }

  /// The branches along a path of labels, as far as it leads.
  package func branches(along path: [LabelID], from root: Branch) -> [Branch] {
    var found: [Branch] = []
    for label in path {
      guard let next = children(of: found.last ?? root).first(where: { $0.row.label == label }) else { break }
      found.append(next)
    }
    return found
  }

  /// For each of the profile's stacks, whether it or one that continues it ends in a label that `isMatch`.
  package func stacksLeading(to isMatch: [Bool]) -> [Bool] {
    let nodes = heavy.profile.tree.nodes
    var leads = nodes.map { _ in false }
    for id in nodes.ids.reversed()
    where heavy.subtreeWeights[id.index] > 0 && (leads[id.index] || isMatch[label(of: id).index]) {
      leads[id.index] = true
      if nodes[id].parent.exists { leads[nodes[id].parent.index] = true }
    }
    return leads
  }

  private func callees(of branch: Branch) -> [Branch] {
    var groups: [LabelID: [StackID]] = [:]
    for stack in branch.row.label.exists ? branch.stacks : [.absent] {
      var child = stack.exists ? heavy.links.firstChild[stack.index] : heavy.links.firstRoot
      while child.exists {
        if !labels.mergesRuns || label(of: child) != branch.row.label {
          groups[label(of: child), default: []].append(child)
        }
        child = heavy.links.nextSibling[child.index]
      }
    }
    return groups.map { label, entries in
      var (stacks, next) = (entries, 0)
      while labels.mergesRuns && next < stacks.count {
        stacks += heavy.links.children(of: stacks[next]).filter { self.label(of: $0) == label }
        next += 1
      }
      let child = Branch(
        label, own: stacks.reduce(0) { $0 + heavy.ownWeights[$1.index] },
        total: entries.reduce(0) { $0 + heavy.subtreeWeights[$1.index] }, .topDown)
      child.stacks = stacks
      return child
    }
  }

  private func callers(of branch: Branch) -> [Branch] {
    guard branch.row.label.exists else {
      let weights = branch.direction == .bottomUp(allBranches: true) ? heavy.totals : heavy.selfWeights
      return labels.all.ids.filter { weights[$0.index] > 0 }.map {
        Branch($0, own: heavy.selfWeights[$0.index], total: heavy.totals[$0.index], branch.direction)
      }
    }
    return heavy.sharesByCaller(of: shares(of: branch)).map { label, shares in
      let child = Branch(
        label, own: shares.reduce(0) { $0 + $1.selfWeight }, total: shares.reduce(0) { $0 + $1.total }, branch.direction
      )
      child.shares = shares
      return child
    }
  }

  private func shares(of branch: Branch) -> [HeavyTree.Share] {
    if let own = branch.shares { return own }
    let all =
      sharesByLabel[branch.direction] ?? heavy.shares(allBranches: branch.direction == .bottomUp(allBranches: true))
    sharesByLabel[branch.direction] = all
    return all[branch.row.label.index]
  }

  /// Freeing a chain of 100,000 branches by recursion would overflow the stack.
  deinit {
    var pending = Array(roots.values)
    while let branch = pending.popLast() { pending += branch.children.take() ?? [] }
  }
}
