import SharkModel

/// A value of each event by which events are kept apart as they are summed. Keys with one name are the same key.
package struct EventKey: Hashable, Sendable {
  package let name: String
  /// What `values` reads.
  package let columns: ColumnChoice
  /// By row, for the events that a series holds in memory. `unknown` is a value like any other.
  package let values: @Sendable (Series, Session) -> [Int64]

  package init(_ name: String, reading columns: ColumnChoice, values: @escaping @Sendable (Series, Session) -> [Int64])
  {
    self.name = name
    self.columns = columns
    self.values = values
  }

  package static func == (left: EventKey, right: EventKey) -> Bool { left.name == right.name }
  package func hash(into hasher: inout Hasher) { hasher.combine(name) }

  package static let thread = EventKey("thread", reading: .none) { series, _ in
    series.events.threads.map { Int64($0.rawValue) }
  }

  package static let process = EventKey("process", reading: .none) { series, session in
    series.events.threads.map { Int64(session.threads[$0].process.rawValue) }
  }

  package static let run = EventKey("run", reading: .none) { series, session in
    series.events.threads.map { Int64(session.processes[session.threads[$0].process].run.rawValue) }
  }

  package static let start = EventKey("start", reading: ColumnChoice(times: true)) { series, _ in
    series.known(series.events.times)
  }

  package static let duration = EventKey("duration", reading: ColumnChoice(durations: true)) { series, _ in
    series.known(series.events.durations)
  }

  package static let cpu = EventKey("cpu", reading: ColumnChoice(cpus: true)) { series, _ in
    series.known(series.events.cpus.map(Int64.init))
  }

  /// The result of a system call that failed; unknown for any other.
  package static let error = EventKey("error", reading: ColumnChoice(details: [.name, .result])) { series, session in
    guard let results = series[.result], let names = series[.name] else { return series.known([]) }
    return zip(results, names).map { SystemCall.isError($0, of: session.text($1) ?? "") ? $0 : .unknown }
  }

  /// 1 for a block that libc or libstdc++ keeps until exit.
  package static let runtimeBuffer = EventKey("runtime buffer", reading: ColumnChoice(durations: true)) { series, _ in
    (0..<series.events.count).map { series.events.isRuntimeBuffer(at: $0) ? 1 : 0 }
  }

  package static func detail(_ detail: DetailColumn) -> EventKey {
    EventKey("detail \(detail.kind) \(detail.name)", reading: ColumnChoice(details: [detail])) { series, _ in
      series[detail] ?? series.known([])
    }
  }

  package static func weight(_ column: WeightColumn) -> EventKey {
    EventKey("weight " + column.name, reading: ColumnChoice(weights: [column])) { series, _ in
      series.weights(in: column) ?? series.known([])
    }
  }

  /// A key that is worked out from this one's known values.
  package func map(as name: String, _ transform: @escaping @Sendable (Int64) -> Int64) -> EventKey {
    EventKey(name, reading: columns) { [values] in values($0, $1).map { $0 == .unknown ? $0 : transform($0) } }
  }
}

extension Series {
  /// A column in which what is negative or missing is `unknown`.
  fileprivate func known(_ column: [Int64]) -> [Int64] {
    column.isEmpty ? Array(repeating: .unknown, count: events.count) : column.map { $0 < 0 ? .unknown : $0 }
  }
}
