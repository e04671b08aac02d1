import SharkAnalysis
import SharkModel

/// The durations of a trace's events, by name. Those that were cut short have no known one.
struct Latencies {
  /// Equal durations are one sum, so the memory grows with their variety and not with their number.
  static func needs(by key: DetailColumn = .name) -> Needs {
    Needs(by: [.detail(key), .detail(.cut), .duration], stacks: false)
  }

  static let unknownName = "[unknown]"

  private var byName: [String: Distribution] = [:]
  /// The names that have an event with a duration, even one that was cut short.
  private(set) var intervals: Set<String> = []
  private var showsP90 = false

  /// `spreads` is summed as `needs` says.
  init(_ spreads: Profile?, by key: DetailColumn = .name) {
    guard let spreads else { return }
    let (isCut, duration) = (spreads.detail(.cut), spreads.value(of: .duration))
    showsP90 = spreads.series.traceKind == .signposts
    for (text, events) in Dictionary(grouping: spreads.events, by: spreads.text(key)) {
      let name = text ?? Self.unknownName
      if events.contains(where: { duration($0) != nil }) { intervals.insert(name) }
      byName[name] = Distribution(
        events.compactMap { event in isCut(event) == 1 ? nil : duration(event).map { ($0, spreads.count(of: [event])) }
        })
    }
  }

  func columns(name: @escaping (_ row: Int) -> String) -> [Column] {
    func column(_ key: String, _ title: String?, _ value: @escaping (Distribution) -> Int64?) -> Column {
      Column(key, title, .quantity(.nanoseconds)) { Value(byName[name($0)].flatMap(value)) }
    }
    let percentiles = [50, 90, 99].map { rank in
      column("p\(rank)", rank == 90 && !showsP90 ? nil : "p\(rank)") { $0.percentile(rank) }
    }
    return [column("minimum", nil, \.extremes.minimum), column("mean", nil, \.extremes.mean)] + percentiles
      + [column("maximum", "Max", \.extremes.maximum)]
  }
}
