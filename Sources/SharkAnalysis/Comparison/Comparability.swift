import SharkModel

/// The comparisons that would mislead, and are refused.
extension Comparison {
  /// A scope that misses a side, as by naming only the baseline's program, would pass for an improvement.
  static func checkBothSidesAreInScope(_ pairing: Pairing, _ profile: Profile) throws(Failure) {
    let (session, scope) = (profile.session, profile.query.scope)
    let series = profile.whole
    var place = Scope()
    (place.processes, place.threads, place.cpus) = (scope.processes, scope.threads, scope.cpus)
    (place.from, place.to, place.during) = (scope.from, scope.to, scope.during)
    let isBefore = session.runOfThread.map { $0 < pairing.beforeRunCount }
    let recorded = Set(series.census.threads.map { isBefore[$0.thread.index] })
    var inScope = recorded
    if !place.parts.isEmpty {
      let blocks = try Selector(place, in: session).blocks(of: series)
      let sums = try Sums(of: blocks, series: series, in: session, needs: Needs(by: [.run], stacks: false))
      inScope = Set(sums.table.threads.map { isBefore[$0.index] })
    }
    for side in [true, false] where recorded.contains(side) && !inScope.contains(side) {
      throw Failure(
        "cannot gate: the scope (\(place.parts.joined(separator: ", "))) leaves nothing of the \(side ? "baseline" : "second side").",
        "Widen it. Where the two programs have different names, give --process for each.")
    }
    guard profile.events.isEmpty, profile.scopeWeight > 0 else { return }
    throw Failure(
      "cannot gate: the mining steps leave nothing of either side.", "Leave out the step that drops it all.")
  }

  static func checkComparable(_ pairing: Pairing, _ profile: Profile, _ options: ComparisonOptions)
    throws(Failure)
  {
    let isTimed = profile.series.kind == .timeSamples
    if options.gates && pairing.hasDifferentSamplers {
      throw Failure(
        "cannot gate between different samplers: some runs used perf events, and others ptrace.",
        "Record both sides with the same --sampler, or run both with 'shark bench'.")
    }
    if profile.series.isSampled && profile.column == .count && profile.series.period == nil {
      throw Failure(
        "cannot compare sample counts: the samples have different periods.",
        "Use --weight \(isTimed ? "time" : "events").")
    }
    if isTimed || profile.column.unit == .nanoseconds, options.gates, !options.allowsAnyCPU,
      let models = pairing.differingCPUs
    {
      throw Failure(
        "cannot gate on time between different CPU models: \(models.joined(separator: " and ")).",
        "Keep the baseline's binary, and run both on one machine with 'shark bench'. --any-cpu compares them anyway.")
    }
  }
}
