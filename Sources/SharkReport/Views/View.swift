import SharkAnalysis
import SharkModel

/// One way to look at a profile.
package struct View: Sendable {
  package let name: String
  package let summary: String
  /// Whether `--by` chooses its rows, and does not split it into sections.
  var groupsByItself = false
  /// Whether it shows all the series of a trace together.
  var coversAllSeries = false
  /// The series that it shows unless `--series` says otherwise.
  package var series: TraceSeries?
  var showsCounters = false
  /// Sections share their labels, which are costly to make.
  let make: @Sendable (Profile, Labels?, ViewContext) throws(Failure) -> ViewResult

  package static let all: [View] = [
    .heavy, .tree, .callers, .processes, .threads, .libraries, .samples, .chart, .summary, .scheduler, .syscalls,
    .faults, .waits, .trace, .timeline, .signposts, .counters, .totals, .heap, .allocations, .classes, .advice,
  ]

  /// Whether, as text, it counts the standard library for its callers.
  package var leadsWithOwnCode: Bool { [View.heavy, .tree, .callers].contains { $0.name == name } }

  /// Whether its rows are made of stacks, so that a config's mining steps apply.
  package var hasStacks: Bool { !showsCounters }

  /// `query` with the series that the view is about. It fails where the session has none such.
  package func adapt(_ query: Query, to session: Session) throws(Failure) -> Query {
    if showsCounters {
      guard let counters = session.counters else {
        throw Failure("the \(name) view needs counters, and this session has none.", "Record with --counters A,B.")
      }
      var adapted = query
      adapted.series = counters.name
      return adapted
    }
    guard let series else { return query }
    guard let shown = session[series] else {
      let configs = [.running, .waits].contains(series) ? "system-trace or all-thread-states" : "system-trace"
      throw Failure(
        "the \(name) view needs \(series == .signposts ? "signposts" : "a trace"), and this session has none.",
        series == .signposts ? "Mark points and intervals with shark.h." : "Record one with --config \(configs).")
    }
    guard query.series == nil || query.series == shown.name else {
      throw Failure("the \(name) view shows the series \(shown.name).", "Leave out --series, or use --view heavy.")
    }
    var adapted = query
    adapted.series = shown.name
    return adapted
  }

  package static func named(_ name: String) throws(Failure) -> View {
    guard let view = all.first(where: { $0.name == name }) else {
      throw Failure("there is no view '\(name)'.", "Choose from: " + all.map(\.name).joined(separator: ", "))
    }
    return view
  }
}
