import SharkModel
import Testing

/// Files in pipe mode, with records that only perf 6.12 and later write.
@Suite struct PerfRecordOrderTests {
  /// `PERF_SAMPLE_` bits.
  private static let (address, task, time, values, callChain): (UInt64, UInt64, UInt64, UInt64, UInt64) = (
    1, 2, 4, 16, 32
  )
  private static let (kernelContext, deferredContext) = (UInt64(bitPattern: -128), UInt64(bitPattern: -640))
  private static let eventID: UInt64 = 9

  private static func record(_ type: UInt64, flags: UInt64 = 0, _ words: [UInt64]) -> [UInt64] {
    [type | flags << 32 | UInt64(8 * words.count + 8) << 48] + words
  }

  /// A `cpu-clock` with a period of 1,000, whose counts come as a group with IDs.
  private static func file(fields: UInt64, inherits: Bool, _ records: [[UInt64]]) throws -> Session {
    let identifiesAll: UInt64 = 1 << 18
    let attributes: [UInt64] = [1 | 64 << 32, 0, 1000, fields, 0b1100, identifiesAll | (inherits ? 2 : 0), 0, 0]
    let words = [16] + record(64, attributes + [eventID]) + records.joined()
    return try imported(Array("PERFILE2".utf8) + words.flatMap { withUnsafeBytes(of: $0, Array.init) }).session
  }

  private static func ids(_ thread: UInt64) -> UInt64 { 5 | thread << 32 }

  @Test(arguments: [(true, 3200), (false, 3000)]) func anInheritedGroupCountsEachThread(inherits: Bool, total: Int64)
    throws
  {
    let counts: [(thread: UInt64, count: UInt64)] =
      inherits ? [(5, 1000), (6, 100), (5, 3000), (6, 200)] : [(5, 1000), (6, 3000)]
    let samples = counts.enumerated().map { order, reading in
      Self.record(9, flags: 2, [0x1000, Self.ids(reading.thread), UInt64(order + 1), 1, reading.count, Self.eventID])
    }
    let session = try Self.file(fields: Self.address | Self.task | Self.time | Self.values, inherits: inherits, samples)
    #expect(session.mainSeries.total(of: .time) == total)
  }

  @Test func aDeferredChainJoinsTheSamplesWithItsCookie() throws {
    func sample(thread: UInt64, at time: UInt64, cookie: UInt64) -> [UInt64] {
      let chain = [Self.kernelContext, 0xFFFF_FFFF_8100_0000, Self.deferredContext, cookie]
      return Self.record(9, flags: 1, [chain[1], Self.ids(thread), time, 4] + chain)
    }
    func chain(thread: UInt64, at time: UInt64, cookie: UInt64, depth: UInt64) -> [UInt64] {
      Self.record(22, flags: 2, [cookie, depth] + (1...depth).map { $0 << 12 } + [Self.ids(thread), time])
    }
    let records = [
      sample(thread: 5, at: 10, cookie: 1), sample(thread: 6, at: 20, cookie: 2), sample(thread: 5, at: 30, cookie: 1),
      chain(thread: 6, at: 40, cookie: 2, depth: 2), chain(thread: 5, at: 50, cookie: 1, depth: 3),
      sample(thread: 5, at: 60, cookie: 3), chain(thread: 5, at: 70, cookie: 4, depth: 5),
    ]
    let session = try Self.file(fields: Self.address | Self.task | Self.time | Self.callChain, inherits: true, records)
    #expect(session.mainSeries.events.stacks.map { session.stacks.path(to: $0).count } == [4, 3, 4, 1])
    #expect(session.runs[0].warnings.contains { $0.contains("deferred call chain of 1 sample ") })
  }
}
