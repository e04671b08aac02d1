import SharkModel

/// A profile bottom up: each label with its self and total weight, opening to its callers.
package struct HeavyTree {
  /// Weight that reaches a row through one stack node.
  struct Share {
    var node: StackID
    let selfWeight: Int64
    let total: Int64
  }

  /// A top-level row finds its shares only when it is opened, which most never are.
  private enum Branch {
    case root(LabelID)
    case callers([Share])
  }

  package let labels: Labels
  package private(set) var selfWeights: [Int64]
  package private(set) var totals: [Int64]
  let profile: Profile
  let subtreeWeights: [Int64]
  let ownWeights: [Int64]
  let links: ChildLinks<Frame>
  /// Whether a node is the outermost one with its label on its stack. Only those count towards a total.
  private var isOutermost: [Bool]

  package init(_ profile: Profile, labels: Labels) {
    (self.profile, self.labels) = (profile, labels)
    let nodes = profile.tree.nodes
    var (selfWeights, totals) = (
      [Int64](repeating: 0, count: labels.all.count), [Int64](repeating: 0, count: labels.all.count)
    )
    var weights = [Int64](repeating: 0, count: nodes.count)
    for event in profile.events {
      weights[event.stack.index] += event.weight
      selfWeights[labels[site: nodes[event.stack].label].index] += event.weight
    }
    let subtreeWeights = profile.tree.summingUpwards(weights)

    let links = ChildLinks(profile.tree) { subtreeWeights[$0] > 0 }
    (self.links, ownWeights) = (links, weights)
    var isOutermost = [Bool](repeating: false, count: nodes.count)
    var timesOnStack = [UInt32](repeating: 0, count: labels.all.count)
    var node = links.firstRoot
    while node.exists {
      let label = labels[site: nodes[node].label].index
      if timesOnStack[label] == 0 {
        totals[label] += subtreeWeights[node.index]
        isOutermost[node.index] = true
      }
      timesOnStack[label] += 1
      var next = links.firstChild[node.index]
      while !next.exists && node.exists {
        timesOnStack[labels[site: nodes[node].label].index] -= 1
        (next, node) = (links.nextSibling[node.index], nodes[node].parent)
      }
      node = next
    }
    (self.selfWeights, self.totals, self.subtreeWeights, self.isOutermost) = (
      selfWeights, totals, subtreeWeights, isOutermost
    )
  }

  /// The top level has the labels that stacks end in, and their callers split that self weight. With `allBranches` it
  /// has every label, and callers split the total too.
  package func outline(_ limits: Outline.Limits, allBranches: Bool) -> Outline {
    let roots = labels.all.ids.filter { allBranches ? totals[$0.index] > 0 : selfWeights[$0.index] > 0 }.map {
      (
        row: Outline.Row(label: $0, depth: 0, selfWeight: selfWeights[$0.index], total: totals[$0.index]),
        node: Branch.root($0)
      )
    }
    let sharesByLabel = limits.depth == 0 ? [] : shares(allBranches: allBranches)
    let measure: (Outline.Row) -> Int64 = { allBranches ? $0.total : $0.selfWeight }
    return Outline(roots: roots, limits: limits, labels: labels, measure: measure) {
      branch in
      switch branch {
      case .root(let label): sharesByLabel.isEmpty ? [] : callers(of: sharesByLabel[label.index])
      case .callers(let shares): callers(of: shares)
      }
    }
  }

  func shares(allBranches: Bool) -> [[Share]] {
    let nodes = profile.tree.nodes
    var byLabel = [[Share]](repeating: [], count: labels.all.count)
    guard allBranches else {
      for event in profile.events where event.weight > 0 {
        byLabel[labels[site: nodes[event.stack].label].index].append(
          Share(node: event.stack, selfWeight: event.weight, total: event.weight))
      }
      return byLabel
    }
    // Both weights go through a label's outermost call, so that a recursive stack counts once.
    var selfThrough: [StackID: Int64] = [:]
    var weights: [StackID: Int64] = [:]
    for event in profile.events where event.weight > 0 { weights[event.stack, default: 0] += event.weight }
    var outermost: [StackID: StackID] = [:]
    for (leaf, weight) in weights.sorted(by: { $0.key < $1.key }) {
      var node = leaf
      let label = labels[site: nodes[leaf].label]
      while labels[site: nodes[node].label] != label || !isOutermost[node.index] {
        node = labels[site: nodes[node].label] == label ? outermost[node] ?? nodes[node].parent : nodes[node].parent
      }
      outermost[leaf] = node
      selfThrough[node, default: 0] += weight
    }
    for node in nodes.ids where isOutermost[node.index] {
      byLabel[labels[site: nodes[node].label].index].append(
        Share(node: node, selfWeight: selfThrough[node] ?? 0, total: subtreeWeights[node.index]))
    }
    return byLabel
  }

  func sharesByCaller(of shares: [Share]) -> [LabelID: [Share]] {
    let nodes = profile.tree.nodes
    var groups: [LabelID: [Share]] = [:]
    for var share in shares {
      let label = labels[site: nodes[share.node].label]
      repeat {
        share.node = nodes[share.node].parent
      } while labels.mergesRuns && share.node.exists && labels[site: nodes[share.node].label] == label
      if share.node.exists { groups[labels[site: nodes[share.node].label], default: []].append(share) }
    }
    return groups
  }

  private func callers(of shares: [Share]) -> [(row: Outline.Row, node: Branch)] {
    sharesByCaller(of: shares).map { label, shares in
      (
        Outline.Row(
          label: label, depth: 0, selfWeight: shares.reduce(0) { $0 + $1.selfWeight },
          total: shares.reduce(0) { $0 + $1.total }), .callers(shares)
      )
    }
  }
}
