import SharkAnalysis
import SharkModel
import SharkReport
import SharkSession
import SharkSystem
import Synchronization
import Testing

/// A session's events are read a block at a time. No number may depend on how they fall into blocks.
@Suite struct StreamingTests {
  @Test(arguments: 0..<6) func everyViewIsTheSameInMemoryAndFromAFileWithOrWithoutAnIndex(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    var answered = 0
    for session in [try random.trace(), try random.timeProfile(), try random.heap()] {
      let chunks = Chunks(try session.indexed)
      #expect(chunks.all.contains { $0.kind == "INDX" })
      let files = try [chunks, chunks.without("INDX")].map { try SessionFile(bytes: try $0.bytes).session }
      for view in View.all {
        var query = try random.query()
        query.weight =
          session.allocations == nil ? nil : random.one(of: [nil, "live-bytes", "peak-bytes", "temporary"])
        let grouping = view.has(.refusesGrouping) ? nil : random.one(of: [nil, Grouping.thread, .name, .field("run")])
        let format = random.one(of: ["json", "text"])
        func report(of session: Session) -> String? {
          try? session.report(format, try view.adapt(query, to: session)) {
            $0.view = view.name
            $0.grouping = grouping
            $0.function = "a"
          }
        }
        let expected = report(of: session)
        answered += expected == nil ? 0 : 1
        for file in files { #expect(report(of: file) == expected, "\(view.name) \(query)") }
      }
    }
    #expect(answered > 30)
  }

  @Test(arguments: 0..<8) func aComparisonIsTheSameWhenEachRunIsReadAgain(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    for isHeap in [false, true] {
      let sides = try (0..<2).map { _ in
        try Session(merging: (0..<3).map { _ in try isHeap ? random.heap() : random.timeProfile() })
      }
      let pairing = try Pairing(before: try SessionFile(bytes: try sides[0].indexed).session, after: sides[1])
      var query = try random.query()
      query.scope.threads = []
      query.weight = isHeap ? random.one(of: [nil, "live-bytes", "peak-bytes"]) : nil
      let results = try [Int.max, 0].map { mostHeld in
        var options = ComparisonOptions()
        options.mostHeldSums = mostHeld
        options.budgets = [Budget(function: "a", limit: isHeap ? .count(1, .allocations) : .growth(0.1))]
        let comparison = try Comparison(pairing, query: query, granularity: .function, options: options)
        #expect(comparison.whole.before > 0)
        let changes = try comparison.selfChanges + comparison.totalChanges + comparison.tree().changes
        return "\(changes) \(comparison.whole) \(comparison.net) \(comparison.budgets)"
      }
      #expect(results[0] == results[1])
    }
  }

  @Test(arguments: 0..<4) func shelvedEventsComeBackAsTheyWere(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    let sessions = try (0..<3).map { _ in try random.trace() }
    let shelf = EventShelf()
    var shelved = 0
    var merger = SessionMerger(mostPendingStacks: sessions[0].stacks.count) { table throws(Failure) in
      shelved += table.count
      return try shelf.put(table, zstd: Zstandard())
    }
    for session in sessions { try merger.add(session) }
    #expect(shelved == 2 * sessions[0].eventCount)
    #expect(
      try merger.session.loaded().series.map(\.events) == Session(merging: sessions).loaded().series.map(\.events))
  }

  @Test func aCensusOfManyPartsStaysTheSizeOfItsDistinctStacks() {
    var part = Census(columnCount: 0)
    part.stacks = (0..<100_000).map { StackID($0) } + [.absent]
    part.stackSamples = part.stacks.map { $0.exists ? Int64($0.index) : 7 }
    var whole = Census(columnCount: 0)
    for _ in 0..<9 { whole.append(part) }
    let samples = Dictionary(zip(whole.stacks, whole.stackSamples), uniquingKeysWith: +)
    #expect(whole.stacks.count <= 3 * part.stacks.count)
    #expect(zip(part.stacks, part.stackSamples).allSatisfy { samples[$0] == 9 * $1 })
  }

  @Test(arguments: 0..<10) func aScopeWeighsWhatItsEventsDo(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    let session = try random.trace()
    let times = random.number(0...40_000)..<random.number(50_000...90_000)
    var query = Query()
    query.scope.from = Nanoseconds(times.lowerBound)
    query.scope.to = Nanoseconds(times.upperBound)
    let events = session.mainSeries.events
    let expected = zip(events.times, events.durations).reduce(0) { $0 + ($1.0..<$1.0 + $1.1).clamped(to: times).count }
    #expect(try Profile(try SessionFile(bytes: try session.indexed).session, query).total == expected)
  }

  @Test func aShortScopeReadsOnlyItsBlocksAndColumns() throws {
    final class Log: Sendable { let loads = Mutex<[ColumnChoice]>([]) }
    var random = RandomSessions(seed: 1)
    var session = try SessionFile(bytes: try random.timeProfile().indexed).session
    let log = Log()
    session.series[0].stored.blocks = session.series[0].stored.blocks.map { block in
      EventBlock(bounds: block.bounds) { choice throws(Failure) in
        log.loads.withLock { $0.append(choice) }
        return try block.load(choice)
      }
    }
    var query = Query()
    query.scope.from = Nanoseconds(50_000)
    query.scope.to = Nanoseconds(53_000)
    #expect(try session.report("text", query).contains("120 samples"))
    let loads = log.loads.withLock { $0 }
    #expect(
      session.series[0].stored.blocks.count == 18 && (1...3).contains(loads.count) && !loads.contains(where: \.cpus))
  }

  @Test(arguments: 0..<10) func thePeakOfAHeapIsTheMostThatWasEverLive(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    let session = try random.heap()
    let series = session.mainSeries
    let (starts, ends, bytes) = (
      series.events.times, series.blockEnds(in: session), try #require(series.weights(in: .bytes))
    )
    let byRun = Dictionary(grouping: starts.indices) { session.process(of: series.events.threads[$0]).run }
    let expected = byRun.values.map { rows in
      rows.map { now in rows.filter { (starts[$0]..<ends[$0]).contains(starts[now]) }.reduce(0) { $0 + bytes[$1] } }
        .max() ?? 0
    }
    var query = Query()
    query.weight = "peak-bytes"
    #expect(try Profile(try SessionFile(bytes: try session.indexed).session, query).total == expected.reduce(0, +))
  }

  @Test(arguments: 0..<5) func releasesInAnyOrderEndTheirBlocks(seed: UInt64) throws {
    var random = RandomSessions(seed: seed)
    var expected = try random.heap()
    var blocks = Series.allocations
    blocks.events = expected.mainSeries.events
    blocks.events.details.append((0..<Int64(blocks.events.count)).map { $0 })
    var releases = Series.releases
    for row in blocks.events.times.indices.shuffled(using: &random.generator) where blocks.events.durations[row] > 200 {
      releases.events.threads.append(blocks.events.threads[row])
      releases.events.stacks.append(.absent)
      releases.events.times.append(blocks.events.times[row] + exchange(&blocks.events.durations[row], with: -1))
      releases.append(exchange(&blocks.events.weights[1][row], with: 0), to: .temporary)
      releases.append(Int64(row), toDetail: .serial)
      releases.append(0, toDetail: .runtimeBuffer)
    }
    let whole = exchange(&expected.series, with: [blocks, releases])
    let read = try SessionFile(bytes: try expected.indexed).session
    #expect(
      try releases.events.count > 30 && read.series.count == 1 && read.mainSeries.loaded().events == whole[0].events)
  }

  /// Each block has one event from the very start, as a long wait is, so all are read early and most must be let go.
  @Test func timeOrderHoldsWhenManyBlocksOverlap() throws {
    let (blockCount, rows) = (40, EventBlock.usualRows)
    var series = Series(name: "events", kind: .plain, columns: [])
    series.events.times = (0..<blockCount * rows).map { Int64($0 % rows == 5 ? $0 / rows : $0) }
    series.events.threads = Array(repeating: ThreadID(0), count: blockCount * rows)
    series.events.stacks = Array(repeating: .absent, count: blockCount * rows)
    let order = TimeOrder([series.blocks], columns: .none, runOfThread: nil)
    var times: [Int64] = []
    while let page = try order.next() { times += page.joined(onto: series.emptied.events).times }
    let isInOrder = times == series.events.times.sorted()
    #expect(isInOrder)
  }

  @Test func damageAmongIndexedEventsKeepsWhatPrecedesIt() throws {
    var random = RandomSessions(seed: 2)
    var bytes = try random.timeProfile().indexed
    let third = try #require(bytes.ranges(of: Array("EVNT".utf8)).dropFirst(2).first)
    bytes[third.lowerBound + 25] ^= 1
    let file = try SessionFile(bytes: bytes)
    #expect(file.session.sampleCount == 14 && file.warning?.contains("a checksum is wrong") == true)
  }

  @Test func anIndexThatLiesNeverChangesAWeight() throws {
    var random = RandomSessions(seed: 3)
    let session = try random.trace()
    let chunks = Chunks(try session.indexed)
    let index = try #require(chunks.all.firstIndex { $0.kind == "INDX" })
    let expected = try session.folded()
    var refused = 0
    for place in stride(from: 0, to: chunks.all[index].payload.count, by: 3) {
      var changed = chunks
      changed.all[index].payload[place] ^= UInt8(random.number(1...127))
      let read = try SessionFile(bytes: try changed.bytes).session
      do { #expect(try read.folded() == expected) } catch { refused += 1 }
    }
    #expect(refused > 10)
  }

  @Test func bucketsThatOutgrowTheirBudgetKeepTheirBytes() throws {
    var random = RandomSessions(seed: 4)
    var buckets = ByteBuckets(budget: 100)
    var expected = [[UInt8]](repeating: [], count: 5)
    for round in 0..<300 {
      let (bucket, bytes) = (Int(random.number(0...4)), [UInt8](repeating: UInt8(round % 256), count: round % 9))
      try buckets.append(bytes, to: bucket)
      expected[bucket] += bytes
    }
    let found = try expected.indices.map { bucket in
      try (0..<buckets.pieceCount(of: bucket)).flatMap { try buckets.piece($0, of: bucket) }
    }
    #expect(found == expected && buckets.pieceCount(of: 0) > 3)
  }

  @Test func byTakesAnyColumn() throws {
    var random = RandomSessions(seed: 5)
    let session = try random.trace()
    let results = try #require(session.mainSeries[.result])
    var query = Query()
    query.weight = "count"
    func weights(by column: String) throws -> [String: Int64] {
      let splitter = try Grouping(column).splitter(for: session.mainSeries, in: session)
      let groups = try Profile(session, query, splitBy: Grouping(column)).groups(by: splitter)
      return Dictionary(uniqueKeysWithValues: groups.map { ($0.title, $0.weight) })
    }
    #expect(try weights(by: "result")["result 7"] == Int64(results.count { $0 == 7 }))
    #expect(try weights(by: "Error")["ENOENT"] == Int64(results.count { $0 == -2 }))
    #expect(try Set(weights(by: "event").keys) == ["read", "write", "futex"])
    #expect(failure { try weights(by: "reslut") }.contains("Did you mean 'result'?"))
  }
}
