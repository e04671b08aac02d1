import SharkAnalysis
import SharkModel

/// One way to look at a profile. It declares all that the commands and the viewer must know of it, so that nothing else
/// goes by its name.
package struct View: Sendable {
  /// The events that it shows.
  package enum Subject: Equatable, Sendable {
    /// Those that `--series` chooses.
    case chosenSeries
    case series(TraceSeries)
    case counters
  }

  package enum Trait: Sendable {
    /// `--by` chooses its rows, and does not split it into sections.
    case groupsByItself
    case refusesGrouping
    /// It shows all the series of a trace together.
    case coversAllSeries
    /// A series and a weight that were chosen for another view mean nothing to it.
    case choosesItsWeights
    /// Its rows are functions that open to others. As text, it counts the standard library for its callers.
    case isOutline
    /// It has a column for each other series that was sampled.
    case showsCompanions
    /// On one screen, it ends with the top finding.
    case endsWithAdvice
    /// A function's name follows the view's.
    case takesFunction
    /// Where a config chose it, flags that ask for stacks replace it with the heavy view.
    case givesWayToStacks
    /// The same, for flags that pick events of one kind.
    case givesWayToKinds
    /// Some of what it says is about the standard library, so that must not be charged.
    case readsStandardLibrary
    /// It reads the events of each section one by one.
    case listsEvents
  }

  package let name: String
  package let summary: String
  package var subject = Subject.chosenSeries
  package var traits: Set<Trait> = []
  var needs = Needs()
  /// Those of a second sum of the same events, for percentiles.
  var spreads: Needs?
  /// Sections share their labels, which are costly to make.
  let make: @Sendable (Profile, Labels?, ViewContext) throws(Failure) -> ViewResult

  package static let all: [View] = [
    .heavy, .tree, .callers, .processes, .threads, .tasks, .libraries, .samples, .chart, .summary, .scheduler,
    .syscalls, .files, .faults, .waits, .locks, .build, .trace, .timeline, .signposts, .counters, .totals, .heap,
    .allocations, .classes, .advice,
  ]

  package func has(_ trait: Trait) -> Bool { traits.contains(trait) }

  /// Whether its rows are made of stacks, so that a config's mining steps apply.
  package var hasStacks: Bool { subject != .counters }

  /// The profile that it shows, summed as it needs.
  package func profile(of session: Session, _ query: Query, _ options: ViewOptions, preferredWeight: String? = nil)
    throws(Failure) -> Profile
  {
    try Profile(
      session, try adapt(query, to: session), preferredWeight: preferredWeight, needs: needs,
      splitBy: has(.refusesGrouping) ? nil : options.grouping)
  }

  /// `query` with the series that the view is about. It fails where the session has none such.
  package func adapt(_ query: Query, to session: Session) throws(Failure) -> Query {
    var adapted = query
    switch subject {
    case .chosenSeries: break
    case .counters:
      guard let counters = session.counters else {
        throw Failure("the \(name) view needs counters, and this session has none.", "Record with --counters A,B.")
      }
      adapted.series = counters.name
    case .series(let series):
      guard let shown = session[series] else { throw lack(of: series) }
      guard query.series == nil || query.series == shown.name else {
        throw Failure("the \(name) view shows the series \(shown.name).", "Leave out --series, or use --view heavy.")
      }
      adapted.series = shown.name
    }
    return adapted
  }

  private func lack(of series: TraceSeries) -> Failure {
    let configs = [.running, .waits].contains(series) ? "system-trace or all-thread-states" : "system-trace"
    return Failure(
      "the \(name) view needs \(series == .signposts ? "signposts" : "a trace"), and this session has none.",
      series == .signposts
        ? "Record with --probe FUNCTION, or mark points and intervals with shark.h."
        : "Record one with --config \(configs).")
  }

  package static func named(_ name: String) throws(Failure) -> View {
    guard let view = all.first(where: { $0.name == name }) else {
      throw Failure("there is no view '\(name)'.", "Choose from: " + all.map(\.name).joined(separator: ", "))
    }
    return view
  }
}
