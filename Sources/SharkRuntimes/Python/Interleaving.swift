/// Which call of the native evaluator runs which Python frames.
package enum Interleaving {
  /// A native frame of the evaluator.
  package struct Evaluator {
    /// How many native frames are below it.
    package let depth: Int
    /// Its part of the stack, if that is known.
    package let extent: Range<UInt64>?

    package init(depth: Int, extent: Range<UInt64>?) {
      self.depth = depth
      self.extent = extent
    }
  }

  /// The links up to an entry.
  package struct Group: Equatable {
    package let links: Range<Int>
    /// That of its evaluator; nil where that is past the cut of the native stack.
    package let depth: Int?
  }

  /// While the evaluator is being entered or left it has no frames, and it may have called this many helpers.
  private static let deepestIdleEvaluator = 1

  /// Both lists run from the innermost. Nil where they cannot be of the same moment.
  package static func groups(of links: [PythonLink], among evaluators: [Evaluator], isWhole: Bool) -> [Group]? {
    guard let last = links.last, last.isEntry else { return nil }
    let entries = links.indices.filter { links[$0].isEntry }
    // From 3.11, an entry has an address in its evaluator's frame. Before, there is only their number to go by.
    let hasAddresses = !last.isFrame
    var waiting = evaluators[...]
    if let innermost = evaluators.first, innermost.depth <= deepestIdleEvaluator {
      let isIdle =
        hasAddresses
        ? innermost.extent.map { links[entries[0]].value >= $0.upperBound } == true
        : isWhole && evaluators.count == entries.count + 1
      if isIdle { waiting.removeFirst() }
    }
    // With addresses, further evaluators at the root are another greenlet's or another interpreter's.
    if isWhole && (hasAddresses ? waiting.count < entries.count : waiting.count != entries.count) { return nil }

    var groups: [Group] = []
    for entry in entries {
      let evaluator = waiting.popFirst()
      if hasAddresses && evaluator?.extent?.contains(links[entry].value) == false { return nil }
      groups.append(Group(links: (groups.last?.links.upperBound ?? 0)..<entry + 1, depth: evaluator?.depth))
    }
    return groups
  }
}
