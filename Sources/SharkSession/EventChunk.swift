import SharkModel
import SharkSystem

/// An `EVNT` or `OPEN` chunk: events of one series. Each column holds differences, which are small or zero.
enum EventChunk {
  static func encode(_ events: EventTable, series: SeriesID) -> [UInt8] {
    var message = MessageWriter()
    func put<Value>(_ field: Int, _ column: [Value], _ number: (Value) -> Int64) {
      var previous: Int64 = 0
      message.putPacked(field, column) { value in
        defer { previous = number(value) }
        return (number(value) &- previous).zigzag
      }
    }
    message.put(1, unsigned: series.rawValue)
    put(2, events.threads) { Int64($0.rawValue) }
    put(3, events.stacks) { $0.exists ? Int64($0.rawValue) : -1 }
    put(4, events.times) { $0 }
    put(5, events.cpus) { Int64($0) }
    put(6, events.durations) { $0 }
    for column in events.weights { put(7, column) { $0 } }
    for column in events.details { put(8, column) { $0 } }
    return message.bytes
  }

  /// `totals` holds the sum of each weight column of each series so far.
  static func decode(
    _ payload: ByteReader, _ session: Session, _ segment: Segment, totals: inout [Int: [Int64]]
  ) throws(MalformedData) -> (series: Int, events: EventTable) {
    let columns = try Columns(payload)
    guard let series = Int(exactly: columns.number(1)), series < session.series.count else { throw .danglingID }
    var events = EventTable(columnCount: 0)
    events.threads = try column(columns[2], 0..<Int64(session.threads.count)) { ThreadID(Int($0)) }
    events.stacks = try column(columns[3], -1..<Int64(segment.stackCount)) {
      $0 < 0 ? .absent : StackID(segment.firstStack + Int($0))
    }
    events.times = try column(columns[4], -1..<Limits.totalWeight) { $0 }
    events.cpus = try column(columns[5], -1..<Int64(Int32.max)) { Int32($0) }
    events.durations = try column(columns[6], EventTable.keptUntilExit..<Limits.totalWeight) { $0 }
    for field in columns.all(7) { events.weights.append(try column(field.contents, 0..<Limits.totalWeight + 1) { $0 }) }

    for (field, detail) in zip(columns.all(8), session.series[series].details) {
      let values = try column(field.contents, nil) { $0 }
      let (first, limit) = detail.kind == .stack ? (segment.firstStack, segment.stackCount) : (0, session.texts.count)
      guard detail.kind == .number || values.allSatisfy({ $0 == .unknown || (0..<Int64(limit)).contains($0) }) else {
        throw .danglingID
      }
      events.details.append(first == 0 ? values : values.map { $0 == .unknown ? $0 : $0 + Int64(first) })
    }
    let count = events.count
    guard events.stacks.count == count, events.weights.count == session.series[series].columns.count,
      (events.weights + events.details).allSatisfy({ $0.count == count }),
      events.details.count == session.series[series].details.count,
      [events.times.count, events.cpus.count, events.durations.count].allSatisfy({ $0 == 0 || $0 == count })
    else { throw MalformedData("the columns of some events differ in length") }
    guard session.series[series].events.count + count <= Limits.tableEntries else { throw .tooManyEntries }

    var sums = totals[series] ?? events.weights.map { _ in 0 }
    for (index, weights) in events.weights.enumerated() {
      sums[index] = weights.reduce(sums[index]) { min($0 + $1, Limits.totalWeight + 1) }
      guard sums[index] <= Limits.totalWeight else { throw MalformedData("its weights add up to more than 2^61") }
    }
    totals[series] = sums
    return (series, events)
  }

  /// Of a payload that this process made, whose IDs need no check.
  static func decodeOwn(_ payload: ByteReader) throws(MalformedData) -> EventTable {
    let columns = try Columns(payload)
    var events = EventTable(columnCount: 0)
    events.threads = try column(columns[2], nil) { ThreadID(Int($0)) }
    events.stacks = try column(columns[3], nil) { $0 < 0 ? .absent : StackID(Int($0)) }
    events.times = try column(columns[4], nil) { $0 }
    events.cpus = try column(columns[5], nil) { Int32($0) }
    events.durations = try column(columns[6], nil) { $0 }
    for field in columns.all(7) { events.weights.append(try column(field.contents, nil) { $0 }) }
    for field in columns.all(8) { events.details.append(try column(field.contents, nil) { $0 }) }
    return events
  }

  private static func column<Value>(_ packed: ByteReader, _ range: Range<Int64>?, _ make: (Int64) -> Value)
    throws(MalformedData) -> [Value]
  {
    var reader = packed
    var values = [Value]()
    var value = Int64(0)
    values.reserveCapacity(packed.remaining)
    while !reader.isAtEnd {
      value &+= try reader.signedVarint()
      guard range?.contains(value) != false else { throw MalformedData("an event holds a value out of range") }
      values.append(make(value))
    }
    return values
  }
}
