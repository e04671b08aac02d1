/// Events of one kind, such as timer samples. Every view works on any series.
package struct Series: Sendable {
  package var name: String
  package var kind: Kind
  /// Nil where the events are not samples, or no one period describes them.
  package var period: Period?
  package var columns: [WeightColumn] {
    didSet { if stored.blocks.isEmpty { stored = StoredEvents(columnCount: columns.count) } }
  }
  /// What else each event says, such as a system call's name and result.
  package var details: [DetailColumn]
  /// The events in memory: those that a recorder or an import has made. `blocks` reads these after the stored ones.
  package var events: EventTable
  package var stored: StoredEvents

  package init(name: String, kind: Kind, period: Period? = nil, columns: [WeightColumn], details: [DetailColumn] = []) {
    self.name = name
    self.kind = kind
    self.period = period
    self.columns = columns
    self.details = details
    events = EventTable(columnCount: columns.count)
    events.details = details.map { _ in [] }
    stored = StoredEvents(columnCount: columns.count)
  }

  package static let cpuClockName = "cpu-clock"

  /// A time profile with no samples yet.
  package static func timeProfile(period: Nanoseconds?) -> Series {
    let period = period.map { Period($0.count, .nanoseconds) }
    return Series(name: cpuClockName, kind: .timeSamples, period: period, columns: [.count, .time])
  }

  package static let instructions = Series(name: "instructions", kind: .instructions, columns: [.count])

  /// The same description, with no events.
  package var emptied: Series { Series(name: name, kind: kind, period: period, columns: columns, details: details) }

  /// The CPU time that each sample of a time profile stands for; nil for any other series.
  package var timerPeriod: Nanoseconds? { kind == .timeSamples ? period?.time : nil }

  /// The weight that is shown unless another is asked for. A series declares it by listing it last.
  package var defaultColumn: WeightColumn { columns.last ?? .count }

  /// The weights in memory of one column, by row; nil where the series does not have it.
  package func weights(in column: WeightColumn) -> [Int64]? {
    columns.firstIndex(of: column).map { events.weights[$0] }
  }

  /// The sum of one column; zero where the series does not have it.
  package func total(of column: WeightColumn) -> Int64 { columns.firstIndex(of: column).map(total) ?? 0 }

  private func total(at index: Int) -> Int64 { events.weights[index].reduce(stored.census.weights[index], +) }

  /// Adds a weight to the end of one column, if the series has it.
  package mutating func append(_ weight: Int64, to column: WeightColumn) {
    guard let index = columns.firstIndex(of: column) else { return }
    events.weights[index].append(weight)
  }

  /// Adds a value to the end of one detail, if the series has it.
  package mutating func append(_ value: Int64, toDetail detail: DetailColumn) {
    guard let index = details.firstIndex(of: detail) else { return }
    events.details[index].append(value)
  }

  package func column(named name: String) -> Int? { columns.firstIndex { $0.name == name } }

  /// The values in memory of one detail, by row; nil where the series does not have it.
  package subscript(detail: DetailColumn) -> [Int64]? { details.firstIndex(of: detail).map { events.details[$0] } }

  /// Replaces each known value in memory in the details of one kind, as when the table that they refer to is renumbered.
  package mutating func mapDetails(of kind: DetailColumn.Kind, _ transform: (Int) -> Int?) {
    for index in details.indices where details[index].kind == kind {
      events.details[index] = events.details[index].map {
        $0 == .unknown ? $0 : transform(Int($0)).map(Int64.init) ?? .unknown
      }
    }
  }

  /// Renumbers the stacks of the events in memory, and those in their details.
  package mutating func mapStacks(_ transform: (StackID) -> StackID) {
    events.stacks = events.stacks.map { $0.exists ? transform($0) : $0 }
    mapDetails(of: .stack) { index in
      let stack = transform(StackID(index))
      return stack.exists ? stack.index : nil
    }
  }

  /// How many samples the events stand for. One imported event may stand for many.
  package var sampleCount: Int64 {
    if isCounters { return 0 }
    return column(named: WeightColumn.count.name).map(total) ?? Int64(eventCount)
  }
}

package struct WeightColumn: Hashable, Sendable {
  package var name: String
  package var unit: WeightUnit

  package init(name: String, unit: WeightUnit) {
    self.name = name
    self.unit = unit
  }

  package static let count = WeightColumn(name: "count", unit: .count)
  package static let time = WeightColumn(name: "time", unit: .nanoseconds)
  package static let cpuTime = WeightColumn(name: "cpu-time", unit: .nanoseconds)
  package static let waitTime = WeightColumn(name: "wait-time", unit: .nanoseconds)
}

/// A value of each event that is not added up.
package struct DetailColumn: Hashable, Sendable {
  package enum Kind: UInt8, Sendable {
    case number
    /// An index into the session's texts, or its stacks.
    case text, stack
  }

  package var name: String
  package var kind: Kind

  package init(_ name: String, _ kind: Kind = .number) {
    self.name = name
    self.kind = kind
  }
}

extension Int64 {
  /// In a detail, where -1 is an ordinary value.
  @inlinable package static var unknown: Int64 { .min }
}
