import SharkModel

/// The stacks of all a session's series after a query's steps, by function. Each distinct one has one ID.
package struct StackCatalog: Sendable {
  /// The new ID of each recorded stack; absent where a step drops it.
  package struct Mapping: Sendable {
    /// The last is for events with no stack.
    fileprivate let ids: [CallTree.NodeID]

    package subscript(recorded: StackID) -> CallTree.NodeID { ids[recorded.exists ? recorded.index : ids.count - 1] }
  }

  package let functions: FunctionCatalog
  /// A node's label is the ID of its function.
  package let tree: StackTree<Label>
  package let warnings: [Failure]
  /// For the stacks in an event's details, which no step drops.
  package let ofDetails: Mapping
  private let ofEvents: Mapping
  private let ofAllocations: Mapping

  package init(_ session: Session, _ query: Query) throws(Failure) {
    let sites = SiteTable(session, showsInlined: query.showsInlined)
    let recorded = try sites.expand(session, isExact: query.isExact).list(of: session.stacks.nodes.ids + [.absent])
    let weights = [Int64](repeating: 0, count: recorded.leaves.count)
    var builder = StackTreeBuilder<Label>()
    var warnings: [Failure]?
    func mapping(of list: StackList, after steps: [MiningStep]) throws(Failure) -> Mapping {
      var miner = try Miner(sites, systemLibraries: query.systemLibraries)
      let mined = try miner.apply(steps, to: list, weights: weights).0
      warnings = warnings ?? miner.warnings
      let nodes = mined.tree.scan(CallTree.NodeID.absent) {
        builder.intern(LabelID(rawValue: sites[$1].function.rawValue), under: $0)
      }
      return Mapping(ids: mined.leaves.map { $0.exists ? nodes[$0.index] : .absent })
    }

    ofEvents = try mapping(of: recorded, after: query.steps)
    let carving = query.steps.filter { !$0.mayDropStacks }
    let hasDetails = session.series.contains { $0.details.contains { $0.kind == .stack } }
    ofDetails = hasDetails && carving != query.steps ? try mapping(of: recorded, after: carving) : ofEvents
    var trimmed = recorded
    if session.allocations != nil { trimmed.trimAllocators(sites: sites) }
    ofAllocations = session.allocations == nil ? ofEvents : try mapping(of: trimmed, after: query.steps)
    functions = sites.catalog
    tree = builder.tree
    self.warnings = warnings ?? []
  }

  package func mapping(for series: Series) -> Mapping { series.isAllocations ? ofAllocations : ofEvents }

  package func function(at node: CallTree.NodeID) -> Function { functions.functions[tree[node].label.index] }

  /// For each function, whether it is one that a mining flag would mean by `pattern`.
  package func functions(matching pattern: FunctionPattern) throws(Failure) -> [Bool] {
    try pattern.matches(in: functions)
  }

  package func functions(in library: LibraryPattern) throws(Failure) -> [Bool] {
    functions.functions.map(try library.matcher())
  }
}
