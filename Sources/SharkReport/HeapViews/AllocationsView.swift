import SharkAnalysis
import SharkModel

extension View {
  static let allocations = View(name: "allocations", summary: "Of a malloc trace: histograms of sizes and lifetimes") {
    profile, _, context throws(Failure) in
    try profile.requireAllocations(for: "allocations")
    let (sizes, events) = (profile.series[.size], profile.series.events)
    let buckets =
      Bucket.histogram("size", .bytes, of: profile, bounds: Array(sequence(first: 8) { $0 < 1 << 48 ? $0 * 2 : nil })) {
        sizes?[$0]
      }
      + Bucket.histogram(
        "lifetime", .nanoseconds, of: profile, bounds: Array(sequence(first: 100) { $0 < 1 << 50 ? $0 * 10 : nil })
      ) {
        events.duration(at: $0)?.count
      }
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

private struct Bucket {
  let histogram: String
  let name: String
  /// It holds the values over `low`, up to and with `high`. Both are nil for the blocks that were never freed.
  let low: Int64?
  let high: Int64?
  var count: Int64 = 0
  var bytes: Int64 = 0

  /// Only the buckets that have blocks.
  static func histogram(
    _ title: String, _ unit: WeightUnit, of profile: Profile, bounds: [Int64], value: (Int) -> Int64?
  ) -> [Bucket] {
    var buckets = zip([nil] + bounds, bounds).map {
      Bucket(histogram: title, name: "≤ " + unit.describe($1), low: $0, high: $1)
    }
    buckets.append(Bucket(histogram: title, name: "never freed", low: nil, high: nil))
    let count = profile.weight(.count)
    let bytes = profile.weight(.bytes)
    for event in profile.events where event.weight > 0 || profile.query.weight == nil {
      let row = Int(event.row)
      let index =
        value(row).map { value in min(bounds.count - 1, bounds.partitionPoint { $0 >= value }) } ?? bounds.count
      buckets[index].count += count(event)
      buckets[index].bytes += bytes(event)
    }
    return buckets.filter { $0.count > 0 }
  }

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
