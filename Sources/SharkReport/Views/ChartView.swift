import SharkAnalysis
import SharkModel

extension View {
  static let chart = View(
    name: "chart", summary: "Activity over time, a strip a thread (or --by cpu); as SVG, stack depth",
    groupsByItself: true
  ) { profile, _, context throws(Failure) in
    guard !profile.series.events.times.isEmpty || profile.series.events.count == 0 else {
      throw Failure(
        "the chart needs times, and this session has none.",
        profile.series.whyItHasNoTimes + "; try --format svg for a flame graph.")
    }
    let view = ChartView(profile: profile, context: context)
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
  private var depths: [UInt32] = []
  private let bucketLength: Int64
  /// The time that a sample stands for; zero for other events.
  private let period: Int64

  init(profile: Profile, context: ViewContext) {
    (self.profile, self.context, times) = (profile, context, profile.times)
    groups = profile.groups(by: context.options.grouping ?? .thread)
    depths.reserveCapacity(profile.tree.count)
    for node in profile.tree.nodes { depths.append(node.parent.exists ? depths[node.parent.index] + 1 : 1) }
    // A bucket shorter than the time between samples would show gaps that are not there.
    let count: Int64 = context.medium == .program ? 100 : 1000
    period = profile.series.timerPeriod?.count ?? 0
    bucketLength = max(1, period, ((times.upperBound - times.lowerBound).count + count - 1) / count)
  }

  private func buckets(of group: EventGroup) -> [Bucket] {
    var found: [Int64: Bucket] = [:]
    for event in group.events {
      guard let time = profile.time(of: event) else { continue }
      let index = (time - times.lowerBound).count / bucketLength
      let start = times.lowerBound + Nanoseconds(index * bucketLength)
      var bucket = found[index] ?? Bucket(times: start..<start + Nanoseconds(bucketLength))
      bucket.weight += event.weight
      bucket.samples += 1
      if depths[event.stack.index] > bucket.depth {
        (bucket.depth, bucket.site) = (depths[event.stack.index], profile.tree[event.stack].label)
      }
      found[index] = bucket
    }
    return found.sorted { $0.key < $1.key }.map(\.value)
  }

  func laneTable() throws(Failure) -> Table {
    let deepest = profile.events.map { depths[$0.stack.index] }.max() ?? 1
    func lane(_ row: Int) -> Value {
      let marks = buckets(of: groups[row]).map { bucket in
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
    let heading = ["cpu": "CPU", "thread": "Thread"][(context.options.grouping ?? .thread).rawValue] ?? "Process"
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
      buckets(of: groups[index]).map { (name: groups[index].title, bucket: $0) }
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
