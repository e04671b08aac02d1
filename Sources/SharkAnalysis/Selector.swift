import SharkModel

/// A scope, looked up in one session, that picks the events of any of its series.
package struct Selector: Sendable {
  package let signposts: SignpostScope?
  private let scope: Scope
  private let threadIsIn: [Bool]
  private let textIsIn: [Bool]
  private let texts: [String]
  /// For each text, whether it is a state that `--state` asks for.
  private let stateIsIn: [Bool]
  private let whole: Stretches
  private let conditions: ConditionScope

  package init(_ scope: Scope, in session: Session) throws(Failure) {
    if let from = scope.from, let to = scope.to, from >= to {
      throw Failure("--from \(from) is not before --to \(to).", "Both count from the start of the recording.")
    }
    (self.scope, texts, whole) = (scope, session.texts, Stretches([(scope.from ?? .zero)..<(scope.to ?? .never)]))
    (threadIsIn, signposts) = (try scope.threadFilter(in: session), try SignpostScope(scope, in: session))
    conditions = try ConditionScope(scope, in: session)
    stateIsIn = scope.states.isEmpty ? [] : texts.map { ThreadState(rawValue: $0).map(scope.states.contains) == true }
    let names = scope.events.isEmpty ? [] : session.series.filter { $0.details.contains(.name) }.map(\.census.names)
    if names.isEmpty, let sampled = scope.events.first(where: { session.series(named: $0) != nil }) {
      throw Failure(
        "--event picks among the events of a trace.", "For the samples of \(sampled), give: --series \(sampled)")
    }
    let needs = [
      (!scope.events.isEmpty && names.isEmpty, "--event", "system-trace"),
      (scope.onlyErrors && session[.syscalls] == nil, "--errors", "system-trace"),
      (!scope.states.isEmpty && session[.running] == nil, "--state", "all-thread-states"),
      (
        scope.minimumDuration != nil && session.series.allSatisfy { $0.traceKind == nil }, "--min-duration",
        "system-trace"
      ),
    ]
    for (isMissing, flag, config) in needs where isMissing {
      throw Failure("\(flag) does not apply to this kind of session.", "Record one with: --config \(config)")
    }
    textIsIn = try session.textFilter(scope.events, among: names, flag: "--event", noun: "event named")
  }

  /// Whether the series is of the kind that `--event`, `--errors` or `--state` asks for.
  func hasChosenEvents(_ series: Series) -> Bool {
    if !scope.events.isEmpty { return series.census.names.contains { textIsIn[Int($0)] } }
    if scope.onlyErrors { return series.traceKind == .syscalls }
    return series.traceKind == .threadStates || series.traceKind?.state.map(scope.states.contains) == true
  }

  /// The parts of a stretch of a thread's time that are in scope.
  package func parts(of times: Range<Nanoseconds>, on thread: ThreadID) -> [Range<Nanoseconds>] {
    guard let signposts else { return whole.parts(of: times) }
    return whole.parts(of: times).flatMap { signposts.byThread[thread]?.parts(of: $0) ?? [] }
  }

  /// The events that are in scope. A block that can have none is never read.
  ///
  /// An event that is only partly within the scope's times is shortened to that part, if `shortens`. `fromAnyTime`
  /// keeps those from before `--from` too.
  package func blocks(of series: Series, fromAnyTime: Bool = false, shortens: Bool = true) throws(Failure)
    -> [EventBlock]
  {
    try checkColumns(of: series)
    guard !scope.parts.isEmpty else { return series.blocks }
    let blank = series.emptied
    let needs = columns(of: series)
    return series.blocks.filter { mayHaveEvents($0.bounds, of: series, fromAnyTime: fromAnyTime) }.map { block in
      block.changing(needs: needs) { table in
        var part = blank.holding(table)
        let rows = part.isCounters ? intervals(of: part) : select(from: &part, fromAnyTime: fromAnyTime)
        if shortens { table = part.events }
        if rows.count < table.count { table = table.selecting(rows) }
      }
    }
  }

  private var isTimed: Bool { scope.hasTimes || signposts != nil }

  private func checkColumns(of series: Series) throws(Failure) {
    guard isTimed || !scope.cpus.isEmpty, !series.isCounters, series.eventCount > 0 else { return }
    let census = series.census
    if isTimed && !census.hasTimes {
      throw Failure("--from and --to need times, and this session has none.", series.whyItHasNoTimes + ".")
    }
    if !scope.cpus.isEmpty && !census.hasCPUs { throw Failure("--cpu needs CPU numbers, and this session has none.") }
  }

  private func mayHaveEvents(_ bounds: EventBlock.Bounds, of series: Series, fromAnyTime: Bool) -> Bool {
    let threads = bounds.threads.lowerBound.index...bounds.threads.upperBound.index
    guard series.isCounters || threadIsIn[threads].contains(true) else { return false }
    guard !fromAnyTime else { return true }
    let last = series.goesByStart ? bounds.starts.upperBound : bounds.lastEnd
    return bounds.starts.lowerBound < (scope.to ?? .never).count && last >= (scope.from?.count ?? -1)
  }

  /// What the scope reads of each event.
  private func columns(of series: Series) -> ColumnChoice {
    let readsNames = scope.picksKinds || signposts != nil
    return conditions.columns(of: series)
      + ColumnChoice(
        times: isTimed || series.isCounters, cpus: !scope.cpus.isEmpty,
        durations: (isTimed && !series.goesByStart) || scope.minimumDuration != nil,
        weights: scope.states.isEmpty ? [] : [.waitTime],
        details: (readsNames ? [.name] : []) + (scope.onlyErrors ? [.result] : []))
  }

  /// The rows in scope, of those that `series` holds in memory.
  private func select(from series: inout Series, fromAnyTime: Bool) -> [Int] {
    let events = series.events
    let wantedCPUs = Set(scope.cpus)
    var rows = (0..<events.count).filter {
      threadIsIn[events.threads[$0].index] && (wantedCPUs.isEmpty || wantedCPUs.contains(events.cpu(at: $0) ?? -1))
    }
    for test in tests(for: series) + conditions.tests(for: series) { rows.removeAll { !test($0) } }
    guard isTimed else { return rows }
    guard !events.times.isEmpty else { return [] }
    let durations = series.goesByStart ? [] : events.durations
    let from = scope.from?.count ?? 0
    let to = (scope.to ?? .never).count
    return rows.filter { row in
      let start = events.times[row]
      let end = start + (durations.isEmpty ? 0 : max(0, durations[row]))
      guard start >= 0, fromAnyTime || (start < to && (start >= from || end > from)) else { return false }
      if start == end { return signposts?.covers(Nanoseconds(start), on: events.threads[row]) ?? true }
      if signposts == nil && start >= from && end <= to { return true }
      return keepPart(of: row, in: &series, times: Nanoseconds(start)..<Nanoseconds(end))
    }
  }

  /// Shortens an event to its part in scope, and returns whether it has any.
  private func keepPart(of row: Int, in series: inout Series, times: Range<Nanoseconds>) -> Bool {
    let parts = parts(of: times, on: series.events.threads[row])
    guard let first = parts.first else { return false }
    if parts == [times] { return true }
    // A signpost counts whole, as its percentiles would mean nothing otherwise.
    if series.traceKind == .signposts {
      return signposts?.isChosen(name: series[.name]?[row], length: times.length) ?? true
    }
    series.shorten(row: row, to: parts.reduce(.zero) { $0 + $1.length })
    series.events.times[row] = first.lowerBound.count
    return true
  }

  /// The counters are of the whole target, and a count cannot be cut in proportion, so an interval goes by its start.
  private func intervals(of series: Series) -> [Int] {
    let tests = conditions.tests(for: series)
    let during = signposts.map { Stretches($0.byThread.values.flatMap(\.ranges)) }
    return (0..<series.events.count).filter { row in
      guard let start = series.events.time(at: row) else { return false }
      return whole.contains(start) && during?.contains(start) != false && tests.allSatisfy { $0(row) }
    }
  }

  /// What a row must pass for the flags that pick events by what they are.
  private func tests(for series: Series) -> [(Int) -> Bool] {
    let names = series[.name]
    func name(_ row: Int) -> Int? { names.flatMap { $0[row] == .unknown ? nil : Int($0[row]) } }
    var tests: [(Int) -> Bool] = []
    if !scope.events.isEmpty { tests.append { name($0).map { textIsIn[$0] } ?? false } }
    if let least = scope.minimumDuration { tests.append { series.events.duration(at: $0) ?? .zero >= least } }
    if scope.onlyErrors {
      let results = series[.result]
      tests.append { row in results.map { SystemCall.isError($0[row], of: name(row).map { texts[$0] } ?? "") } ?? false
      }
    }
    guard !scope.states.isEmpty else { return tests }
    if series.traceKind == .threadStates { return tests + [{ name($0).map { stateIsIn[$0] } ?? false }] }
    if let own = series.traceKind?.state { return tests + [{ _ in scope.states.contains(own) }] }
    // A call or a fault runs, and may wait too.
    let waits = series.column(named: WeightColumn.waitTime.name).map { series.events.weights[$0] }
    return scope.states.contains(.running) ? tests : tests + [{ waits?[$0] ?? 0 > 0 }]
  }
}

extension Session {
  /// The session with only the events in `scope`, as they were recorded.
  package func restricted(to scope: Scope) throws(Failure) -> Session {
    let selector = try Selector(scope, in: self)
    var result = self
    result.series = try series.map { series throws(Failure) in try series.counting(try selector.blocks(of: series)) }
    return result
  }
}
