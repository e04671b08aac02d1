import SharkAnalysis
import SharkModel

extension View {
  static let trace = View(
    name: "trace", summary: "Of a trace: the events in time order; see --event, --errors and --min-duration",
    groupsByItself: true, coversAllSeries: true
  ) { profile, _, context throws(Failure) in
    try context.refuseGrouping(in: "trace")
    let session = profile.session
    let kinds: [TraceSeries?] =
      profile.query.series == nil ? TraceSeries.allCases.filter { $0 != .threadStates } : [profile.series.traceKind]
    let series = try EventDescriber.all(kinds.compactMap { $0 }, like: profile)
    guard !series.isEmpty else {
      throw Failure(
        "the trace view needs a trace or signposts.", "Record with --config system-trace, or use --view samples.")
    }
    var rows = series.indices.flatMap { index in series[index].profile.events.map { (series: Int32(index), event: $0) }
    }
    func part(_ index: Int32) -> Profile { series[Int(index)].profile }
    let times = series.map(\.profile.series.events.times)
    rows.sort(byKey: { UInt64(clamping: times[Int($0.series)].isEmpty ? 0 : times[Int($0.series)][Int($0.event.row)]) })
    if session.runs.count > 1 {
      rows.sort(byKey: { UInt64(session.process(of: part($0.series).thread(of: $0.event)).run.rawValue) })
    }
    let labels = context.labels(for: profile)
    func column(
      _ key: String?, _ title: String?, _ kind: Column.Kind, _ cell: @escaping (EventDescriber, Profile.Event) -> Value
    ) -> Column {
      Column(key, title, kind) { cell(series[Int(rows[$0].series)], rows[$0].event) }
    }
    let columns =
      [
        column("start", nil, .instant) { Value($0.profile.time(of: $1)) },
        column(nil, "At (ms)", .identifier) {
          Value($0.profile.time(of: $1).map { (Double($0.count) / 1e6).fixed(3) })
        },
        column("duration", "Duration", .quantity(.nanoseconds)) {
          Value($0.profile.series.events.duration(at: Int($1.row)))
        },
        column("cpu", "CPU", .identifier) { Value($0.profile.cpu(of: $1)) },
      ] + session.threadColumns(nameKey: "thread") { part(rows[$0].series).thread(of: rows[$0].event) } + [
        column("series", nil, .text) { series, _ in .text(series.kind.rawValue) },
        column("name", nil, .text) { Value($0.name($1)) },
        column("arguments", nil, .text) { .list($0.arguments(of: $1).map(Value.integer)) },
        column("result", nil, .identifier) { Value($0.number(.result, of: $1)) },
        column("error", nil, .text) { Value($0.error(of: $1)) },
        column("cut", nil, .text) { .boolean($0.number(.cut, of: $1) == 1) },
        column("description", nil, .text) { .text($0.sentence(for: $1)) },
        column(nil, "Event", .text) {
          let hasStack = $0.profile.series.events.stacks[Int($1.row)].exists && $0.kind != .running
          return .text($0.sentence(for: $1) + (hasStack ? "  ← " + $0.profile.line(of: $1.stack, labels: labels) : ""))
        },
        column("stack", nil, .text) { Value($0.profile.names(of: $1.stack, labels: labels)) },
      ]
    return ViewResult { () throws(Failure) in
      try Table(rowCount: rows.count, columns: columns).arranged(
        for: context, noun: "event", measure: { .integer(rows[$0].event.weight) })
    }
  }
}
