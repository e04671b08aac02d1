import SharkAnalysis
import SharkModel

extension View {
  static let allocations = View(
    name: "allocations", summary: "Of a malloc trace: histograms of sizes and lifetimes",
    needs: Needs(by: [Histogram.sizes.key, Histogram.lifetimes.key], weights: [.bytes], weightless: true)
  ) { profile, _, context throws(Failure) in
    try profile.requireAllocations(for: "allocations")
    let counted = profile.query.weight == nil ? profile : profile.withoutWeightless
    let buckets = Histogram.sizes.buckets(of: counted) + Histogram.lifetimes.buckets(of: counted)
    return ViewResult {
      guard context.medium == .reader else { return Bucket.table(buckets) }
      var table = Bucket.table(buckets.filter { $0.histogram == "lifetime" })
      table.prefaces = [Bucket.table(buckets.filter { $0.histogram == "size" })]
      table.footnotes = [
        "Bars are counts. To see who made some, mine by them: --where 'size>1M' or --where 'lifetime<1ms'."
      ]
      return table
    }
  }
}

private struct Histogram {
  let title: String
  let unit: WeightUnit
  let bounds: [Int64]
  /// The place of a block's bucket among the bounds.
  let key: EventKey

  static let sizes = Histogram(
    "size", .bytes, of: .detail(.size), bounds: sequence(first: 8) { $0 < 1 << 48 ? $0 * 2 : nil })
  static let lifetimes = Histogram(
    "lifetime", .nanoseconds, of: .duration, bounds: sequence(first: 100) { $0 < 1 << 50 ? $0 * 10 : nil })

  private init(_ title: String, _ unit: WeightUnit, of value: EventKey, bounds steps: some Sequence<Int64>) {
    let bounds = Array(steps)
    self.title = title
    self.unit = unit
    self.bounds = bounds
    key = value.map(as: title + " bucket") { value in
      Int64(min(bounds.count - 1, bounds.partitionPoint { $0 >= value }))
    }
  }

  /// Only those that have blocks.
  func buckets(of profile: Profile) -> [Bucket] {
    var buckets = zip([nil] + bounds, bounds).map {
      Bucket(histogram: title, name: "≤ " + unit.describe($1), low: $0, high: $1)
    }
    buckets.append(Bucket(histogram: title, name: "never freed", low: nil, high: nil))
    let place = profile.value(of: key)
    let count = profile.weight(.count)
    let bytes = profile.weight(.bytes)
    for event in profile.events {
      let index = place(event).map(Int.init) ?? bounds.count
      buckets[index].count += count(event)
      buckets[index].bytes += bytes(event)
    }
    return buckets.filter { $0.count > 0 }
  }
}

private struct Bucket {
  let histogram: String
  let name: String
  /// It holds the values over `low`, up to and with `high`. Both are nil for the blocks that were never freed.
  let low: Int64?
  let high: Int64?
  var count: Int64 = 0
  var bytes: Int64 = 0

  static func table(_ rows: [Bucket]) -> Table {
    let (count, bytes) = (rows.reduce(0) { $0 &+ $1.count }, rows.reduce(0) { $0 &+ $1.bytes })
    let most = rows.map(\.count).max() ?? 0
    return Table(
      rowCount: rows.count,
      columns: [
        Column("histogram", nil, .text) { .text(rows[$0].histogram) },
        Column("name", rows.first?.histogram == "size" ? "Size" : "Lifetime", .number) { .text(rows[$0].name) },
        Column("above", nil, .number) { Value(rows[$0].low) }, Column("up_to", nil, .number) { Value(rows[$0].high) },
        Column("count", "Count", .quantity(.count)) { .integer(rows[$0].count) },
        Column(nil, "Share", .share) { .number(share(rows[$0].count, of: count)) },
        Column("bytes", "Bytes", .quantity(.bytes)) { .integer(rows[$0].bytes) },
        Column(nil, "Share", .share) { .number(share(rows[$0].bytes, of: bytes)) },
        Column(nil, "", .text) {
          .text(String(repeating: "█", count: Int((30 * share(rows[$0].count, of: most)).rounded())))
        },
      ])
  }
}
