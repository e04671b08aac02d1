import SharkModel

/// Decides which cut stacks can be continued: those for which all of the thread's other stacks agree on what is above.
struct JoinSolver {
  private enum Verdict {
    case joined(StackID)
    case unknown
    case disputed
  }

  /// A stack with the joins so far applied: its node in `paths`, and what stands at its root.
  private struct Resolved {
    var path = StackID.absent
    var root = Verdict.joined(.absent)
  }

  private let tree: StackTree<Frame>
  private let cutFrames: [FrameID]
  private var verdicts: [StackID: Verdict] = [:]
  /// Stacks without their cut nodes, so that equal ones are the same node however they were put together.
  private var paths = StackTreeBuilder<Frame>()
  private var resolved: [StackID: Resolved] = [:]

  static func joins(in tree: StackTree<Frame>, cutFrames: [FrameID], evidence: JoinEvidence) -> [Join] {
    var solver = JoinSolver(tree: tree, cutFrames: cutFrames)
    let witnesses = solver.callers(evidence.sightings, at: evidence.cuts)
    let lateWitnesses = solver.callers(evidence.lateSightings.map(\.sighting), at: evidence.cuts)
    // A witness can only be cut further up the stack, so going from the top down makes joins transitive.
    let ordered = evidence.cuts.sorted { ($0.key.stackPointer &- 1, $0.value) > ($1.key.stackPointer &- 1, $1.value) }
    return ordered.compactMap { _, cut in
      let late = lateWitnesses[cut] ?? []
      let isVouchedFor = late.contains { evidence.lateSightings[$0.index].isVerified }
      let verdict = solver.verdict(
        on: ((witnesses[cut] ?? []) + (isVouchedFor ? late : [])).map(\.callers), objections: late.map(\.callers))
      solver.verdicts[cut] = verdict
      guard case .joined(let parent) = verdict else { return nil }
      return Join(cut: cut, parent: parent)
    }
  }

  /// For each cut, the sightings at its place, with the stacks that they show above it.
  private func callers(_ sightings: [JoinEvidence.Sighting], at cuts: [JoinEvidence.Place: StackID]) -> [StackID: [(
    index: Int, callers: StackID
  )]] {
    var isCutAt = IndexMap()
    for place in cuts.keys { _ = isCutAt.insert(IndexMap.key(place.thread.rawValue, place.frame.rawValue), orUse: 0) }
    var found: [StackID: [(index: Int, callers: StackID)]] = [:]
    for (index, sighting) in sightings.enumerated() {
      let node = tree[sighting.node]
      // A frame directly under a cut shows nothing above itself.
      guard isCutAt[IndexMap.key(sighting.thread.rawValue, node.label.rawValue)] != nil, node.parent.exists,
        !cutFrames.contains(tree[node.parent].label)
      else { continue }
      for stackPointer in sighting.stackPointer == 0 ? [0] : [sighting.stackPointer, 0] {
        guard let cut = cuts[JoinEvidence.Place(thread: sighting.thread, frame: node.label, stackPointer: stackPointer)]
        else { continue }
        found[cut, default: []].append((index, node.parent))
      }
    }
    return found
  }

  private mutating func verdict(on witnesses: [StackID], objections: [StackID]) -> Verdict {
    var whole: (node: StackID, path: StackID)?
    var partial: [StackID] = []
    for witness in witnesses {
      let stack = resolve(witness)
      switch stack.root {
      case .disputed: return .disputed
      case .unknown: partial.append(stack.path)
      case .joined:
        if let whole, whole.path != stack.path { return .disputed }
        whole = whole ?? (witness, stack.path)
      }
    }
    guard let whole else { return .unknown }
    let isAgreed =
      partial.allSatisfy { ends(whole.path, with: $0) } && objections.allSatisfy { resolve($0).path == whole.path }
    return isAgreed ? .joined(whole.node) : .disputed
  }

  private func ends(_ whole: StackID, with part: StackID) -> Bool {
    var long = whole
    var short = part
    while short.exists {
      guard long.exists, paths.tree[long].label == paths.tree[short].label else { return false }
      long = paths.tree[long].parent
      short = paths.tree[short].parent
    }
    return true
  }

  private mutating func resolve(_ leaf: StackID) -> Resolved {
    var pending = [StackID]()
    var node = leaf
    var result = Resolved()
    var isSettled = true
    while node.exists {
      if let known = resolved[node] {
        result = known
        break
      }
      if !cutFrames.contains(tree[node].label) {
        pending.append(node)
        node = tree[node].parent
      } else if case .joined(let parent) = verdicts[node] {
        node = parent
      } else {
        result.root = verdicts[node] ?? .unknown
        isSettled = verdicts[node] != nil
        break
      }
    }
    while let next = pending.popLast() {
      result.path = paths.intern(tree[next].label, under: result.path)
      if isSettled { resolved[next] = result }
    }
    return result
  }
}
