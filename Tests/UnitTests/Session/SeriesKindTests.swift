import SharkAnalysis
import SharkModel
import SharkReport
import SharkSystem
import Testing

@testable import SharkSession

@Suite struct SeriesKindTests {
  private static let everyKind: [Series] =
    [
      .timeProfile(period: .milliseconds(1)), .overflows(of: "page-faults", unit: .count, period: 100),
      .overflows(of: "task-clock", unit: .nanoseconds, period: 250_000), .counters([.bytes]), .allocations, .objects,
      .releases, .calls, .findings, .functions, Series(name: "samples", kind: .plain, columns: [.count]),
    ] + TraceSeries.allCases.map(\.blank)

  private static let kindField = 6
  private static let periodUnitField = 7

  /// Reads the description of `series` without the fields `dropped`, and with the texts `added`.
  private func reread(_ series: Series, dropping dropped: [Int] = [], adding added: [Int: String] = [:]) throws
    -> Series
  {
    var whole = MessageWriter()
    series.encode(to: &whole)
    var entry = MessageWriter()
    entry.put(1, unsigned: 0)
    try whole.bytes.reading { reader throws(MalformedData) in
      try reader.forEachField { field throws(MalformedData) in
        if dropped.contains(field.number) { return }
        if field.contents.isAtEnd {
          entry.put(field.number, unsigned: field.unsigned)
        } else {
          entry.putItem(field.number, field.contents.rest)
        }
      }
    }
    for (field, text) in added { entry.put(field, text: text) }
    var chunk = MessageWriter()
    chunk.putItem(6, entry.bytes)
    var session = Session()
    try chunk.bytes.reading { payload throws(MalformedData) in try DescriptionChunk.decode(payload, into: &session) }
    return try #require(session.series.first)
  }

  @Test(arguments: everyKind) func aKindIsStoredWhateverTheName(series: Series) throws {
    var renamed = series
    renamed.name = "other"
    let read = try reread(renamed)
    #expect(read.kind == series.kind && read.period == series.period)
  }

  @Test(arguments: everyKind) func anOlderFileHasItsKindsAndUnitsInferred(series: Series) throws {
    let read = try reread(series, dropping: [Self.kindField, Self.periodUnitField])
    #expect(read.kind == series.kind && read.period == series.period)
  }

  @Test func aKindOrUnitOfALaterReleaseIsNotGuessedAt() throws {
    let timer = Series.timeProfile(period: .milliseconds(1))
    #expect(try reread(timer, adding: [Self.kindField: "gpu-samples"]).kind == .plain)
    #expect(try reread(timer, adding: [Self.periodUnitField: "joules"]).period == nil)
  }

  @Test func aKindWithoutItsColumnsReadsAsPlain() throws {
    #expect(try reread(.calls, adding: [Self.kindField: "allocations"]).kind == .plain)
    #expect(try reread(.calls, adding: [Self.kindField: "overflows"]).kind == .plain)
    #expect(try reread(.allocations, adding: [Self.kindField: "objects"]).kind == .plain)
  }

  @Test func onlyTheFirstSeriesOfAKindKeepsIt() throws {
    var session = try Session(folded: "main 1")
    var second = TraceSeries.waits.blank
    second.name = "more waits"
    session.series += [TraceSeries.waits.blank, second]
    let read = try SessionFile(bytes: try session.encoded).session
    #expect(read.series.map(\.kind) == [.plain, .trace(.waits), .plain])
  }

  /// Every view, on each series of the sample sessions under each kind.
  @Test(arguments: ["version-1-counters", "version-1-heap"]) func aWrongKindCrashesNoView(name: String) throws {
    let whole = try SessionFile(path: "\(projectRoot)/Sessions/\(name).shk").session.loaded()
    for series in whole.series {
      for kind in Set(Self.everyKind.map(\.kind)) {
        var session = whole
        session.series = [series]
        session.series[0].kind = kind
        session.series[0].events = series.events.selecting(0..<min(5, series.events.count))
        let file = try SessionFile(bytes: try session.encoded)
        #expect(file.damage == nil && [kind, .plain].contains(file.session.mainSeries.kind))
        guard file.session.mainSeries.kind == kind else { continue }
        for view in View.all {
          _ = try? file.session.report("text", try view.adapt(Query(), to: file.session)) { $0.view = view.name }
        }
      }
    }
  }

  @Test func columnsAreFoundInAnyOrder() throws {
    let session = try SessionFile(path: projectRoot + "/Sessions/version-1-heap.shk").session
    var reordered = try session.loaded()
    reordered.series[0].columns.reverse()
    reordered.series[0].events.weights.reverse()
    reordered = try SessionFile(bytes: try reordered.encoded).session
    var query = Query()
    query.weight = "peak-bytes"
    for view in ["heavy", "heap", "allocations"] {
      #expect(
        try reordered.report("json", query) { $0.view = view } == session.report("json", query) { $0.view = view })
    }
  }
}
