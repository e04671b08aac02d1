import SharkModel

/// Profiles that are made from another without reading its events again.
extension Profile {
  /// The same events, with the weights of another column.
  package func weighted(by column: WeightColumn) -> Profile {
    let weight = weight(column)
    var other = self
    (other.column, other.events) = (column, events.map { Event(row: $0.row, stack: $0.stack, weight: weight($0)) })
    return other
  }

  /// The same profile after one more step, which is not listed among its own. An event that the step would leave with no
  /// frame keeps its stack.
  package func charging(_ step: MiningStep) throws(Failure) -> Profile {
    var miner = try Miner(sites)
    let list = StackList(tree: tree, leaves: events.map(\.stack))
    var charged = try miner.apply([step], to: list, weights: events.map(\.weight)).0
    if charged.leaves.contains(.absent) { charged = charged.filled(from: list) }
    var result = self
    result.tree = charged.tree
    result.events = zip(events, charged.leaves).map { Event(row: $0.row, stack: $1, weight: $0.weight) }
    return result
  }

  /// The same profile with only some of its events, and only their stacks.
  package func keeping(_ kept: [Event]) -> Profile {
    var part = self
    var copies = NodeCopies(of: tree, forStacks: kept.count)
    var path: [StackID] = []
    part.tree = StackTree()
    part.events = kept.map { event in
      var node = event.stack
      while node.exists && !copies[node].exists {
        path.append(node)
        node = tree[node].parent
      }
      var copy = node.exists ? copies[node] : .absent
      while let next = path.popLast() {
        copy = part.tree.add(tree[next].label, under: copy)
        copies.set(copy, for: next)
      }
      return Event(row: event.row, stack: copy, weight: event.weight)
    }
    return part
  }

  /// The part whose events have one of these values of a key. Unlike one from `keeping`, it can be read again.
  package func restricted(to values: Set<Int64>, of key: EventKey, events known: [Event]? = nil) -> Profile {
    let own = known == nil ? self.values(of: key) : []
    var part = keeping(known ?? events.filter { values.contains(own[Int($0.row)]) })
    part.restrictions.append((key, values))
    return part
  }

  /// Without the events that have no weight, which its `Needs` must have kept apart.
  package var withoutWeightless: Profile { keeping(events.filter { $0.weight > 0 }) }

  /// Of all thread states, the running ones, which are the timer's samples. Any other profile stays whole.
  package var runningPart: Profile {
    guard series.traceKind == .threadStates else { return self }
    let running = session.texts.indices.filter { session.texts[$0] == ThreadState.running.rawValue }
    return restricted(to: Set(running.map(Int64.init)), of: .detail(.name))
  }

  /// The events that pass through a function: with the stacks of its callers, and with those of its callees.
  package func split(at pattern: FunctionPattern) throws(Failure) -> (callers: Profile, callees: Profile) {
    func profile(_ list: StackList) -> Profile {
      var part = self
      part.tree = list.tree
      part.events = zip(events, list.leaves).compactMap {
        $1.exists ? Event(row: $0.row, stack: $1, weight: $0.weight) : nil
      }
      return part
    }
    let (callers, callees) = try Miner(sites).split(StackList(tree: tree, leaves: events.map(\.stack)), at: pattern)
    return (profile(callers), profile(callees))
  }
}

/// The copy of each node that has one: in an array where many will, and in a hash table where few will.
private struct NodeCopies {
  private var many: [StackID] = []
  private var few = IndexMap()

  /// An array costs less once there is a stack for this many nodes of the tree.
  private static let nodesPerStack = 64

  init(of tree: StackTree<Frame>, forStacks count: Int) {
    if count * Self.nodesPerStack >= tree.count { many = Array(repeating: .absent, count: tree.count) }
  }

  subscript(node: StackID) -> StackID {
    many.isEmpty ? few[UInt64(node.rawValue)].map(StackID.init(rawValue:)) ?? .absent : many[node.index]
  }

  mutating func set(_ copy: StackID, for node: StackID) {
    if many.isEmpty {
      _ = few.insert(UInt64(node.rawValue), orUse: copy.rawValue)
    } else {
      many[node.index] = copy
    }
  }
}
