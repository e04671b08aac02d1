import SharkModel

/// Which events of a session to look at, and how their stacks are to be carved.
package struct Query: Equatable, Sendable {
  package var series: String?
  package var weight: String?
  package var scope = Scope()
  package var steps: [MiningStep] = []
  /// Replaces the usual meaning of "system".
  package var systemLibraries: [LibraryPattern]?
  package var showsInlined = true
  /// Shows joined stacks cut, as they were sampled.
  package var isExact = false

  package init() {}
}

/// The answer to a query: weighted events with their mined stacks. Every view is made from one.
package struct Profile: Sendable {
  package struct Event: Sendable {
    /// Its row in the series.
    package let row: Int32
    package let stack: StackID
    package let weight: Int64
  }

  package let session: Session
  package let query: Query
  package let series: Series
  package let column: WeightColumn
  package let sites: SiteTable
  package private(set) var tree: StackTree<Frame>
  package private(set) var events: [Event]
  package let steps: [StepOutcome]
  package let warnings: [Failure]
  /// The weight of the whole series, and of the part in scope before mining.
  package let sessionWeight: Int64
  package let scopeWeight: Int64

  /// With no weight in the query, it takes `preferredWeight` if the series has that, and else its last column.
  package init(_ session: Session, _ query: Query, preferredWeight: String? = nil) throws(Failure) {
    (self.session, self.query) = (session, query)
    let series = try Self.series(named: query.series, in: session)
    self.series = series
    let index = try Self.column(named: query.weight, preferring: preferredWeight, in: series)
    column = series.columns[index]
    sites = SiteTable(session, showsInlined: query.showsInlined)

    let rows = try query.scope.rows(of: series.events, in: session)
    let (allWeights, allStacks) = (series.events.weights[index], series.events.stacks)
    let weights = rows.map { allWeights[Int($0)] }
    (sessionWeight, scopeWeight) = (allWeights.reduce(0, +), weights.reduce(0, +))
    var miner = try Miner(sites, systemLibraries: query.systemLibraries)
    let recorded = sites.expand(rows.map { allStacks[Int($0)] }, of: session, isExact: query.isExact)
    let (mined, outcomes) = try miner.apply(query.steps, to: recorded, weights: weights)
    (tree, steps, warnings) = (mined.tree, outcomes, miner.warnings)
    events = rows.indices.compactMap {
      mined.leaves[$0].exists ? Event(row: rows[$0], stack: mined.leaves[$0], weight: weights[$0]) : nil
    }
  }

  package var total: Int64 { events.reduce(0) { $0 + $1.weight } }

  package func thread(of event: Event) -> ThreadID { series.events.threads[Int(event.row)] }
  package func time(of event: Event) -> Nanoseconds? { series.events.time(at: Int(event.row)) }
  package func cpu(of event: Event) -> Int? { series.events.cpu(at: Int(event.row)) }

  /// The same profile with only some of its events, and only their stacks.
  package func keeping(_ kept: [Event]) -> Profile {
    var (part, copies, path) = (self, IndexMap(), [StackID]())
    part.tree = StackTree()
    part.events = kept.map { event in
      var node = event.stack
      while node.exists && copies[UInt64(node.rawValue)] == nil {
        path.append(node)
        node = tree[node].parent
      }
      var copy = copies[UInt64(node.rawValue)].map(StackID.init(rawValue:)) ?? .absent
      while let next = path.popLast() {
        copy = part.tree.add(tree[next].label, under: copy)
        _ = copies.insert(UInt64(next.rawValue), orUse: copy.rawValue)
      }
      return Event(row: event.row, stack: copy, weight: event.weight)
    }
    return part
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

  private static func series(named name: String?, in session: Session) throws(Failure) -> Series {
    // A recorder that was killed in its first moments has described no series yet.
    guard let name else { return session.series.first ?? .timeProfile(period: nil) }
    guard let series = session.series.first(where: { $0.name == name }) else {
      throw Failure(
        "--series: the session has no series '\(name)'.",
        "It has: " + session.series.map(\.name).joined(separator: ", "))
    }
    return series
  }

  private static func column(named name: String?, preferring preferred: String?, in series: Series) throws(Failure)
    -> Int
  {
    guard let name else { return preferred.flatMap(series.column) ?? series.columns.count - 1 }
    guard let index = series.column(named: name.lowercased()) ?? series.column(named: name) else {
      throw Failure(
        "--weight: the session has no weight '\(name)'.",
        "It has: " + series.columns.map(\.name).joined(separator: ", "))
    }
    return index
  }
}
