import SharkAnalysis
import SharkModel
import SharkSystem
import Testing

@testable import SharkExchange

private func imported(_ text: String) throws -> Import { try imported(Array(text.utf8)) }

extension Session {
  fileprivate func folded(weight: String, series: String? = nil) throws -> [String] {
    var query = Query()
    query.weight = weight
    query.series = series
    return try report("folded", query).split(separator: "\n").map(String.init).sorted()
  }
}

@Suite struct OtherProfilersTests {
  @Test func callgrindGetsOnlyTheCallersThatAreCertain() throws {
    let result = try imported(ImportSamples.callgrind)
    #expect(result.damage == nil && result.skipped.count == 0 && result.session.runs[0].subject == "./job 1")
    #expect(
      try result.session.folded() == [
        "main 3", "main;[unknown];shared 9", "main;[unknown];shared;below 7", "main;a 10", "main;a;leaf 30",
        "main;b 20", "main;b;leaf 50",
      ])
    #expect(try result.session.folded(weight: "Dr") == ["main 1", "main;a 5"])
    #expect(try result.session.folded(weight: "instructions", series: "calls").contains("main;b 74"))
    #expect(try result.session.folded(weight: "count", series: "calls").contains("b;leaf 5"))
    #expect(Set(result.session.names.locations.map(\.line)) == [0, 3, 4, 8, 12, 20, 22])
  }

  @Test func aCutOrAlteredCallgrindFileSaysSo() throws {
    #expect(try imported(String(ImportSamples.callgrind.dropLast(20))).damage == "is cut short")
    #expect(try imported(ImportSamples.callgrind.replacing("30 80", with: "30 81")).damage?.contains("130") == true)
  }

  /// A function dominates another if that cannot be reached without it.
  @Test func dominatorsAgreeWithTheirDefinition() {
    var generator = SeededGenerator(state: 26)
    for _ in 0..<200 {
      let count = Int.random(in: 2...9, using: &generator)
      let callers = (0..<count).map { function in
        function == 0
          ? []
          : [Int.random(in: 0..<function, using: &generator)]
            + (0..<count).filter { $0 != function && Int.random(in: 0..<5, using: &generator) == 0 }
      }
      func reached(without removed: Int) -> Set<Int> {
        var seen: Set = removed == 0 ? [] : [0]
        for _ in 0..<count {
          seen.formUnion((0..<count).filter { $0 != removed && callers[$0].contains(where: seen.contains) })
        }
        return seen
      }
      let dominators = Dominators(callers: callers)
      for function in 0..<count {
        let chain = sequence(first: function) { dominators[$0] }
        #expect(Set(chain) == Set((0..<count).filter { !reached(without: $0).contains(function) }), "\(callers)")
      }
    }
  }

  @Test func aSampleOfV8LastsUntilTheNextInTime() throws {
    let session = try imported(ImportSamples.v8).session
    #expect(
      try session.folded(weight: "time") == [
        "(anonymous) c.js:1:1 1900000", "(anonymous) c.js:1:1;hot 1000000", "(idle) 1000000",
      ])
    #expect(session.names.functions.contains { $0.name == "hot" && $0.file == "/a b/c.js" && $0.line == 5 })
    #expect(failure { try imported(ImportSamples.v8.replacing("[3]", with: "[3, 2]")) }.contains("no tree"))
    #expect(failure { try imported(String(ImportSamples.v8.dropLast(9))) }.contains("cut short"))
  }

  @Test func speedscopesSamplesAndEvents() throws {
    let session = try imported(ImportSamples.speedscope).session
    #expect(try session.folded(weight: "time") == ["main 21500000", "main;work 23000000"])
    #expect(session.threads.map(\.name) == ["one", "two"])
    #expect(failure { try imported(ImportSamples.speedscope.replacing("9.5", with: "8")) }.contains("back in time"))
    #expect(failure { try imported(ImportSamples.speedscope.replacing("[0],", with: "[2],")) }.contains("frame 2"))
  }

  @Test func gperftoolsWithoutItsBinaryHasWeightsAndNoNames() throws {
    let cpu = try imported(ImportSamples.gperftoolsCPU).session
    #expect(cpu.mainSeries.total(of: .time) == 70_000_000 && !cpu.names.functions.contains(where: \.isNamed))
    #expect(cpu.runs[0].warnings.contains { $0.contains("--symbols") })
    #expect(failure { try imported(Array(ImportSamples.gperftoolsCPU.prefix(80))) }.contains("memory map"))
    // A block of the mean distance between samples is caught with a chance of 1 - 1/e.
    #expect(try Profile(imported(ImportSamples.gperftoolsHeap).session, Query()).total == 1_658_823)
  }

  @Test func theTextOfAFlightRecording() throws {
    var text = FlightRecorderText(name: "test", span: .seconds(1000)...Nanoseconds.seconds(1060))
    let input = try FuzzInput(Array(ImportSamples.flightRecorderText.utf8))
    text.read(ByteStream(try Files.openInput(input.path)))
    withExtendedLifetime(input) {}
    let session = try text.finish(name: "test").session
    #expect(try session.folded() == ["[truncated];Job.run;java.util.HashMap.get 1"])
    #expect(session.mainSeries.events.times == [1_250_000_000] && session.threads[0].name == #"pool "a""#)
    #expect(session.series[1].total(of: .bytes) == 1_572_864 && session.runs[0].ledger[.fullRings] == 1)
  }

  @Test(arguments: [ImportSamples.callgrind, ImportSamples.v8, ImportSamples.speedscope, ImportSamples.gperftoolsHeap])
  func aFileAsPeopleSaveItReadsLikeACleanOne(clean: String) throws {
    let saved = try imported("\u{FEFF}\r\n" + clean.replacing("\n", with: "\r\n"))
    #expect(try saved.session.folded() == imported(clean).session.folded() && saved.skipped.count == 0)
  }

  @Test(arguments: [
    ("goroutine profile: total 3\n2 @ 0x43a 0x44b\n#\t0x439\tmain.f+0x5\t/a.go:7\n", "Go's text"),
    ("heap profile: 1: 8 [2: 16] @ heap/1048576\n1: 8 [2: 16] @ 0x43a\n", "Go's text"),
    ("--- contention:\ncycles/second=1\n100 2 @ 0x43a 17\n", "old text"),
    ("desc: (none)\ncmd: ./a\ntime_unit: i\n#---\nsnapshot=0\ntime=0\n", "massif"),
    (#"{"traceEvents": []}"#, "Chrome"), (#"{"meta": {}, "threads": []}"#, "Firefox"),
    ("1 20\n2 35\n3 70\n", "no stack"), ("the job took this many seconds: 12\nand then it took these 14\n", "no stack"),
    ("a;b 1\nsome\nprose\n", "2 of its 3 lines"),
  ])
  func otherTextsAreRefusedByName(text: String, name: String) {
    #expect(failure { try imported(text) }.contains(name))
  }

  @Test func javasInlineChainsAreFrames() throws {
    let text = """
      java 7 1.5: 1 cycles:
      \t7f00 La/B;::outer->La/C;::inlined+0x4 (/tmp/perf-7.map)
      \t7e00 Ptr<a::B>::operator->+0x4 (/tmp/perf-7.map)


      """
    #expect(
      try imported(text).session.names.functions.map(\.name).sorted() == [
        "La/B;::outer", "La/C;::inlined", "Ptr<a::B>::operator->",
      ])
  }
}
