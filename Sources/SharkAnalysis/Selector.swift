import SharkModel

/// A scope, looked up in one session, that picks the events of any of its series.
package struct Selector: Sendable {
  package let signposts: SignpostScope?
  private let scope: Scope
  private let threadIsIn: [Bool]
  private let textIsIn: [Bool]
  private let texts: [String]
  private let whole: Stretches
  private let conditions: ConditionScope

  init(_ scope: Scope, in session: Session) throws(Failure) {
    if let from = scope.from, let to = scope.to, from >= to {
      throw Failure("--from \(from) is not before --to \(to).", "Both count from the start of the recording.")
    }
    (self.scope, texts, whole) = (scope, session.texts, Stretches([(scope.from ?? .zero)..<(scope.to ?? .never)]))
    (threadIsIn, signposts) = (try scope.threadFilter(in: session), try SignpostScope(scope, in: session))
    conditions = try ConditionScope(scope, in: session)
    let names = scope.events.isEmpty ? [] : session.series.compactMap { $0[.name] }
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
    if !scope.events.isEmpty { return series[.name]?.contains { $0 != .unknown && textIsIn[Int($0)] } == true }
    if scope.onlyErrors { return series.traceKind == .syscalls }
    return series.traceKind == .threadStates || series.traceKind?.state.map(scope.states.contains) == true
  }

  /// The parts of a stretch of a thread's time that are in scope.
  package func parts(of times: Range<Nanoseconds>, on thread: ThreadID) -> [Range<Nanoseconds>] {
    guard let signposts else { return whole.parts(of: times) }
    return whole.parts(of: times).flatMap { signposts.byThread[thread]?.parts(of: $0) ?? [] }
  }

  /// The rows that are in scope. An event that is only partly within its times is shortened to that part.
  /// `fromAnyTime` keeps those from before `--from` too.
  func select(from series: inout Series, fromAnyTime: Bool = false) throws(Failure) -> [Int32] {
    if series.isCounters { return intervals(of: series) }
    let isTimed = scope.from != nil || scope.to != nil || signposts != nil
    if isTimed && series.events.times.isEmpty && series.events.count > 0 {
      throw Failure(
        "--from and --to need times, and this session has none.", series.whyItHasNoTimes + ".")
    }
    if !scope.cpus.isEmpty && series.events.cpus.allSatisfy({ $0 < 0 }) && series.events.count > 0 {
      throw Failure("--cpu needs CPU numbers, and this session has none.")
    }
    let (events, wantedCPUs) = (series.events, Set(scope.cpus))
    var rows = (0..<Int32(events.count)).filter {
      threadIsIn[events.threads[Int($0)].index]
        && (wantedCPUs.isEmpty || wantedCPUs.contains(events.cpu(at: Int($0)) ?? -1))
    }
    for test in tests(for: series) + conditions.tests(for: series) { rows.removeAll { !test(Int($0)) } }
    guard isTimed else { return rows }
    let goesByStart = series.goesByStart
    return rows.filter { index in
      let (row, thread) = (Int(index), events.threads[Int(index)])
      guard let times = events.extent(at: row) else { return false }
      if times.isEmpty || goesByStart {
        return (fromAnyTime || whole.contains(times.lowerBound))
          && signposts.map { $0.byThread[thread]?.contains(times.lowerBound) == true } ?? true
      }
      let parts = parts(of: times, on: thread)
      guard let first = parts.first else { return false }
      // A signpost counts whole, as its percentiles would mean nothing otherwise.
      if series.traceKind == .signposts { return signposts.map { $0.rows.contains(row) || parts == [times] } ?? true }
      if parts != [times] {
        series.shorten(row: row, to: parts.reduce(.zero) { $0 + $1.length })
        series.events.times[row] = first.lowerBound.count
      }
      return true
    }
  }

  /// The counters are of the whole target, and a count cannot be cut in proportion, so an interval goes by its start.
  private func intervals(of series: Series) -> [Int32] {
    let tests = conditions.tests(for: series)
    let during = signposts.map { Stretches($0.byThread.values.flatMap(\.ranges)) }
    return (0..<series.events.count).filter { row in
      guard let start = series.events.time(at: row) else { return false }
      return whole.contains(start) && during?.contains(start) != false && tests.allSatisfy { $0(row) }
    }.map(Int32.init)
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
    let (own, isWanted) = (
      series.traceKind?.state, texts.map { ThreadState(rawValue: $0).map(scope.states.contains) == true }
    )
    if series.traceKind == .threadStates { return tests + [{ name($0).map { isWanted[$0] } ?? false }] }
    if let own { return tests + [{ _ in scope.states.contains(own) }] }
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
    for index in series.indices {
      let rows = try selector.select(from: &result.series[index])
      result.series[index].events = result.series[index].events.selecting(rows.map(Int.init))
    }
    return result
  }
}
