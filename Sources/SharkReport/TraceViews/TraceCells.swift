import SharkAnalysis
import SharkModel

extension Profile {
  /// The names in a stack, from its root.
  func names(of stack: StackID, labels: Labels) -> [String] { path(of: stack, labels: labels).map { labels[$0].name } }

  private func path(of stack: StackID, labels: Labels) -> [LabelID] {
    var path: [LabelID] = []
    for site in tree.path(to: stack) where !labels.mergesRuns || path.last != labels[site: site] {
      path.append(labels[site: site])
    }
    return path
  }

  /// A stack on one line, from its leaf, without the inner workings of the C library at either end.
  func line(of stack: StackID, labels: Labels) -> String {
    var path = path(of: stack, labels: labels).map { labels[$0] }[...]
    func isInC(_ label: Label?) -> Bool { label?.library?.name.hasPrefix("libc.so") == true }
    if path.contains(where: { !isInC($0) && $0.name != "_start" }) {
      while isInC(path.last) && isInC(path.dropLast().last) { path.removeLast() }
      path = path.drop { isInC($0) || $0.name == "_start" }
    }
    return path.suffix(40).reversed().map { $0.name.withoutTemplateArguments(leaving: "<…>") }.joined(separator: " ← ")
      + (path.count > 40 ? " ← …" : "")
  }

  /// The count of some events, and the sums of their times.
  func sumColumns(_ events: @escaping (Int) -> [Event]) -> [Column] {
    let sums: [(String, String, WeightColumn)] = [
      ("count", "Count", .count), ("time", "Time", .time), ("cpu_time", "CPU time", .cpuTime),
      ("wait_time", "Waiting", .waitTime),
    ]
    return sums.filter { series.columns.contains($0.2) }.map { key, title, column in
      let weight = weight(column)
      return Column(key, title, .quantity(column.unit)) { .integer(events($0).reduce(0) { $0 + weight($1) }) }
    }
  }

  /// The percentiles of the events' durations. Those that were cut short have no known one.
  func latencyColumns(_ groups: [[Event]]) -> [Column] {
    let isCut = detail(.cut)
    let spreads = groups.map { events in
      Distribution(events.compactMap { isCut($0) == 1 ? nil : series.events.duration(at: Int($0.row))?.count })
    }
    func column(_ key: String, _ title: String?, _ value: @escaping (Distribution) -> Int64?) -> Column {
      Column(key, title, .quantity(.nanoseconds)) { Value(value(spreads[$0])) }
    }
    return [column("minimum", nil, \.minimum), column("mean", nil, \.mean)]
      + [50, 90, 99].map { rank in
        column("p\(rank)", rank == 90 && series.traceKind != .signposts ? nil : "p\(rank)") { $0.percentile(rank) }
      }
      + [column("maximum", "Max", \.maximum)]
  }
}
