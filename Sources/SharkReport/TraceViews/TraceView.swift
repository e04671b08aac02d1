import SharkAnalysis
import SharkModel

extension View {
  static let trace = View(
    name: "trace", summary: "Of a trace: the events in time order; see --event, --errors and --min-duration",
    traits: [.refusesGrouping, .coversAllSeries, .choosesItsWeights, .listsEvents]
  ) { profile, _, context throws(Failure) in
    let kinds: [TraceSeries?] =
      profile.query.series == nil ? TraceSeries.allCases.filter { $0 != .threadStates } : [profile.series.traceKind]
    let series = try profile.profiles(of: kinds.compactMap { $0 })
    guard !series.isEmpty else {
      throw Failure(
        "the trace view needs a trace or signposts.", "Record with --config system-trace, or use --view samples.")
    }
    let view = TraceView(session: profile.session, labels: context.labels(for: profile))
    return ViewResult { () throws(Failure) in
      let streams = try series.map { profile throws(Failure) in try profile.stream() }
      let count = series.reduce(0) { $0 + Int($1.count(of: $1.events)) }
      let table = LongTable(blank: view.page(of: OrderedEvents()), rowCount: count) { visit throws(Failure) in
        try streams.forEachPage(of: EventDescriber.columns) { events throws(Failure) in try visit(view.page(of: events))
        }
      }
      return try table.arranged(for: context, noun: "event", weight: TraceView.weightColumn)
    }
  }
}

private struct TraceView {
  let session: Session
  let labels: Labels

  /// It is in no output.
  static let weightColumn = 0

  func page(of page: OrderedEvents) -> Table {
    let describers = page.batches.map(EventDescriber.init)
    let (rows, events, threads) = (page.rows, page.events, page.threads)
    let stacks = page.batches.map { StackTexts(of: $0, labels: labels) }
    func column(
      _ key: String?, _ title: String?, _ kind: Column.Kind, _ cell: @escaping (EventDescriber, Profile.Event) -> Value
    ) -> Column {
      Column(key, title, kind) { cell(describers[Int(rows[$0].part)], events[$0]) }
    }
    func line(_ row: Int) -> Value {
      let describer = describers[Int(rows[row].part)]
      let event = events[row]
      guard describer.profile.hasStack(event), describer.kind != .running else {
        return .text(describer.sentence(for: event))
      }
      return .text(describer.sentence(for: event) + "  ← " + stacks[Int(rows[row].part)].line(of: event.stack))
    }
    let columns =
      [
        column(nil, nil, .number) { .integer($1.weight) },
        column("start", nil, .instant) { Value($0.profile.time(of: $1)) },
        column(nil, "At (ms)", .identifier) {
          Value($0.profile.time(of: $1).map { (Double($0.count) / 1e6).fixed(3) })
        },
        column("duration", "Duration", .quantity(.nanoseconds)) { Value($0.profile.duration(of: $1)) },
        column("cpu", "CPU", .identifier) { Value($0.profile.cpu(of: $1)) },
      ] + session.threadColumns(nameKey: "thread") { threads[$0] } + [
        column("series", nil, .text) { series, _ in .text(series.kind.rawValue) },
        column("name", nil, .text) { Value($0.name(of: $1)) },
        column("arguments", nil, .text) { .list($0.arguments(of: $1).map(Value.integer)) },
        column("result", nil, .identifier) { Value($0.result(of: $1)) },
        column("error", nil, .text) { Value($0.error(of: $1)) },
        column("file", nil, .text) { Value($0.text(.file, of: $1)) },
        column("cut", nil, .text) { .boolean($0.isCut($1)) },
        column("description", nil, .text) { .text($0.sentence(for: $1)) },
        Column(nil, "Event", .text, cell: line),
        Column("stack", nil, .text) { stacks[Int(rows[$0].part)].list(of: events[$0].stack) },
      ]
    return Table(rowCount: rows.count, columns: columns)
  }
}
