import SharkAnalysis
import SharkModel

extension View {
  static let signposts = View(
    name: "signposts", summary: "The program's own points and intervals, with their counts and durations",
    subject: .series(.signposts), needs: Needs(by: [.detail(.name), .detail(.cut)], weights: Profile.summedWeights),
    spreads: Latencies.needs()
  ) { profile, _, context in
    let isCut = profile.detail(.cut)
    let latencies = Latencies(context.spreads)
    let rows = Dictionary(grouping: profile.events, by: profile.text(.name))
      .map { (name: $0 ?? "", events: $1, count: profile.count(of: $1), weight: $1.reduce(0) { $0 + $1.weight }) }
      .sorted { ($1.weight, $1.count, $0.name) < ($0.weight, $0.count, $1.name) }
    func kind(_ row: Int) -> String { latencies.intervals.contains(rows[row].name) ? "interval" : "point" }
    let columns =
      [
        Column("name", nil, .text) { .text(rows[$0].name) },
        Column("weight", nil, .quantity(profile.column.unit)) { .integer(rows[$0].weight) },
      ] + profile.sumColumns { rows[$0].events } + latencies.columns { rows[$0].name } + [
        Column("unfinished", profile.events.contains { isCut($0) == 1 } ? "Unfinished" : nil, .quantity(.count)) {
          Value(profile.count(of: rows[$0].events.filter { isCut($0) == 1 }))
        },
        Column("kind", "Kind", .text) { .text(kind($0)) }, Column(nil, "Signpost", .text) { .text(rows[$0].name) },
      ]
    return ViewResult { () throws(Failure) in
      var table = try Table(rowCount: rows.count, columns: columns).arranged(for: context, noun: "signpost")
      table.footnotes.append("--during NAME and --slower-than TIME scope any view to these intervals.")
      return table
    }
  }
}
