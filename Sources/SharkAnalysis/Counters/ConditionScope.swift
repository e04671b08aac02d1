import SharkModel

/// The conditions of `--where`, looked up in one session. One on counters picks intervals, and with them all that began
/// in those. Any other is about each event's own columns.
struct ConditionScope: Sendable {
  private var ofEvents: [Condition] = []
  /// By run; nil where no condition is about counters.
  private var intervals: [Stretches]?
  private let runOfThread: [Int]

  init(_ scope: Scope, in session: Session) throws(Failure) {
    if !scope.equations.isEmpty { try scope.equations.check(against: session.series.counterNames) }
    runOfThread = scope.conditions.isEmpty ? [] : session.runOfThread
    if scope.conditions.isEmpty { return }
    let counters = try session.counters?.loaded()
    var rows = Array(0..<(counters?.events.count ?? 0))
    let sheet = counters.map { CounterSheet($0, rows: rows, equations: scope.equations).quantities } ?? Quantities()
    let own = session.series.map { Self.quantities(of: $0, census: $0.census) }
    for condition in scope.conditions {
      func knowsAll(_ quantities: Quantities) -> Bool { condition.names.allSatisfy { quantities[$0] != nil } }
      if counters != nil && knowsAll(sheet) {
        try condition.check(against: sheet)
        rows = rows.filter(condition.test { sheet[$0] })
      } else if own.contains(where: knowsAll) {
        for columns in own where knowsAll(columns) { try condition.check(against: columns) }
        ofEvents.append(condition)
      } else {
        throw Self.refusal(of: condition, scope, known: sheet.names + Set(own.flatMap(\.names)).sorted(), in: session)
      }
    }
    guard let events = counters?.events, ofEvents.count < scope.conditions.count else { return }
    let byRun = Dictionary(grouping: rows) { [runOfThread] in runOfThread[events.threads[$0].index] }
    intervals = session.runs.indices.map { Stretches((byRun[$0] ?? []).compactMap(events.extent)) }
  }

  private static func refusal(of condition: Condition, _ scope: Scope, known: [String], in session: Session) -> Failure
  {
    let (place, sampled) = (
      "--where \(condition.text.shellQuoted)", session.series.counterNames + scope.equations.map(\.name)
    )
    if let name = condition.names.first(where: { sampled.contains($0) && !known.contains($0) }) {
      return Failure("\(place): \(name) was not read at intervals.", "Record with --counters, and not only --event.")
    }
    do { try checkNames(condition.names, among: known, in: place) } catch { return error }
    return Failure("\(place): no one kind of event has all those columns.", "Give --where once for each.")
  }

  /// The columns of the events in memory. With a `census`, only those that any event of the series has.
  private static func quantities(of series: Series, census: Census? = nil) -> Quantities {
    var quantities = Quantities()
    let events = series.events
    if census?.hasDurations != false {
      quantities.add("duration", in: .nanoseconds) { events.duration(at: $0).map { Double($0.count) } }
    }
    if series.isCounters { return quantities }
    // A block that is never freed outlives any limit.
    if series.isAllocations {
      quantities.add("lifetime", in: .nanoseconds) { Double((events.duration(at: $0) ?? .never).count) }
    }
    if census?.hasCPUs != false { quantities.add("cpu", in: .count) { events.cpu(at: $0).map(Double.init) } }
    for (column, values) in zip(series.columns, events.weights) {
      quantities.add(column.name, in: column.unit) { Double(values[$0]) }
    }
    for (detail, values) in zip(series.details, events.details) where detail.kind == .number {
      quantities.add(detail.name) { values[$0] == .unknown ? nil : Double(values[$0]) }
    }
    return quantities
  }

  /// What the tests read of each event.
  func columns(of series: Series) -> ColumnChoice {
    let names = Set(ofEvents.flatMap(\.names).map(\.quantityKey))
    return ColumnChoice(
      times: intervals != nil, cpus: names.contains("cpu"),
      durations: !names.isDisjoint(with: ["duration", "lifetime"]),
      weights: series.columns.filter { names.contains($0.name.quantityKey) },
      details: series.details.filter { names.contains($0.name.quantityKey) })
  }

  /// What a row of `series` must pass.
  func tests(for series: Series) -> [(Int) -> Bool] {
    let (own, events) = (ofEvents.isEmpty ? Quantities() : Self.quantities(of: series), series.events)
    let tests = ofEvents.map { $0.test { own[$0] } }
    guard let intervals else { return tests }
    return tests + [
      { row in events.time(at: row).map(intervals[runOfThread[events.threads[row].index]].contains) == true }
    ]
  }
}
