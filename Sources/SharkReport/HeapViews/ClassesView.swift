import SharkAnalysis
import SharkModel

extension View {
  static let classes = View(
    name: "classes", summary: "Of a Java allocation trace: bytes and objects by class, with who made them",
    needs: Needs(by: [.detail(.name)], weights: [.bytes], weightless: true)
  ) {
    profile, labels, context throws(Failure) in
    guard profile.series.isObjects else {
      throw Failure(
        "the classes view needs Java objects, and this series has none.", "Record with --config java-alloc-trace.")
    }
    let (labels, count, bytes) = (
      labels ?? context.labels(for: profile), profile.weight(.count), profile.weight(.bytes)
    )
    let counted = profile.column == .count ? profile : profile.withoutWeightless
    let breakdown = Breakdown(
      profile: counted, labels: labels, context: context, keys: [.name], title: "Class", noun: "class"
    ) { rows in
      [
        Column("count", "Objects", .quantity(.count)) { .integer(rows[$0].events.reduce(0) { $0 + count($1) }) },
        Column("bytes", profile.column == .count ? "Bytes" : nil, .quantity(.bytes)) {
          .integer(rows[$0].events.reduce(0) { $0 + bytes($1) })
        },
      ]
    }
    return ViewResult(.stacks(profile, labels), makeTable: breakdown.table)
  }
}
