import SharkModel

/// What a profile knows of its events. To ask for what its `Needs` did not name is a fault of the program, which stops it.
extension Profile {
  package var total: Int64 { events.reduce(0) { $0 + $1.weight } }

  /// How many recorded events these are the sum of.
  package func count(of events: some Sequence<Event>) -> Int64 {
    events.reduce(0) { $0 + (sums?.eventCounts[Int($1.row)] ?? 1) }
  }

  package func thread(of event: Event) -> ThreadID {
    precondition(sums?.needs.keys.contains(.thread) != false, "the profile is not summed by thread")
    return series.events.threads[Int(event.row)]
  }

  /// Only of single events.
  package func time(of event: Event) -> Nanoseconds? { singleEvents.time(at: Int(event.row)) }
  package func duration(of event: Event) -> Nanoseconds? { singleEvents.duration(at: Int(event.row)) }
  package func extent(of event: Event) -> Range<Nanoseconds>? { singleEvents.extent(at: Int(event.row)) }
  package func cpu(of event: Event) -> Int? { singleEvents.cpu(at: Int(event.row)) }

  private var singleEvents: EventTable {
    _read {
      precondition(sums == nil, "a sum of events has no one time")
      yield series.events
    }
  }

  /// Whether it was recorded with a stack.
  package func hasStack(_ event: Event) -> Bool { series.events.stacks[Int(event.row)].exists }

  /// By row.
  package func values(of key: EventKey) -> [Int64] {
    guard let sums else { return key.values(series, session) }
    if let index = sums.needs.keys.firstIndex(of: key) { return sums.keyValues[index] }
    let isOfThread = key == .run || key == .process
    precondition(isOfThread && sums.needs.keys.contains(.thread), "the profile is not summed by \(key.name)")
    return key.values(series, session)
  }

  package func value(of key: EventKey) -> (Event) -> Int64? {
    let values = values(of: key)
    return { values[Int($0.row)] == .unknown ? nil : values[Int($0.row)] }
  }

  package func detail(_ column: DetailColumn) -> (Event) -> Int64? { value(of: .detail(column)) }

  package func text(_ column: DetailColumn) -> (Event) -> String? {
    let value = detail(column)
    return { [texts = session.texts] in value($0).map { texts[Int($0)] } }
  }

  /// Each event's weight in another column; zero where the series lacks it.
  package func weight(_ column: WeightColumn) -> (Event) -> Int64 {
    let values = series.column(named: column.name).map { series.events.weights[$0] }
    return { values?[Int($0.row)] ?? 0 }
  }

  /// The largest `time` among the events of a sum.
  package func longest(in event: Event) -> Int64 { sums?.longest[Int(event.row)] ?? weight(.time)(event) }
}
