import SharkModel

/// What a mining step does to the frames that it matches. Each is one pass over the tree, whatever the number of events.
enum Rewrite {
  /// Cuts the outermost match and all that it calls.
  case cut
  case delete
  /// Keeps the first frame of each run of matches.
  case flattenRuns
  case flattenRecursion
  /// Drops the stacks that have a match.
  case drop
  /// Keeps the stacks that have a match: as they are, rooted at the outermost or the innermost one, or ending at it.
  case keep, root, rootAtInnermost, end

  /// Whether it keeps only the stacks that have a match.
  var selects: Bool { self == .keep || self == .root || self == .rootAtInnermost || self == .end }
  /// Whether `--retain` exempts a stack from it.
  var sparesRetained: Bool { !selects && self != .flattenRecursion }
}

/// For each site, whether a step matches it.
struct SiteMatches {
  var matches: [Bool]
  /// Sites that do not match while only such sites are above them. Empty where there are none.
  var startUp: [Bool] = []
  /// A marker at the root that stands in for missing frames is to get their weight. So the sites in `stoodFor` are also
  /// deleted where they would come right below one of these. Both are empty where there are none.
  var standIns: [Bool] = []
  var stoodFor: [Bool] = []
}

extension StackList {
  /// What is known about a node from the frames down to it.
  private enum State: UInt8 {
    case startingUp, unmatched, matched
  }

  func rewritten(_ rewrite: Rewrite, where selection: SiteMatches, sites: [Site]) -> StackList {
    let (matches, startUp, nodes) = (selection.matches, selection.startUp, tree.nodes)
    let first: State = startUp.isEmpty ? .unmatched : .startingUp
    var result = StackTree<Frame>()
    result.nodes.reserveCapacity(nodes.count)
    var mapped = [StackID](repeating: .absent, count: nodes.count)
    var states = [State](repeating: first, count: nodes.count)

    for index in nodes.indices {
      let node = nodes[index]
      let (above, before) =
        node.parent.exists ? (mapped[node.parent.index], states[node.parent.index]) : (.absent, first)
      let isStartingUp = before == .startingUp && startUp[node.label.index]
      let isMatch = matches[node.label.index] && !isStartingUp
      let hasMatched = isMatch || before == .matched
      states[index] = hasMatched ? .matched : isStartingUp ? .startingUp : .unmatched

      var (parent, isKept) = (above, true)
      switch rewrite {
      case .cut, .drop: isKept = !hasMatched
      case .delete:
        let isBelowStandIn =
          !selection.standIns.isEmpty && above.exists && selection.standIns[result[above].label.index]
        isKept = !isMatch && !(isBelowStandIn && selection.stoodFor[node.label.index])
      case .flattenRuns: isKept = !(isMatch && node.parent.exists && matches[nodes[node.parent].label.index])
      case .flattenRecursion:
        // The innermost call stands for them all, since it has the line that was running.
        if above.exists && sites[result[above].label.index].function == sites[node.label.index].function {
          parent = result[above].parent
        }
      case .keep: break
      case .root: isKept = hasMatched
      case .rootAtInnermost: (parent, isKept) = (isMatch ? .absent : above, hasMatched)
      case .end: isKept = before != .matched
      }
      mapped[index] = isKept ? result.add(node.label, under: parent) : above
    }

    let (needsMatch, forbidsMatch) = (rewrite.selects, rewrite == .drop)
    return StackList(
      tree: result,
      leaves: leaves.map { leaf in
        guard leaf.exists else { return leaf }
        return (states[leaf.index] == .matched ? forbidsMatch : needsMatch) ? .absent : mapped[leaf.index]
      })
  }

  /// The stacks of this list, and where it has none, those of `other`.
  func filled(from other: StackList) -> StackList {
    var result = self
    result.tree.nodes += other.tree.nodes.lazy.map {
      $0.shifted(stacks: tree.count, labels: 0)
    }
    result.leaves = zip(leaves, other.leaves).map { $0.exists ? $0 : $1.shifted(by: tree.count) }
    return result
  }
}
