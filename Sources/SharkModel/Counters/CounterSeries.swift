extension WeightColumn {
  /// How many occurrences a sample stands for.
  package static func events(in unit: WeightUnit) -> WeightColumn { WeightColumn(name: "events", unit: unit) }
}

extension DetailColumn {
  /// How long a counter was meant to run in an interval, and for how much of that another had its register.
  package static func enabled(_ counter: String) -> DetailColumn { DetailColumn("enabled " + counter) }
  package static func missed(_ counter: String) -> DetailColumn { DetailColumn("missed " + counter) }
}

extension Series {
  package static let countersName = "counters"

  /// Stacks that were sampled on an event's overflow.
  package static func overflows(of event: String, unit: WeightUnit, period: Int64?) -> Series {
    Series(
      name: event, kind: .overflows, period: period.map { Period($0, unit) }, columns: [.count, .events(in: unit)])
  }

  /// A row for each interval, with a column for each counter. The rows are of the whole target, and have no stacks.
  package static func counters(_ columns: [WeightColumn]) -> Series {
    let events = columns.filter { SystemCounter(rawValue: $0.name) == nil }
    return Series(
      name: countersName, kind: .counters, columns: columns,
      details: events.flatMap { [.enabled($0.name), .missed($0.name)] })
  }

  /// Of a sampled event: the column that says how many occurrences each sample stands for.
  package var eventsColumn: WeightColumn? { isOverflows ? columns.first { $0 == .events(in: $0.unit) } : nil }
}

extension Session {
  package var counters: Series? { series(of: .counters) }
}

extension [Series] {
  /// What an equation may use, besides `seconds`.
  package var counterNames: [String] {
    var seen: Set<String> = []
    return (filter(\.isCounters).flatMap(\.columns).map(\.name) + filter(\.isSampled).map(\.name)).filter {
      seen.insert($0).inserted
    }
  }
}

/// What the counters said about one interval.
package struct CounterRow: Sendable {
  package let times: Range<Nanoseconds>
  package var values: [Int64] = []
  package var details: [Int64] = []

  package init(times: Range<Nanoseconds>) { self.times = times }
}

/// A counter that comes from `/proc`. All are in bytes.
package enum SystemCounter: String, CaseIterable, Sendable {
  case residentMemory = "rss"
  case diskRead = "disk-read-bytes"
  case diskWrite = "disk-write-bytes"
  case received = "net-rx-bytes"
  case sent = "net-tx-bytes"

  /// Whether it is a level at the end of each interval, which cannot be added up.
  package var isLevel: Bool { self == .residentMemory }

  package var summary: String {
    switch self {
    case .residentMemory: "Resident memory of the target's processes"
    case .diskRead: "Bytes that the target had fetched from storage"
    case .diskWrite: "Bytes that the target had sent to storage, or dirtied for it"
    case .received: "Bytes received in the target's whole network namespace"
    case .sent: "Bytes sent in the target's whole network namespace"
    }
  }
}
