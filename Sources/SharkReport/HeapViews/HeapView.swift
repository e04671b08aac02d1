import SharkAnalysis
import SharkModel

extension View {
  static let heap = View(
    name: "heap", summary: "Of a malloc trace: live bytes over time; as SVG, a chart", traits: [.groupsByItself]
  ) {
    profile, _, context throws(Failure) in
    try profile.requireAllocations(for: "heap")
    let view = try HeapView(profile, context: context)
    var result = ViewResult(.timeline(view.times)) { () throws(Failure) in
      context.medium == .program ? view.dataTable() : try view.laneTable()
    }
    result.details = view.details
    return result
  }
}

extension Profile {
  func requireAllocations(for view: String) throws(Failure) {
    guard series.isAllocations else {
      throw Failure(
        "the \(view) view needs allocations, and this series has none.", "Record with --config malloc-trace.")
    }
  }
}

private struct HeapView {
  struct Strip {
    let title: String
    let levels: [HeapHistory.Level]
    /// Never freed, or still live at `--to`.
    let live: Int64

    var top: HeapHistory.Level? { levels.max { $0.peak < $1.peak } }
  }

  let context: ViewContext
  let times: Range<Nanoseconds>
  private let stretches: [Range<Nanoseconds>]
  private var strips: [Strip] = []

  init(_ scoped: Profile, context: ViewContext) throws(Failure) {
    (self.context, times) = (context, scoped.times)
    let step = max(1, scoped.times.length.count / (context.medium == .picture ? 440 : 100) + 1)
    stretches = stride(from: times.lowerBound.count, to: times.upperBound.count, by: Int(step)).map { [times] in
      Nanoseconds($0)..<min(times.upperBound, Nanoseconds($0 + step))
    }
    // Blocks from before the scope's start still take memory within it.
    var query = scoped.query
    (query.scope.from, query.weight) = (nil, WeightColumn.liveBytes.name)
    let session = scoped.session
    let splitter = try context.options.grouping?.splitter(for: scoped.whole, in: session)
    let profile = try scoped.answering(query, needs: Needs(by: [.run] + [splitter?.key].compactMap { $0 }))
    let histories = try profile.whole.histories(
      of: try profile.stream().blocks, by: splitter?.key, over: stretches, in: session)
    let byPlace = Dictionary(uniqueKeysWithValues: histories.map { ([Int64($0.run.rawValue), $0.value], $0.history) })
    let groups = splitter.map { profile.groups(by: $0).map { ($0.title, $0.value, $0.events) } }
    let run = profile.value(of: .run)
    for (title, value, events) in groups ?? [("All", 0, profile.events)] {
      let byRun = session.runs.count == 1 ? [0: events] : Dictionary(grouping: events) { run($0) ?? 0 }
      for (run, events) in byRun.sorted(by: { $0.key < $1.key }) {
        strips.append(
          Strip(
            title: title + (byRun.count > 1 ? ", run \(run + 1)" : ""),
            levels: (byPlace[[run, value]] ?? HeapHistory(over: stretches)).levels,
            live: events.reduce(0) { $0 + $1.weight }))
      }
    }
    strips.sort { $0.top?.peak ?? 0 > $1.top?.peak ?? 0 }
  }

  var details: [(key: String, value: Value)] {
    let heaps = strips.map {
      Value.object([
        ("name", .text($0.title)), ("peak", Value($0.top?.peak)), ("peak_time", Value($0.top?.peakTime)),
        ("left_live", .integer($0.live)),
      ])
    }
    return [("heaps", .list(heaps))]
  }

  func laneTable() throws(Failure) -> Table {
    let highest = strips.compactMap(\.top?.peak).max() ?? 0
    func lane(_ strip: Strip) -> Value {
      let marks = zip(stretches, strip.levels).filter { $1.peak > 0 }.map { times, level in
        let height = share(level.peak, of: highest)
        return Lane.Mark(
          times: times, activity: height, height: height, colorKey: "live bytes",
          tooltip: "\(times.lowerBound) · up to \(WeightUnit.bytes.describe(level.peak))")
      }
      let peak = strip.top.map { ": \(WeightUnit.bytes.describe($0.peak)) at \($0.peakTime)" } ?? ""
      return .lane(Lane(title: strip.title + peak, marks: marks, isChart: true))
    }
    let columns = [
      Column("peak", "Peak", .quantity(.bytes)) { Value(strips[$0].top?.peak) },
      Column("peak_time", "At", .instant) { Value(strips[$0].top?.peakTime) },
      Column("left_live", "Left live", .quantity(.bytes)) { .integer(strips[$0].live) },
      Column("name", "Heap", .text) { .text(strips[$0].title) }, Column(nil, "", .lane) { lane(strips[$0]) },
    ]
    var table = try Table(rowCount: strips.count, columns: columns).arranged(
      for: context, noun: "heap", measure: columns[0].cell)
    table.footnotes.append(
      "The full height is \(WeightUnit.bytes.describe(highest)). See who held it with --weight peak-bytes, and who leaked with --weight live-bytes."
    )
    return table
  }

  func dataTable() -> Table {
    func level(_ row: Int) -> HeapHistory.Level {
      strips[row / stretches.count].levels[row % stretches.count]
    }
    return Table(
      rowCount: strips.count * stretches.count,
      columns: [
        Column("name", nil, .text) { .text(strips[$0 / stretches.count].title) },
        Column("start", nil, .instant) { Value(stretches[$0 % stretches.count].lowerBound) },
        Column("end", nil, .instant) { Value(stretches[$0 % stretches.count].upperBound) },
        Column("live", nil, .quantity(.bytes)) { .integer(level($0).end) },
        Column("peak", nil, .quantity(.bytes)) { .integer(level($0).peak) },
        Column("allocated", nil, .quantity(.bytes)) { .integer(level($0).allocated) },
      ])
  }
}
