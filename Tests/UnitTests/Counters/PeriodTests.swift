import SharkAnalysis
import SharkModel
import SharkReport
import SharkSystem
import Testing

@testable import SharkExchange

@Suite struct PeriodTests {
  private static let period: Int64 = 2584

  /// Two samples, at 1 ms and 2 ms, that each stand for a period of an event.
  private func session(of event: String, unit: WeightUnit) throws -> Session {
    var session = try Session(folded: "main;first 1\nmain;second 1")
    var series = Series.overflows(of: event, unit: unit, period: Self.period)
    series.events = session.mainSeries.events
    series.events.times = [1_000_000, 2_000_000]
    series.events.weights.append([Self.period, Self.period])
    session.series = [series]
    return session
  }

  private func timeline(_ format: String, of session: Session) throws -> String {
    try session.report(format) { $0.view = "timeline" }
  }

  @Test func theTimelineCountsPageFaults() throws {
    let faults = try session(of: "page-faults", unit: .count)
    let text = try timeline("text", of: faults)
    #expect(text.contains(/page-faults +Thread/) && text.contains(/5,168 +test/) && !text.contains("Running"))
    #expect(try timeline("svg", of: faults).contains("1 sample · page-faults: 2,584</title>"))
    #expect(try timeline("csv", of: faults).contains(",1000000,1000000\n"))
  }

  @Test func theTimelineGivesAClocksSampleItsPeriod() throws {
    let clock = try session(of: "task-clock", unit: .nanoseconds)
    let text = try timeline("text", of: clock)
    #expect(text.contains(/Running +Thread/) && text.contains(/5\.17 µs +test/))
    #expect(try timeline("csv", of: clock).contains(",997416,1000000\n"))
  }

  /// The series of a pprof profile of samples and CPU nanoseconds, whose period is `period` of `unit`.
  private func imported(period: Int64, unit: String) throws -> Series {
    let strings = ["", "samples", "count", "cpu", "nanoseconds", unit]
    var profile = MessageWriter()
    for (field, type, unit) in [(1, 1, 2), (1, 3, 4), (11, 3, 5)] {
      profile.putMessage(field) {
        $0.put(1, unsigned: type)
        $0.put(2, unsigned: unit)
      }
    }
    profile.putMessage(2) { $0.putPacked(2, [1, 1000] as [UInt64]) { $0 } }
    for text in strings { profile.putItem(6, text.utf8) }
    profile.put(12, unsigned: period)
    return try PprofImport.read(profile.bytes, name: "test", search: SymbolSearch()).session.mainSeries
  }

  @Test func aPeriodFromPprofHasTheUnitOfItsOwnType() throws {
    #expect(try imported(period: 10, unit: "milliseconds").timerPeriod == .milliseconds(10))
    #expect(try imported(period: 100_000, unit: "count").period == nil)
    #expect(try imported(period: 1 << 39, unit: "seconds").period == nil)
  }
}
