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

  /// What a chunk's events may refer to: all that the file had described before it.
  struct Context: Sendable {
    let seriesCount: Int
    let threadCount: Int
    let textCount: Int
    /// The stacks of its segment, as IDs of the whole session.
    let stacks: Range<Int>

    /// For a payload that this process made, whose IDs need no check.
    static let trusting = Context(seriesCount: 1, threadCount: 1 << 32, textCount: .max, stacks: 0..<1 << 32)
  }

  static func series(of payload: ByteReader, in context: Context) throws(MalformedData) -> Int {
    guard let series = Int(exactly: try Columns(payload).number(1)), series < context.seriesCount else {
      throw .danglingID
    }
    return series
  }

  /// Decodes the chosen columns of events of `series`. With `checksAll` it finds any fault in the others too.
  static func decode(
    _ payload: ByteReader, of series: Series, _ choice: ColumnChoice, in context: Context, checksAll: Bool = false
  ) throws(MalformedData) -> EventTable {
    let columns = try Columns(payload)
    let weights = columns.all(7).map(\.contents)
    let details = columns.all(8).map(\.contents)
    guard weights.count == series.columns.count, details.count >= series.details.count else { throw .unevenColumns }
    let count = entryCount(of: columns[2])
    let firstStack = Int64(context.stacks.lowerBound)

    func numbers(_ packed: ByteReader, in range: ClosedRange<Int64>, isChosen: Bool) throws(MalformedData) -> [Int64] {
      guard isChosen || checksAll else { return [] }
      let values = try column(packed, count: count, in: range) { $0 }
      return isChosen ? values : []
    }
    func optional(_ packed: ByteReader, from least: Int64, isChosen: Bool) throws(MalformedData) -> [Int64] {
      packed.isAtEnd ? [] : try numbers(packed, in: least...Limits.totalWeight - 1, isChosen: isChosen)
    }

    var events = EventTable(columnCount: 0)
    guard context.threadCount > 0 || count == 0 else { throw .valueOutOfRange }
    events.threads = try column(columns[2], count: count, in: 0...Int64(max(0, context.threadCount - 1))) {
      ThreadID(Int($0))
    }
    events.stacks = try column(columns[3], count: count, in: -1...Int64(context.stacks.count - 1)) {
      $0 < 0 ? .absent : StackID(Int(firstStack &+ $0))
    }
    events.times = try optional(columns[4], from: -1, isChosen: choice.times)
    if (choice.cpus || checksAll) && !columns[5].isAtEnd {
      events.cpus = try column(columns[5], count: count, in: -1...Int64(Int32.max - 1)) {
        Int32(truncatingIfNeeded: $0)
      }
    }
    events.durations = try optional(columns[6], from: EventTable.keptUntilExit, isChosen: choice.durations)
    for (packed, column) in zip(weights, series.columns) {
      events.weights.append(try numbers(packed, in: 0...Limits.totalWeight, isChosen: choice.has(column)))
    }
    for (packed, detail) in zip(details, series.details) {
      let isDecoded = choice.has(detail) || (checksAll && detail.kind != .number)
      guard isDecoded || !checksAll || entryCount(of: packed) == count else { throw .unevenColumns }
      let values = isDecoded ? try self.detail(packed, count: count, kind: detail.kind, in: context) : []
      events.details.append(choice.has(detail) ? values : [])
    }
    return events
  }

  private static func detail(_ packed: ByteReader, count: Int, kind: DetailColumn.Kind, in context: Context)
    throws(MalformedData) -> [Int64]
  {
    let values = try column(packed, count: count, in: .min ... .max) { $0 }
    if kind == .number { return values }
    let limit = Int64(kind == .stack ? context.stacks.count : context.textCount)
    guard values.allSatisfy({ $0 == .unknown || ($0 >= 0 && $0 < limit) }) else { throw .danglingID }
    let first = kind == .stack ? Int64(context.stacks.lowerBound) : 0
    return first == 0 ? values : values.map { $0 == .unknown ? $0 : $0 + first }
  }

  /// Each varint has one byte without the high bit.
  private static func entryCount(of packed: ByteReader) -> Int {
    packed.rest.reduce(packed.remaining) { $0 &- Int($1 >> 7) }
  }

  @inline(__always)
  private static func column<Value: BitwiseCopyable>(
    _ packed: ByteReader, count: Int, in range: ClosedRange<Int64>, _ make: (Int64) -> Value
  ) throws(MalformedData) -> [Value] {
    var isEven = true
    var isInRange = true
    let values = [Value](unsafeUninitializedCapacity: count) { buffer, filled in
      var reader = packed
      var value: Int64 = 0
      var (least, most) = (range.upperBound, range.lowerBound)
      var row = 0
      while row < count, let difference = try? reader.signedVarint() {
        value &+= difference
        least = min(least, value)
        most = max(most, value)
        buffer[row] = make(value)
        row &+= 1
      }
      filled = row
      isEven = row == count && reader.isAtEnd
      isInRange = least >= range.lowerBound && most <= range.upperBound
    }
    guard isInRange else { throw .valueOutOfRange }
    guard isEven else { throw .unevenColumns }
    return values
  }
}

extension MalformedData {
  static let unevenColumns = MalformedData("the columns of some events differ in length")
  static let valueOutOfRange = MalformedData("an event holds a value out of range")
  static let tooMuchWeight = MalformedData("its weights add up to more than 2^61")
}
