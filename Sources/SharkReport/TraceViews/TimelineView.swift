import SharkAnalysis
import SharkModel

extension View {
  static let timeline = View(
    name: "timeline",
    summary: "Each thread's states over time, with its system calls, faults and signposts; best as SVG",
    groupsByItself: true, coversAllSeries: true
  ) { profile, _, context throws(Failure) in
    try context.refuseGrouping(in: "timeline")
    guard !profile.series.events.times.isEmpty || profile.series.events.count == 0 else {
      throw Failure(
        "the timeline needs times, and this session has none.", profile.series.whyItHasNoTimes + ".")
    }
    let view = try TimelineView(profile: profile, context: context)
    return ViewResult(.timeline(profile.times)) { () throws(Failure) in
      try context.medium == .program ? view.dataTable() : view.laneTable()
    }
  }
}

private struct TimelineView {
  /// One event on a thread. `source` is nil for a sample, which stands for the period before it if that is a time, and
  /// else for an instant.
  private struct Span {
    let times: Range<Nanoseconds>
    let source: Int?
    let event: Profile.Event
  }

  /// Spans that share a pixel.
  private struct Group {
    let first: Span
    var times: Range<Nanoseconds>
    var count = 0
    /// The sums of their lengths, and of their weights.
    var busy: Int64 = 0
    var weight: Int64 = 0
  }

  private let profile: Profile
  private let context: ViewContext
  private let sources: [EventDescriber]
  private let pixel: Nanoseconds
  /// Whether the time that threads ran is known. Samples of page faults, say, tell nothing of it.
  private let knowsRunningTime: Bool
  /// The heaviest first. A thread's weight is the time that it ran, or else that of its events.
  private let threads: [(id: ThreadID, spans: [Span], weight: Int64)]

  /// Signposts of one thread share this many lanes at most.
  private static let signpostLanes = 6
  /// About the width of a lane in the picture.
  private static let pixels: Int64 = 900

  init(profile: Profile, context: ViewContext) throws(Failure) {
    self.profile = profile
    self.context = context
    pixel = Nanoseconds(max(1, profile.times.length.count / Self.pixels))
    // Later ones are drawn over earlier ones.
    let sources = try EventDescriber.all(
      [.waits, .runnable, .running, .syscalls, .faults, .interrupts, .signposts], like: profile)
    self.sources = sources
    var spans = profile.session.threads.map { _ in [Span]() }
    for (index, source) in sources.enumerated() {
      let recorded = profile.session[source.kind]?.events
      for event in source.profile.events {
        guard let times = recorded?.extent(at: Int(event.row)) else { continue }
        let thread = source.profile.thread(of: event)
        for part in times.isEmpty ? [times] : profile.selector.parts(of: times, on: thread) {
          spans[thread.index].append(Span(times: part, source: index, event: event))
        }
      }
    }
    let sampleLength = profile.series.period?.time
    let knowsRunningTime = sampleLength != nil || profile.series.traceKind != nil || profile.session[.running] != nil
    self.knowsRunningTime = knowsRunningTime
    for event in profile.series.traceKind == nil ? profile.events : [] {
      guard let time = profile.time(of: event) else { continue }
      let start = max(.zero, time - (sampleLength ?? .zero))
      spans[profile.thread(of: event).index].append(Span(times: start..<time, source: nil, event: event))
    }
    threads = profile.session.threads.ids.filter { !spans[$0.index].isEmpty && profile.session.threads[$0].tid != 0 }
      .map { id in
        let running = spans[id.index].lazy.filter { $0.source.map { sources[$0].kind == .running } ?? true }
        return (
          id, spans[id.index], running.reduce(0) { $0 + (knowsRunningTime ? $1.times.length.count : $1.event.weight) }
        )
      }.sorted { ($1.2, $0.0) < ($0.2, $1.0) }
  }

  private func kind(of span: Span) -> TraceSeries { span.source.map { sources[$0].kind } ?? .running }

  /// Events of one kind that share a pixel become one mark, so that a million of them make a small picture.
  private func marks(for spans: [Span], kind: TraceSeries) -> [Lane.Mark] {
    var groups: [Group] = []
    for span in spans.sorted(by: { $0.times.lowerBound < $1.times.lowerBound }) {
      if let last = groups.last, span.times.upperBound - last.times.lowerBound <= pixel {
        let times = last.times.lowerBound..<max(last.times.upperBound, span.times.upperBound)
        groups[groups.count - 1].times = times
      } else {
        groups.append(Group(first: span, times: span.times))
      }
      groups[groups.count - 1].count += 1
      groups[groups.count - 1].busy += span.times.length.count
      groups[groups.count - 1].weight &+= span.event.weight
    }
    let state = kind.state
    let hasEvents = profile.session[.syscalls] != nil
    return groups.map { group in
      let first = group.first
      if first.source == nil && profile.series.period?.time == nil { return mark(forInstants: group) }
      let times = group.times
      let busy = group.busy
      let what =
        group.count > 1
        ? group.count.counting(first.source == nil ? "sample" : kind.noun)
        : first.source.map { sources[$0].sentence(for: first.event) } ?? "sample"
      var mark = Lane.Mark(
        times: times, colorKey: state?.rawValue ?? kind.noun,
        tooltip: "\(times.lowerBound) · \(what) · \(Nanoseconds(busy))")
      // A mark is drawn at least a pixel wide, so a shorter state makes up for that in height.
      let fill = min(1, share(busy, of: max(times.length, pixel).count))
      mark.activity = kind == .running ? share(busy, of: max(1, times.length.count)) : kind == .signposts ? 1 : 0
      if let state {
        mark.height = (hasEvents ? 0.6 : 1) * (state == .blocked ? 1 : max(0.15, fill))
      } else if kind != .signposts {
        (mark.height, mark.lift) = kind == .syscalls ? (0.16, 0.62) : (0.1, kind == .faults ? 0.79 : 0.89)
      } else {
        mark.height = 0.6
      }
      return mark
    }
  }

  /// Events with no length fill their pixel, and are described by their weight.
  private func mark(forInstants group: Group) -> Lane.Mark {
    let start = group.times.lowerBound
    let weight = "\(profile.weightTitle): \(profile.column.unit.describe(group.weight))"
    return Lane.Mark(
      times: start..<start + pixel, colorKey: profile.series.name,
      tooltip: "\(start) · \(group.count.counting(profile.series.noun)) · \(weight)")
  }

  private var weightKind: Column.Kind { .quantity(knowsRunningTime ? .nanoseconds : profile.column.unit) }

  private var legend: String {
    if context.medium == .picture { return "Point at a mark to see what it is; --from and --to zoom in." }
    return knowsRunningTime
      ? "A full block is a thread that runs, or a signpost. -o timeline.svg also shows waits and events."
      : "A block's height is the share of its time that has events, or a signpost."
  }

  func laneTable() throws(Failure) -> Table {
    let top = try arrangedThreads()
    var rows: [(lane: Lane, weight: Int64?)] = []
    for thread in top.rows.map({ threads[$0] }) {
      let byKind = Dictionary(grouping: thread.spans, by: kind)
      let drawn = (sources.map(\.kind) + (sources.contains { $0.kind == .running } ? [] : [.running])).filter {
        $0 != .signposts
      }
      let all = drawn.flatMap { marks(for: byKind[$0] ?? [], kind: $0) }
      rows.append((Lane(title: profile.session.caption(of: thread.id), marks: all), thread.weight))
      let named = Dictionary(grouping: byKind[.signposts] ?? []) { span in
        span.source.flatMap { sources[$0].name(span.event) } ?? ""
      }
      .sorted { ($0.value[0].times.lowerBound, $0.key) < ($1.value[0].times.lowerBound, $1.key) }
      let rest = named.dropFirst(Self.signpostLanes).flatMap(\.value)
      for (name, spans) in named.prefix(Self.signpostLanes)
        + (rest.isEmpty ? [] : [(key: "other signposts", value: rest)])
      {
        rows.append((Lane(title: name, level: 1, marks: marks(for: spans, kind: .signposts)), nil))
      }
    }
    var table = Table(
      rowCount: rows.count,
      columns: [
        Column(nil, knowsRunningTime ? "Running" : profile.weightTitle, weightKind) { [rows] in Value(rows[$0].weight)
        },
        Column(nil, "Thread", .text) { [rows] in .name(rows[$0].lane.title, level: rows[$0].lane.level) },
        Column(nil, "", .lane) { [rows] in .lane(rows[$0].lane) },
      ])
    table.footnotes = top.footnotes + [legend]
    return table
  }

  private func arrangedThreads() throws(Failure) -> Table {
    let columns = [Column("weight", nil, weightKind) { .integer(threads[$0].weight) }]
    return try Table(rowCount: threads.count, columns: columns + profile.session.threadColumns { threads[$0].id })
      .arranged(for: context, noun: "thread")
  }

  /// A row for each state and each signpost. The events on them are in the trace view.
  func dataTable() throws(Failure) -> Table {
    let rows = try arrangedThreads().rows.flatMap { index in
      threads[index].spans.filter { kind(of: $0).state != nil || kind(of: $0) == .signposts }
        .sorted { $0.times.lowerBound < $1.times.lowerBound }.map { (thread: threads[index].id, span: $0) }
    }
    return Table(
      rowCount: rows.count,
      columns: profile.session.threadColumns(nameKey: "thread") { rows[$0].thread } + [
        Column("state", nil, .text) { .text(kind(of: rows[$0].span).state?.rawValue ?? "signpost") },
        Column("name", nil, .text) { row in
          Value(rows[row].span.source.flatMap { sources[$0].name(rows[row].span.event) })
        },
        Column("start", nil, .instant) { Value(rows[$0].span.times.lowerBound) },
        Column("end", nil, .instant) { Value(rows[$0].span.times.upperBound) },
      ])
  }
}
