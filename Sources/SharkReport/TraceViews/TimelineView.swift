import SharkAnalysis
import SharkModel

extension View {
  package static let timeline = View(
    name: "timeline",
    summary: "Each thread's states over time, with its system calls, faults and signposts; best as SVG",
    traits: [.refusesGrouping, .coversAllSeries, .choosesItsWeights]
  ) { profile, _, context throws(Failure) in
    guard profile.hasTimes else {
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
  /// Spans that share a pixel.
  private struct Group {
    var times: Range<Nanoseconds>
    /// What its first span is; nil for a sample.
    let sentence: String?
    var count = 0
    /// The sums of their lengths, and of their weights.
    var busy: Int64 = 0
    var weight: Int64 = 0
  }

  /// The groups of one thread: by the place of their kind, and those of signposts by their lane.
  private struct Strips {
    var byKind = TimelineSpans.kinds.map { _ in [Group]() }
    var signposts: [(name: String, groups: [Group])] = []
  }

  private let profile: Profile
  private let context: ViewContext
  private let spans: TimelineSpans
  private let pixel: Nanoseconds
  /// Whether the time that threads ran is known. Samples of page faults, say, tell nothing of it.
  private let knowsRunningTime: Bool
  /// The heaviest first. A thread's weight is the time that it ran, or else that of its events.
  private let threads: [(id: ThreadID, weight: Int64)]

  /// Signposts of one thread share this many lanes at most.
  private static let signpostLanes = 6
  /// About the width of a lane in the picture.
  private static let pixels: Int64 = 900

  init(profile: Profile, context: ViewContext) throws(Failure) {
    self.profile = profile
    self.context = context
    pixel = Nanoseconds(max(1, profile.times.length.count / Self.pixels))
    spans = try TimelineSpans(of: profile)
    let session = profile.session
    let knowsRunningTime =
      profile.series.period?.time != nil || profile.series.traceKind != nil || session[.running] != nil
    self.knowsRunningTime = knowsRunningTime
    var weights = [Int64?](repeating: nil, count: session.threads.count)
    try spans.forEachSpan { span in
      let added = span.kind != .running ? 0 : knowsRunningTime ? span.times.length.count : span.event.weight
      weights[span.thread.index] = (weights[span.thread.index] ?? 0) &+ added
    }
    threads = session.threads.ids.filter { session.threads[$0].tid != 0 }
      .compactMap { id in weights[id.index].map { (id, $0) } }.sorted { ($1.1, $0.0) < ($0.1, $1.0) }
  }

  /// For each of the session's threads, its place among those that are shown.
  private func places(of shown: [ThreadID]) -> [Int?] {
    var places = [Int?](repeating: nil, count: profile.session.threads.count)
    for (place, thread) in shown.enumerated() { places[thread.index] = place }
    return places
  }

  private func strips(of shown: [ThreadID]) throws(Failure) -> [Strips] {
    let places = places(of: shown)
    var strips = shown.map { _ in Strips() }
    try spans.forEachSpan(describes: true) { span in
      guard let place = places[span.thread.index] else { return }
      guard span.kind == .signposts else {
        return add(span, to: &strips[place].byKind[TimelineSpans.kinds.firstIndex(of: span.kind) ?? 0])
      }
      let name = span.describer?.name(of: span.event) ?? ""
      let count = strips[place].signposts.count
      let lane = strips[place].signposts.firstIndex { $0.name == name } ?? min(count, Self.signpostLanes)
      if lane == count { strips[place].signposts.append((lane < Self.signpostLanes ? name : "other signposts", [])) }
      add(span, to: &strips[place].signposts[lane].groups)
    }
    return strips
  }

  /// Events of one kind that share a pixel become one mark, so that a million of them make a small picture.
  private func add(_ span: TimelineSpans.Span, to groups: inout [Group]) {
    if let last = groups.last?.times, span.times.lowerBound >= last.lowerBound,
      span.times.upperBound - last.lowerBound <= pixel
    {
      groups[groups.count - 1].times = last.lowerBound..<max(last.upperBound, span.times.upperBound)
    } else {
      groups.append(Group(times: span.times, sentence: span.describer?.sentence(for: span.event)))
    }
    groups[groups.count - 1].count += 1
    groups[groups.count - 1].busy &+= span.times.length.count
    groups[groups.count - 1].weight &+= span.event.weight
  }

  private func marks(for groups: [Group], kind: TraceSeries) -> [Lane.Mark] {
    let state = kind.state
    let hasEvents = profile.session[.syscalls] != nil
    return groups.map { group in
      if group.sentence == nil && profile.series.period?.time == nil { return mark(forInstants: group) }
      let times = group.times
      let busy = group.busy
      let what =
        group.count > 1
        ? group.count.counting(group.sentence == nil ? "sample" : kind.noun)
        : group.sentence ?? "sample"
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
    let shown = top.rows.map { threads[$0] }
    for (thread, strips) in zip(shown, try strips(of: shown.map(\.id))) {
      let all = zip(strips.byKind, TimelineSpans.kinds).flatMap(marks)
      rows.append((Lane(title: profile.session.caption(of: thread.id), marks: all), thread.weight))
      for (name, groups) in strips.signposts {
        rows.append((Lane(title: name, level: 1, marks: marks(for: groups, kind: .signposts)), nil))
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
    typealias Row = (thread: ThreadID, kind: TraceSeries, name: String?, times: Range<Nanoseconds>)
    let shown = try arrangedThreads().rows.map { threads[$0].id }
    let places = places(of: shown)
    var byThread = shown.map { _ in [Row]() }
    func hasRows(_ kind: TraceSeries) -> Bool { kind.state != nil || kind == .signposts }
    try spans.forEachSpan(where: hasRows) { span in
      guard let place = places[span.thread.index] else { return }
      byThread[place].append((span.thread, span.kind, span.describer?.name(of: span.event), span.times))
    }
    let rows = byThread.flatMap { $0.sorted { $0.times.lowerBound < $1.times.lowerBound } }
    return Table(
      rowCount: rows.count,
      columns: profile.session.threadColumns(nameKey: "thread") { rows[$0].thread } + [
        Column("state", nil, .text) { .text(rows[$0].kind.state?.rawValue ?? "signpost") },
        Column("name", nil, .text) { Value(rows[$0].name) },
        Column("start", nil, .instant) { Value(rows[$0].times.lowerBound) },
        Column("end", nil, .instant) { Value(rows[$0].times.upperBound) },
      ])
  }
}
