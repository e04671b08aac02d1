import SharkModel
import SharkPerf
import SharkSystem

/// What `--event` and `--counters` come to on this machine.
struct EventPlan {
  struct Sampled {
    let source: WorkingEvent
    /// For each encoding.
    let attributes: [EventAttributes]
    let rate: SamplingRate
    /// Its place in `series`.
    let series: Int

    /// Whether each occurrence has a small record of its own, beside the one with its stack.
    var recordsEachOccurrence: Bool { source.isExact && rate == .period(1) }
  }

  enum Counter {
    case event(WorkingEvent)
    case system(SystemCounter)

    var column: WeightColumn {
      switch self {
      case .event(let source): WeightColumn(name: source.event.name, unit: source.event.unit)
      case .system(let counter): WeightColumn(name: counter.rawValue, unit: .bytes)
      }
    }
  }

  private(set) var sampled: [Sampled] = []
  private(set) var counters: [Counter] = []
  /// All but those of a trace, in the order in which they were asked for.
  private(set) var series: [Series] = []

  init(_ plan: KernelPlan, period: Nanoseconds, includesKernel: Bool) throws(Failure) {
    let isTrace = plan.tracing != .none
    if plan.events.isEmpty && !isTrace { series = [.timeProfile(period: period).withTasks] }
    if plan.events.isEmpty && plan.options.counters.isEmpty { return }
    try Self.check(plan.rate)
    let chooser = EventChooser(includesKernel: includesKernel)
    if let period = plan.rate?.period, period < Machine.shortestInterval.count,
      (plan.events + plan.options.counters).allSatisfy({ (try? chooser.catalog.event(named: $0))?.kind == .clock })
    {
      throw Failure(
        "a clock's period is in nanoseconds, and the shortest is \(Machine.shortestInterval.count).", "Use --interval.")
    }
    func onlyCounts(_ name: String) -> Failure {
      Failure("cannot sample '\(name)': it can count, but cannot take stacks.", "Read it with: --counters \(name)")
    }
    for name in plan.events where !isTrace {
      if name == Series.cpuClockName {
        series.append(.timeProfile(period: period).withTasks)
      } else {
        guard SystemCounter(rawValue: name.lowercased()) == nil, add(try chooser.choose(name, to: "sample"), plan)
        else { throw onlyCounts(name) }
      }
    }
    for name in plan.options.counters {
      var counter = SystemCounter(rawValue: name.lowercased()).map(Counter.system)
      if counter == nil {
        let source = try chooser.choose(name, to: "count")
        if !isTrace && name != Series.cpuClockName { _ = add(source, plan) }
        counter = .event(source)
      }
      if let counter, !counters.contains(where: { $0.column == counter.column }) { counters.append(counter) }
    }
    if !counters.isEmpty { series.append(.counters(counters.map(\.column))) }
    try checkOverlaps()
  }

  private func checkOverlaps() throws(Failure) {
    let events = sampled.map(\.source.event).filter { $0.kind == .software }
    for (index, one) in events.enumerated() {
      let twin = events[..<index].first {
        $0.encodings == one.encodings && ($0.level == one.level || $0.level == .both || one.level == .both)
      }
      guard let twin, SoftwareEvents.shareSamples else { continue }
      throw Failure(
        "cannot sample both \(twin.name) and \(one.name): this kernel would give their samples to one of them.",
        "Choose one, or keep them apart with :u and :k.")
    }
  }

  /// Returns whether the event can sample.
  private mutating func add(_ source: WorkingEvent, _ plan: KernelPlan) -> Bool {
    if series.contains(where: { $0.name == source.event.name }) { return true }
    var rate =
      plan.rate ?? (source.isExact ? .period(1) : .frequency(1_000_000_000 / max(1, plan.options.interval.count)))
    // A period is meant for the other events: a clock's would be in nanoseconds.
    if source.event.kind == .clock && (plan.rate == nil || rate.period ?? .max < Machine.shortestInterval.count) {
      rate = .period(plan.options.interval.count)
    }
    if rate.frequency == 0 { rate = .frequency(1) }
    guard let attributes = source.sampling(at: rate) else { return false }
    sampled.append(Sampled(source: source, attributes: attributes, rate: rate, series: series.count))
    series.append(.overflows(of: source.event.name, unit: source.event.unit, period: rate.period))
    return true
  }

  private static func check(_ rate: SamplingRate?) throws(Failure) {
    let limit = 1_000_000_000 / Machine.shortestInterval.count
    guard let frequency = rate?.frequency, frequency > limit else { return }
    throw Failure(
      "cannot sample \(frequency.grouped) times a second: the kernel allows \(limit.grouped) (kernel.perf_event_max_sample_rate).",
      "Choose a lower --frequency.")
  }

  private var sources: [WorkingEvent] {
    sampled.map(\.source) + counters.compactMap { if case .event(let source) = $0 { source } else { nil } }
  }

  /// The open events that hold each tracepoint.
  var anchors: [PerfEvent] { sources.filter { $0.event.kind == .tracepoint }.flatMap(\.trials) }

  /// What a reader of the counts should know.
  var notes: [String] {
    Set(sources.compactMap { $0.event.coverageNote(among: Machine.onlineCPUs) }).sorted() + unitNotes
  }

  private var unitNotes: [String] {
    counters.compactMap {
      guard case .event(let source) = $0, source.event.isCPUWide || source.event.scale != nil else { return nil }
      let facts = [
        source.event.isCPUWide ? "counts the whole machine, not only the target" : nil,
        source.event.scale.map { "is in units of \($0)" },
      ]
      return "\(source.event.name) \(facts.compactMap { $0 }.joined(separator: ", and "))."
    }
  }
}
