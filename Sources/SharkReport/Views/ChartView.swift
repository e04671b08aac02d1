import SharkAnalysis
import SharkModel

extension View {
  static let chart = View(
    name: "chart", summary: "Activity over time, a strip a thread (or --by cpu); as SVG, stack depth",
    traits: [.groupsByItself]
  ) { profile, _, context throws(Failure) in
    guard profile.hasTimes else {
      throw Failure(
        "the chart needs times, and this session has none.",
        profile.series.whyItHasNoTimes + "; try --format svg for a flame graph.")
    }
    let view = try ChartView(profile: profile, context: context)
    return ViewResult(.timeline(view.times)) { () throws(Failure) in
      try context.medium == .program ? view.dataTable() : view.laneTable()
    }
  }
}

private struct ChartView {
  /// What one strip did in one stretch of time.
  struct Bucket {
    let times: Range<Nanoseconds>
    var weight: Int64 = 0
    var samples = 0
    /// The deepest stack.
    var depth: UInt32 = 0
    var site = FrameID.absent
  }

  let profile: Profile
  let context: ViewContext
  let times: Range<Nanoseconds>
  private let groups: [EventGroup]
  private let depths: [UInt32]
  /// By group, in time order.
  private var buckets: [[Bucket]] = []
  private let bucketLength: Int64
  /// The time that a sample stands for; zero for other events.
  private let period: Int64

  init(profile: Profile, context: ViewContext) throws(Failure) {
    let splitter = try (context.options.grouping ?? .thread).splitter(for: profile.whole, in: profile.session)
    self.profile = try profile.meeting(Needs(by: [splitter.key]))
    self.context = context
    times = profile.times
    groups = self.profile.groups(by: splitter)
    depths = profile.tree.scan(0) { above, _ in above + 1 }
    // A bucket shorter than the time between samples would show gaps that are not there.
    let count: Int64 = context.medium == .program ? 100 : 1000
    period = profile.series.timerPeriod?.count ?? 0
    bucketLength = max(1, period, ((times.upperBound - times.lowerBound).count + count - 1) / count)
    buckets = try fillBuckets(by: splitter.key)
  }

  private func fillBuckets(by key: EventKey) throws(Failure) -> [[Bucket]] {
    var groupPlaces = IndexMap()
    for group in groups { _ = groupPlaces.number(UInt64(bitPattern: group.value)) }
    var found = groups.map { _ in [Bucket]() }
    var places = IndexMap()
    try profile.stream().forEachBatch(of: key.columns + ColumnChoice(times: true)) { batch in
      let values = batch.values(of: key)
      for event in batch.events {
        guard let time = batch.time(of: event), let group = groupPlaces[UInt64(bitPattern: values[Int(event.row)])]
        else {
          continue
        }
        let index = (time - times.lowerBound).count / bucketLength
        let next = UInt32(found[Int(group)].count)
        let place = places.insert(IndexMap.key(group, UInt32(truncatingIfNeeded: index)), orUse: next)
        let start = times.lowerBound + Nanoseconds(index * bucketLength)
        if place == next { found[Int(group)].append(Bucket(times: start..<start + Nanoseconds(bucketLength))) }
        add(event, to: &found[Int(group)][Int(place)])
      }
    }
    return found.map { $0.sorted { $0.times.lowerBound < $1.times.lowerBound } }
  }

  private func add(_ event: Profile.Event, to bucket: inout Bucket) {
    bucket.weight += event.weight
    bucket.samples += 1
    guard depths[event.stack.index] > bucket.depth else { return }
    bucket.depth = depths[event.stack.index]
    bucket.site = profile.tree[event.stack].label
  }

  func laneTable() throws(Failure) -> Table {
    let deepest = profile.events.map { depths[$0.stack.index] }.max() ?? 1
    func lane(_ row: Int) -> Value {
      let marks = buckets[row].map { bucket in
        let function = profile.sites.function(at: bucket.site)
        return Lane.Mark(
          times: bucket.times,
          activity: period == 0 ? 1 : Double(bucket.samples) * Double(period) / Double(bucketLength),
          height: share(bucket.depth, of: deepest),
          colorKey: function.library?.name ?? "",
          tooltip: "\(bucket.times.lowerBound) · \(bucket.depth.counting("frame")) · \(function.name.prefix(300))")
      }
      return .lane(Lane(title: groups[row].title, marks: marks, isChart: true))
    }
    let heading = (context.options.grouping ?? .thread).heading
    let columns =
      context.weightColumns(profile) { groups[$0].weight } + [
        Column("name", heading, .text) { .text(groups[$0].title) }, Column(nil, "", .lane, cell: lane),
      ]
    var table = try Table(rowCount: groups.count, columns: columns).arranged(for: context, noun: "strip")
    table.footnotes.append(
      context.medium == .picture
        ? "Height is stack depth, up to \(deepest.counting("frame")); colour is the innermost function's library."
        : period == 0 ? "A block's height is the share of its time that has events." : "A full block is one busy CPU.")
    return table
  }

  /// A row for each strip and each hundredth of the time in which it had samples.
  func dataTable() throws(Failure) -> Table {
    let rows = try laneTable().rows.flatMap { index in
      buckets[index].map { (name: groups[index].title, bucket: $0) }
    }
    return Table(
      rowCount: rows.count,
      columns: [
        Column("name", nil, .text) { .text(rows[$0].name) },
        Column("start", nil, .instant) { Value(rows[$0].bucket.times.lowerBound) },
        Column("end", nil, .instant) { Value(rows[$0].bucket.times.upperBound) },
        Column("weight", nil, .quantity(profile.column.unit)) { .integer(rows[$0].bucket.weight) },
        Column("stack_depth", nil, .quantity(.count)) { Value(rows[$0].bucket.depth) },
      ])
  }
}
