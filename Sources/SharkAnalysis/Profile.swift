import SharkModel

/// The answer to a query: weighted events with their mined stacks. Every view is made from one.
///
/// Its events are sums, of all those that share a stack and the keys that its reader `Needs`. So its size follows the
/// distinct stacks, and not the length of the recording. `stream` reads the events one by one.
package struct Profile: Sendable {
  package struct Event: Sendable {
    /// Its row in `series`.
    package let row: Int32
    package let stack: StackID
    package let weight: Int64
  }

  package let session: Session
  package let query: Query
  /// The series as it was recorded, before any scope.
  package let whole: Series
  /// The same series, holding only the rows that `events` refer to.
  package private(set) var series: Series
  /// Nil where each row is one event.
  private(set) var sums: Sums?
  /// Whether `series` has rows for all that is in scope, even for what a step has dropped.
  private var holdsWholeScope = true
  /// For a part of a profile, the values of some keys that its events have.
  var restrictions: [(key: EventKey, values: Set<Int64>)] = []
  package internal(set) var column: WeightColumn
  package let sites: SiteTable
  package let selector: Selector
  let expansion: Expansion
  package internal(set) var tree: StackTree<Frame>
  package internal(set) var events: [Event] = []
  package private(set) var steps: [StepOutcome] = []
  package private(set) var warnings: [Failure] = []
  /// The weight of the whole series, and of the part in scope before mining.
  package private(set) var sessionWeight: Int64 = 0
  package private(set) var scopeWeight: Int64 = 0

  /// With no weight in the query, it takes `preferredWeight` if the series has that, and else its last column.
  package init(
    _ session: Session, _ query: Query, preferredWeight: String? = nil, needs: Needs = Needs(),
    splitBy grouping: Grouping? = nil
  )
    throws(Failure)
  {
    let sites = SiteTable(session, showsInlined: query.showsInlined)
    let selector = try Selector(query.scope, in: session)
    let series = try Self.series(named: query.series, in: session, selector)
    let keys = [try grouping?.splitter(for: series, in: session).key].compactMap { $0 }
    try self.init(
      session, query, series: series, preferredWeight: preferredWeight, needs: needs + Needs(by: keys), sites: sites,
      expansion: try sites.expand(session, isExact: query.isExact), selector: selector)
  }

  /// The answer to another query of the same session, which is quicker than starting afresh.
  package func answering(_ other: Query, needs: Needs = Needs()) throws(Failure) -> Profile {
    guard other.showsInlined == query.showsInlined, other.isExact == query.isExact else {
      return try Profile(session, other, needs: needs)
    }
    let selector = try Selector(other.scope, in: session)
    let series = try Self.series(named: other.series, in: session, selector)
    var mining = other
    mining.steps = query.steps
    // Other steps need no other sums.
    if mining == query, let sums, sums.needs + needs == sums.needs, series.name == whole.name, holdsWholeScope {
      return try Profile(self, query: other, stacks: self.series.events.stacks)
    }
    return try Profile(
      session, other, series: series, preferredWeight: nil, needs: needs, sites: sites, expansion: expansion,
      selector: selector)
  }

  /// The same scope and steps, on another series of the session; nil where it has none such.
  package func of(_ kind: TraceSeries, needs: Needs = Needs()) throws(Failure) -> Profile? {
    if series.traceKind == kind { return try meeting(needs) }
    guard let other = session[kind] else { return nil }
    var query = query
    query.series = other.name
    query.weight = nil
    return try sibling(other, query, needs: needs)
  }

  /// The same scope and steps on each other series that was sampled, where this is one.
  package func companions(needs: Needs = Needs()) throws(Failure) -> [Profile] {
    guard series.isSampled else { return [] }
    var query = query
    query.weight = nil
    return try session.series.filter { $0.isSampled && $0.name != series.name }.map { series throws(Failure) in
      try sibling(series, query, needs: needs)
    }
  }

  private func sibling(_ series: Series, _ query: Query, needs: Needs) throws(Failure) -> Profile {
    try Profile(
      session, query, series: series, preferredWeight: nil, needs: needs, sites: sites, expansion: expansion,
      selector: selector)
  }

  /// The same rows with the stacks of a detail in place of their own. Those may be `carved` alike, but no step drops them.
  package func withStacks(of detail: DetailColumn, carved: Bool = true) throws(Failure) -> Profile {
    var query = query
    query.steps.removeAll { !carved || $0.mayDropStacks }
    let stacks = values(of: .detail(detail)).map { $0 == .unknown ? StackID.absent : StackID(Int($0)) }
    return try Profile(self, query: query, stacks: stacks)
  }

  private init(
    _ session: Session, _ query: Query, series recorded: Series, preferredWeight: String?, needs: Needs,
    sites: SiteTable, expansion: Expansion, selector: Selector
  ) throws(Failure) {
    self.session = session
    self.query = query
    self.sites = sites
    self.selector = selector
    self.expansion = expansion
    tree = expansion.tree
    whole = try recorded.addingHeapWeight(of: query, in: session)
    column = whole.columns[try Self.column(named: query.weight, preferring: preferredWeight, in: whole)]
    series = whole.emptied

    let blocks = try selector.blocks(of: whole, fromAnyTime: column == .peakBytes)
    if whole.isCounters {
      try query.checkFitForCounters()
      series.events = try blocks.joined(.all, onto: series.events)
    } else {
      let made = try Sums(of: blocks, series: whole, in: session, needs: needs.completed(for: whole, weight: column))
      sums = made
      series.events = made.table
    }
    scopeWeight = series.total(of: column)
    sessionWeight = try weightOfWholeSeries()
    try mine(series.events.stacks)
  }

  /// The rows of `other`, with these stacks and the steps of `query`.
  private init(_ other: Profile, query: Query, stacks: [StackID]) throws(Failure) {
    session = other.session
    self.query = query
    whole = other.whole
    series = other.series
    sums = other.sums
    column = other.column
    sites = other.sites
    selector = other.selector
    expansion = other.expansion
    tree = other.tree
    sessionWeight = other.sessionWeight
    scopeWeight = other.scopeWeight
    if whole.isCounters { try query.checkFitForCounters() }
    try mine(stacks)
  }

  private mutating func mine(_ stacks: [StackID]) throws(Failure) {
    let weights = series.weights(in: column) ?? []
    var miner = try Miner(sites, systemLibraries: query.systemLibraries)
    var recorded = expansion.list(of: stacks)
    if series.isAllocations { recorded.trimAllocators(sites: sites) }
    let (mined, outcomes) = try miner.apply(query.steps, to: recorded, weights: weights)
    tree = mined.tree
    steps = outcomes
    warnings = miner.warnings
    events.reserveCapacity(weights.count)
    for row in weights.indices where mined.leaves[row].exists {
      events.append(Event(row: Int32(row), stack: mined.leaves[row], weight: weights[row]))
    }
  }

  /// A census has no sum of a weight that depends on a block's lifetime.
  private func weightOfWholeSeries() throws(Failure) -> Int64 {
    guard whole.isAllocations, [.temporary, .liveBytes, .peakBytes].contains(column) else {
      return whole.total(of: column)
    }
    if query.scope.parts.isEmpty { return scopeWeight }
    let sums = try Sums(of: whole.blocks, series: whole, in: session, needs: Needs(weights: [column], stacks: false))
    return whole.holding(sums.table).total(of: column)
  }

  /// Whether some events in scope are not among its own.
  var dropsEvents: Bool { !holdsWholeScope || events.count < series.events.count }

  /// The same profile with other rows of its events. `leaf` gives the node of a recorded stack.
  func replacingRows(with table: EventTable, sums: Sums?, leaf: (StackID) -> StackID) -> Profile {
    var other = self
    other.series.events = table
    other.sums = sums
    other.holdsWholeScope = !dropsEvents && restrictions.isEmpty
    let weights = other.series.weights(in: column) ?? []
    other.events = table.stacks.indices.map {
      Event(row: Int32($0), stack: leaf(table.stacks[$0]), weight: weights[$0])
    }
    return other
  }
}

extension Query {
  fileprivate func checkFitForCounters() throws(Failure) {
    guard !steps.isEmpty || !scope.processes.isEmpty || !scope.threads.isEmpty || !scope.cpus.isEmpty else { return }
    throw Failure(
      "the counters are of the whole target, so no mining step, --process, --thread or --cpu applies to them.",
      "Use those with the heavy or tree view, which has a column for each counter.")
  }
}
