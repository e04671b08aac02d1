import SharkModel
import SharkSystem

/// What a reader knows of an `EVNT` chunk without decoding it.
struct ChunkSummary: Sendable {
  let series: Int
  let bounds: EventBlock.Bounds
  /// The sum of each weight column.
  let weights: [Int64]
}

extension ChunkSummary {
  init(of events: EventTable, series: Int) {
    self.init(series: series, bounds: EventBlock.Bounds(events), weights: events.weights.map(Census.sum))
  }
}

/// An `INDX` chunk: a summary of each of the `EVNT` chunks just before it, and their census by series.
struct IndexChunk {
  /// In the order of the file. The checksum ties each to its chunk.
  var chunks: [(checksum: UInt32, summary: ChunkSummary)] = []
  var censuses: [Int: Census] = [:]

  private struct Flags: OptionSet {
    let rawValue: UInt64

    static var times: Flags { Flags(rawValue: 1) }
    static var cpus: Flags { Flags(rawValue: 2) }
    static var durations: Flags { Flags(rawValue: 4) }
  }

  var payload: [UInt8] {
    var message = MessageWriter()
    let bounds = chunks.map(\.summary.bounds)
    message.putPacked(1, chunks) { UInt64($0.checksum) }
    message.putPacked(2, chunks) { UInt64($0.summary.series) }
    message.putPacked(3, bounds) { UInt64($0.count) }
    message.putPacked(4, bounds.flatMap { [$0.threads.lowerBound, $0.threads.upperBound] }) { UInt64($0.rawValue) }
    message.putPacked(5, bounds.flatMap { [$0.starts.lowerBound, $0.starts.upperBound, $0.lastEnd] }) { $0.zigzag }
    message.putPacked(6, chunks.flatMap(\.summary.weights)) { UInt64($0) }
    for (series, census) in censuses.sorted(by: { $0.key < $1.key }) {
      message.putMessage(7) { Self.put(census, of: series, into: &$0) }
    }
    return message.bytes
  }

  private static func put(_ census: Census, of series: Int, into message: inout MessageWriter) {
    let flags: Flags = [
      census.hasTimes ? .times : [], census.hasCPUs ? .cpus : [], census.hasDurations ? .durations : [],
    ]
    message.put(1, unsigned: series)
    message.put(2, unsigned: flags.rawValue)
    message.put(3, unsigned: census.timeWithoutStack)
    message.putPacked(4, census.names.sorted()) { UInt64($0) }
    var previous: Int64 = 0
    message.putPacked(5, census.stacks) { stack in
      let number = stack.exists ? Int64(stack.rawValue) : -1
      defer { previous = number }
      return (number - previous).zigzag
    }
    message.putPacked(6, census.stackSamples) { UInt64($0) }
    message.putPacked(7, census.threads) { UInt64($0.thread.rawValue) }
    message.putPacked(8, census.threads) { UInt64($0.eventCount) }
    message.putPacked(9, census.threads) { $0.firstTime == .max ? 0 : UInt64($0.firstTime + 1) }
  }
}

extension IndexChunk {
  private static let mismatch = MalformedData("the index contradicts itself")

  init(_ payload: ByteReader, series: [Series], in context: EventChunk.Context) throws(MalformedData) {
    let columns = try Columns(payload)
    for field in columns.all(7) {
      let parts = try Columns(field.contents)
      guard let index = Int(exactly: parts.number(1)), index < series.count else { throw .danglingID }
      censuses[index] = try Self.census(parts, columnCount: series[index].columns.count, in: context)
    }
    try decodeChunks(columns, series: series, in: context)
    for (index, census) in censuses {
      let samples = series[index].column(named: WeightColumn.count.name).map { census.weights[$0] }
      guard Census.sum(of: census.stackSamples) == samples ?? Int64(census.eventCount),
        Census.sum(of: census.threads.map(\.eventCount)) == census.eventCount
      else { throw Self.mismatch }
    }
  }

  private mutating func decodeChunks(_ columns: Columns, series: [Series], in context: EventChunk.Context)
    throws(MalformedData)
  {
    var checksums = columns[1]
    var seriesIDs = columns[2]
    var counts = columns[3]
    var threads = columns[4]
    var times = columns[5]
    var weights = columns[6]
    while !checksums.isAtEnd {
      let index = try seriesIDs.index(below: series.count)
      let firstThread = ThreadID(try threads.index(below: context.threadCount))
      let lastThread = ThreadID(try threads.index(below: context.threadCount))
      let firstStart = try times.signedVarint()
      let lastStart = try times.signedVarint()
      guard firstThread <= lastThread, -1 <= firstStart, firstStart <= lastStart, lastStart < Limits.totalWeight,
        var census = censuses.removeValue(forKey: index)
      else { throw Self.mismatch }
      let bounds = EventBlock.Bounds(
        count: try counts.index(below: Limits.chunkBytes), threads: firstThread...lastThread,
        starts: firstStart...lastStart, lastEnd: try times.signedVarint())
      let sums = try series[index].columns.map { _ throws(MalformedData) in try weights.amount() }
      chunks.append(
        (UInt32(truncatingIfNeeded: try checksums.varint()), ChunkSummary(series: index, bounds: bounds, weights: sums))
      )
      census.eventCount += bounds.count
      census.weights = zip(census.weights, sums).map(Census.add)
      census.lastTime = max(census.lastTime, lastStart)
      censuses[index] = census
    }
  }

  /// Without the totals that the chunks' summaries add up to.
  private static func census(_ columns: Columns, columnCount: Int, in context: EventChunk.Context)
    throws(MalformedData) -> Census
  {
    var census = Census(columnCount: columnCount)
    let flags = Flags(rawValue: columns.number(2))
    census.hasTimes = flags.contains(.times)
    census.hasCPUs = flags.contains(.cpus)
    census.hasDurations = flags.contains(.durations)
    census.timeWithoutStack = Int64(min(columns.number(3), UInt64(Limits.totalWeight)))
    var names = columns[4]
    while !names.isAtEnd { census.names.insert(Int64(try names.index(below: context.textCount))) }

    var stacks = columns[5]
    var samples = columns[6]
    var stack: Int64 = 0
    while !stacks.isAtEnd {
      stack &+= try stacks.signedVarint()
      guard stack >= -1, stack < context.stacks.count else { throw .danglingID }
      census.stacks.append(stack < 0 ? .absent : StackID(context.stacks.lowerBound + Int(stack)))
      census.stackSamples.append(try samples.amount())
    }

    var threads = columns[7]
    var counts = columns[8]
    var firstTimes = columns[9]
    while !threads.isAtEnd {
      let thread = ThreadID(try threads.index(below: context.threadCount))
      let first = try firstTimes.amount()
      census.threads.append(
        Census.ThreadEntry(thread: thread, eventCount: try counts.amount(), firstTime: first == 0 ? .max : first - 1))
    }
    return census
  }
}

extension ByteReader {
  /// A varint that is safe to add to others.
  fileprivate mutating func amount() throws(MalformedData) -> Int64 {
    Int64(try index(below: Int(Limits.totalWeight) + 1))
  }
}
