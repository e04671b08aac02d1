import SharkModel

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
  package private(set) var column: WeightColumn
  package let sites: SiteTable
  package let selector: Selector
  private let expansion: Expansion
  package private(set) var tree: StackTree<Frame>
  package private(set) var events: [Event]
  package let steps: [StepOutcome]
  package let warnings: [Failure]
  /// The weight of the whole series, and of the part in scope before mining.
  package let sessionWeight: Int64
  package let scopeWeight: Int64

  /// With no weight in the query, it takes `preferredWeight` if the series has that, and else its last column.
  package init(_ session: Session, _ query: Query, preferredWeight: String? = nil) throws(Failure) {
    let sites = SiteTable(session, showsInlined: query.showsInlined)
    let selector = try Selector(query.scope, in: session)
    try self.init(
      session, query, series: try Self.series(named: query.series, in: session, selector),
      preferredWeight: preferredWeight,
      sites: sites, expansion: try sites.expand(session, isExact: query.isExact), selector: selector)
  }

  /// The answer to another query of the same session, which is quicker than starting afresh.
  package func answering(_ other: Query) throws(Failure) -> Profile {
    guard other.showsInlined == query.showsInlined, other.isExact == query.isExact else {
      return try Profile(session, other)
    }
    let selector = try Selector(other.scope, in: session)
    return try Profile(
      session, other, series: try Self.series(named: other.series, in: session, selector), preferredWeight: nil,
      sites: sites,
      expansion: expansion, selector: selector)
  }

  /// The same scope and steps, on another series of the session; nil where it has none such.
  package func of(_ kind: TraceSeries) throws(Failure) -> Profile? {
    if series.traceKind == kind { return self }
    guard let other = session[kind] else { return nil }
    var query = query
    query.series = other.name
    query.weight = nil
    return try Profile(
      session, query, series: other, preferredWeight: nil, sites: sites, expansion: expansion, selector: selector)
  }

  /// The same scope and steps on each other series that was sampled, where this is one.
  package func companions() throws(Failure) -> [Profile] {
    guard series.isSampled else { return [] }
    var query = query
    query.weight = nil
    return try session.series.filter { $0.isSampled && $0.name != series.name }.map { series throws(Failure) in
      try Profile(
        session, query, series: series, preferredWeight: nil, sites: sites, expansion: expansion, selector: selector)
    }
  }

  /// The events with the stacks of a detail in place of their own. Those are carved alike, but no step drops them.
  package func withStacks(of detail: DetailColumn) throws(Failure) -> Profile {
    var (query, other) = (query, session.series(named: series.name) ?? series)
    query.steps.removeAll(where: \.mayDropStacks)
    other.events.stacks =
      other[detail]?.map { $0 == .unknown ? .absent : StackID(Int($0)) } ?? other.events.stacks.map { _ in .absent }
    return try Profile(
      session, query, series: other, preferredWeight: column.name, sites: sites, expansion: expansion,
      selector: selector)
  }

  private init(
    _ session: Session, _ query: Query, series whole: Series, preferredWeight: String?, sites: SiteTable,
    expansion: Expansion, selector: Selector
  ) throws(Failure) {
    self.expansion = expansion
    (self.session, self.query, self.sites, self.selector) = (session, query, sites, selector)
    let whole = try whole.addingHeapWeight(of: query, in: session)
    let index = try Self.column(named: query.weight, preferring: preferredWeight, in: whole)
    guard
      !whole.isCounters
        || (query.steps.isEmpty && query.scope.processes.isEmpty && query.scope.threads.isEmpty
          && query.scope.cpus.isEmpty)
    else {
      throw Failure(
        "the counters are of the whole target, so no mining step, --process, --thread or --cpu applies to them.",
        "Use those with the heavy or tree view, which has a column for each counter.")
    }
    column = whole.columns[index]
    var series = whole
    let rows = try selector.select(from: &series, fromAnyTime: column == .peakBytes)
    self.series = series
    let (allWeights, allStacks) = (series.events.weights[index], series.events.stacks)
    let weights = rows.map { allWeights[Int($0)] }
    (sessionWeight, scopeWeight) = (whole.events.weights[index].reduce(0, +), weights.reduce(0, +))

    var miner = try Miner(sites, systemLibraries: query.systemLibraries)
    var recorded = expansion.list(of: rows.map { allStacks[Int($0)] })
    if series.isAllocations { recorded.trimAllocators(sites: sites) }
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

  /// One detail of each event, by its row.
  package func detail(_ column: DetailColumn) -> (Event) -> Int64? {
    let values = series[column]
    return { event in values.flatMap { $0[Int(event.row)] == .unknown ? nil : $0[Int(event.row)] } }
  }

  package func text(_ column: DetailColumn) -> (Event) -> String? {
    let value = detail(column)
    return { [session] in value($0).flatMap(session.text) }
  }

  /// Each event's weight in another column; zero where the series lacks it.
  package func weight(_ column: WeightColumn) -> (Event) -> Int64 {
    let values = series.column(named: column.name).map { series.events.weights[$0] }
    return { values?[Int($0.row)] ?? 0 }
  }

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

  /// Of all thread states, the running ones, which are the timer's samples. Any other profile stays whole.
  package var runningPart: Profile {
    guard series.traceKind == .threadStates else { return self }
    let state = text(.name)
    return keeping(events.filter { state($0) == ThreadState.running.rawValue })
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

  private static func series(named name: String?, in session: Session, _ selector: Selector) throws(Failure) -> Series {
    guard let name else { return session.series.first(where: selector.hasChosenEvents) ?? session.mainSeries }
    guard
      let series = session.series(named: name)
        ?? session.series.first(where: { $0.name.lowercased() == name.lowercased() })
    else {
      if session.counters?.column(named: name) != nil {
        throw Failure(
          "--series: \(name) was counted, and has no stacks.", "See it with --view counters or --view totals.")
      }
      throw Failure(
        "--series: the session has no series '\(name)'.",
        "It has: " + session.series.map(\.name).joined(separator: ", "))
    }
    return series
  }

  private static func column(named name: String?, preferring preferred: String?, in series: Series) throws(Failure)
    -> Int
  {
    // The events of all thread states differ in length, so their number means little.
    guard let name else {
      if series.isCounters { return 0 }
      return (series.traceKind == .threadStates ? nil : preferred.flatMap(series.column)) ?? series.columns.count - 1
    }
    guard
      let index = series.column(named: name) ?? series.columns.firstIndex(where: {
        $0.name.quantityKey == name.quantityKey
      })
        ?? ["samples": "count", "instructions": "count", "cpu": "time"][name].flatMap(series.column)
    else {
      throw Failure(
        "--weight: the session has no weight '\(name)'.",
        "It has: " + series.offeredColumns.map(\.name).joined(separator: ", "))
    }
    return index
  }
}
