import SharkModel
import SharkPerf
import SharkSystem

/// Which events and configs work on this machine, for this user. It opens events as `record` would, and enables none.
package enum Survey {
  /// Why such a recording would be refused; nil where it would not.
  package static func obstacle(to measure: Measure) -> String? {
    guard let plan = measure.kernel else { return nil }
    guard plan.sampler == .perf else { return Refusal.ptraceOfCommand?.message }
    do throws(Failure) {
      let timer = try Timer(period: plan.period)
      if plan.tracing == .system, case .failure(let error) = ProbeSet.tracefs(timer: timer) {
        throw Refusal.systemTrace(error)
      }
      _ = try EventPlan(plan, period: plan.period, includesKernel: timer.includesKernel)
      return nil
    } catch { return error.message }
  }

  /// The names that the recording's equations can use.
  package static func counterNames(of measure: Measure) throws(Failure) -> [String] {
    guard let plan = measure.kernel, plan.sampler == .perf else { return [] }
    let includesKernel = try Timer(period: plan.period).includesKernel
    return try EventPlan(plan, period: plan.period, includesKernel: includesKernel).series.counterNames
  }

  /// The one event that `pattern` names, or else those whose names contain it. With no pattern, tracepoints are listed
  /// by their systems.
  package static func events(matching pattern: String?) throws(Failure) -> [Offer] {
    let timer = Result { () throws(Failure) in try Timer(period: .milliseconds(1)) }
    let chooser = EventChooser(includesKernel: (try? timer.get())?.includesKernel == true)
    func offer(_ event: NamedEvent, summary: String) -> Offer {
      var offer = Offer(name: event.name, kind: event.kind.rawValue, summary: summary.isEmpty ? event.summary : summary)
      offer.encodings = event.encodings.map {
        [("type", UInt64($0.type))] + zip(["config", "config1", "config2"], $0.configs)
          + [("exclude_user", event.level == .kernel ? 1 : 0), ("exclude_kernel", event.level == .user ? 1 : 0)]
      }
      do throws(Failure) {
        let working = try WorkingEvent(event, includesKernel: try timer.get().includesKernel)
        offer.samples = working.sampling(at: .period(1_000_000)) != nil
      } catch { offer.obstacle = error.message }
      return offer
    }
    if let pattern, let event = try chooser.catalog.event(named: pattern) { return [offer(event, summary: "")] }

    func isWanted(_ name: String) -> Bool { pattern.map { name.lowercased().contains($0.lowercased()) } ?? true }
    var offers = chooser.catalog.names.filter { isWanted($0.name) }.compactMap { name, summary in
      (try? chooser.catalog.event(named: name)).map { offer($0, summary: summary) }
    }
    // A CPU has hundreds of events of its own, which are only noise where none can work.
    if pattern == nil && !Machine.hasHardwareCounters {
      offers.removeAll { $0.obstacle != nil && $0.name.contains("_") }
    }
    for counter in SystemCounter.allCases where isWanted(counter.rawValue) {
      offers.append(Offer(name: counter.rawValue, kind: "system", summary: counter.summary))
      offers[offers.count - 1].samples = false
    }
    offers += tracepoints(chooser.catalog.tracepoints ?? [], areGrouped: pattern == nil, chooser: chooser).filter {
      isWanted($0.name)
    }
    if offers.isEmpty, let pattern { _ = try chooser.choose(pattern, to: "list") }
    return offers
  }

  /// They are not tried one by one, which would take the kernel minutes.
  private static func tracepoints(_ names: [String], areGrouped: Bool, chooser: EventChooser) -> [Offer] {
    let obstacle = chooser.includesKernel && !names.isEmpty ? nil : "they need root, and tracefs."
    var rows = names.map { ($0, "") }
    if areGrouped {
      rows = Dictionary(grouping: names) { $0.prefix { $0 != ":" } }.map {
        ($0 + ":*", "\($1.count.counting("tracepoint")); see: shark list events \($0):")
      }.sorted(by: <)
    }
    return (names.isEmpty && areGrouped ? [("*:*", "The kernel's tracepoints")] : rows).map {
      var offer = Offer(name: $0, kind: NamedEvent.Kind.tracepoint.rawValue, summary: $1, obstacle: obstacle)
      offer.samples = obstacle == nil ? true : nil
      return offer
    }
  }
}
