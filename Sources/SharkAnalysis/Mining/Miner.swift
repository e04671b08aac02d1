import SharkModel

/// What one mining step did.
package struct StepOutcome: Sendable {
  package let step: MiningStep
  package let droppedWeight: Int64
}

/// Applies mining steps to the stacks of a session.
package struct Miner {
  private let table: SiteTable
  private let system: SystemCode
  /// Steps that named nothing in the session.
  package private(set) var warnings: [Failure] = []

  /// `systemLibraries` replaces the usual meaning of "system".
  package init(_ table: SiteTable, systemLibraries: [LibraryPattern]? = nil) throws(Failure) {
    self.table = table
    system = try SystemCode(libraries: systemLibraries)
  }

  /// `weights` has an entry for each stack of the list.
  package mutating func apply(_ steps: [MiningStep], to recorded: StackList, weights: [Int64]) throws(Failure) -> (
    StackList, [StepOutcome]
  ) {
    var selections: [SiteMatches] = []
    for step in steps { selections.append(try matches(of: step)) }

    // Retained stacks are chosen as recorded, and then go through the steps apart from the rest.
    var (ordinary, retained): (StackList, StackList?) = (recorded, nil)
    let retains = zip(steps, selections).filter { $0.0.definition.rewrite == nil }.map(\.1)
    if !retains.isEmpty {
      let any = SiteMatches(matches: table.sites.indices.map { site in retains.contains { $0.matches[site] } })
      (ordinary, retained) = (
        recorded.rewritten(.drop, where: any, sites: table.sites),
        recorded.rewritten(.keep, where: any, sites: table.sites)
      )
    }
    func remainingWeight() -> Int64 {
      weights.indices.reduce(0) {
        $0 + (ordinary.leaves[$1].exists || retained?.leaves[$1].exists == true ? weights[$1] : 0)
      }
    }

    var (outcomes, before) = ([StepOutcome](), remainingWeight())
    for (step, selection) in zip(steps, selections) {
      if let rewrite = step.definition.rewrite {
        ordinary = ordinary.rewritten(rewrite, where: selection, sites: table.sites)
        if !rewrite.sparesRetained { retained = retained?.rewritten(rewrite, where: selection, sites: table.sites) }
      }
      let after = remainingWeight()
      outcomes.append(StepOutcome(step: step, droppedWeight: before - after))
      before = after
    }
    return (retained.map(ordinary.filled) ?? ordinary, outcomes)
  }

  /// The stacks through a function, twice: ending at its outermost call, and rooted at its innermost. So even with
  /// recursion, its callers add up to its total, and so do its callees with its self weight.
  package func split(_ stacks: StackList, at pattern: FunctionPattern) throws(Failure) -> (
    callers: StackList, callees: StackList
  ) {
    let selection = perSite(try pattern.matches(in: table.catalog))
    guard selection.matches.contains(true) else { throw pattern.noMatch(in: table.catalog, flag: "--view callers") }
    return (
      stacks.rewritten(.end, where: selection, sites: table.sites),
      stacks.rewritten(.rootAtInnermost, where: selection, sites: table.sites)
    )
  }

  private func perSite(_ functions: [Bool]) -> SiteMatches {
    SiteMatches(matches: table.sites.map { functions[$0.function.index] })
  }

  mutating func matches(of step: MiningStep) throws(Failure) -> SiteMatches {
    let functions = table.catalog.functions
    var (selection, complaint): (SiteMatches, Failure?)
    switch step.definition.selector {
    case .function(let pattern):
      selection = perSite(try pattern.matches(in: table.catalog))
      complaint = selection.matches.contains(true) ? nil : pattern.noMatch(in: table.catalog, flag: "--" + step.flag)
    case .library(let pattern), .libraryBelowStartUp(let pattern):
      selection = perSite(functions.map(try pattern.matcher()))
      complaint = selection.matches.contains(true) ? nil : pattern.noMatch(among: functions, flag: "--" + step.flag)
      if case .libraryBelowStartUp = step.definition.selector {
        selection.startUp = perSite(functions.map(SystemCode.mayBeStartUp)).matches
      }
    case .system: return perSite(functions.map(system.contains))
    case .kernel: return perSite(functions.map { $0.library?.kind == .kernel })
    case .swiftRuntime: return perSite(functions.map(\.isSwiftPlumbing))
    case .interpreter:
      var selection = perSite(functions.map(PythonInterpreter(among: functions).contains))
      selection.standIns = perSite(functions.map { $0 == .unknownPythonFrames }).matches
      selection.stoodFor = perSite(functions.map(SystemCode.mayBeStartUp)).matches
      return selection
    case .standardLibrary: return perSite(functions.map(\.isStandardLibrary))
    case .inlinedStandardLibrary:
      var selection = perSite(functions.map(\.isStandardLibrary))
      for site in 0..<table.frameCount { selection.matches[site] = false }
      return selection
    case .everything: return perSite(functions.map { _ in true })
    case .withoutDebugInfo:
      var lacksLines = functions.map { $0.kind != .marker && $0.line == 0 }
      for site in table.sites where site.file.exists { lacksLines[site.function.index] = false }
      return perSite(lacksLines)
    }
    if let complaint {
      if step.definition.rewrite?.selects == true { throw complaint }
      warnings.append(complaint)
    }
    return selection
  }
}
