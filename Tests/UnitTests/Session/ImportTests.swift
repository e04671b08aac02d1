import SharkAnalysis
import SharkExchange
import SharkModel
import SharkSystem
import Testing

func imported(_ bytes: [UInt8]) throws -> Import {
  let file = try bytes.withUnsafeBytes { try FileDescriptor(holding: $0) }
  defer { withExtendedLifetime(file) {} }
  return try Import(
    ByteStream(try FileDescriptor(path: "/proc/self/fd/\(file.number)")).decompressed, name: "test",
    search: SymbolSearch())
}

@Suite struct ImportTests {
  private static let frames =
    "\t  401136 leaf(int, char)+0x16 (/opt/my app/job (deleted))\n\t  401200 _ZN2ns4rootEv (/opt/my app/job)\n\n"

  @Test func anEventOnTwoKindsOfCoreIsOneSeries() throws {
    let events = ["cpu_atom/cycles/P", "cpu_core/cycles/P", "cpu_core/mem-loads/", "cpu_atom/cycles/P"]
    let text = events.enumerated().map { "job 13 5.\($0): \(10 << $0) \($1):\n" + Self.frames }.joined()
    let series = try imported(Array(text.utf8)).session.series
    #expect(series.map(\.name) == ["cycles", "cpu_core/mem-loads/"])
    #expect(series[0].events.weights.last == [10, 20, 80])
  }

  @Test(arguments: [
    ("Web Content 2 12/13 [001] 5.000001:   1000 cycles:ppp: ", "Web Content 2", 13, "cycles", 1000),
    ("job 13 5.000000001: cpu-clock: ", "job", 13, "cpu-clock", 1), ("job 13 cycles:u:", "job", 13, "cycles", 1),
    ("job 13 77 cycles: ", "job", 13, "cycles", 77),
    ("kworker/0:1 13 [000] U 5.1: 9 task-clock:", "kworker/0:1", 13, "task-clock", 9),
    ("job 13 [000] 5.1: sched:sched_switch: prev_comm=job prev_pid=13", "job", 13, "sched:sched_switch", 1),
    ("job\t13 [007] 5.1:\t\t50 cpu_core/cycles/P:", "job", 13, "cpu_core/cycles/", 50),
    ("job 13 5.1: ", "job", 13, "samples", 1), ("job", "job", 0, "samples", 1),
  ])
  func perfScriptLayouts(heading: String, command: String, tid: Int, event: String, weight: Int) throws {
    let text = "# a comment\n" + heading + "\n" + Self.frames + heading + "\n" + Self.frames
    let saved: [[UInt8]] = [
      Array(text.utf8), Array(text.replacing("\n", with: "\r\n").utf8), [0xEF, 0xBB, 0xBF] + text.utf8,
      Array(text.dropLast(2).utf8),
      [0xFF, 0xFE] + text.utf8.flatMap { byte -> [UInt8] in [byte, 0] }, Compression.gzip(Array(text.utf8)) ?? [],
    ]
    for bytes in saved {
      let result = try imported(bytes)
      let session = result.session
      #expect(
        try session.folded() == ["ns::root;leaf(int, char) 2"] && result.skipped.count == 0 && result.damage == nil)
      #expect(
        session.threads.map(\.name) == [command] && Int(session.threads[0].tid ?? 0) == tid
          && session.series.map(\.name) == [event])
      #expect(
        try Profile(session, Query()).total == 2 * weight
          && session.names.functions.allSatisfy { $0.library?.name == "job" })
    }
  }

  @Test func samplesWithNoCallChainAreOneLineEach() throws {
    let text = """
                    dd 7 1.5: 1 cycles: ffffffff81000010 read_zero+0x4 ([kernel.kallsyms])
                   cc1 8 1.6: 1 cycles:           401000 main (/usr/bin/cc1)
      Warning: 1 out of order events recorded.
                   cc1 8 1.7: 1 instructions:     401000 main (/usr/bin/cc1)

      """
    let result = try imported(Array(text.utf8))
    #expect(
      try result.session.folded(.removeKernel) == ["main 1"] && result.session.series.map(\.sampleCount) == [2, 1])
    #expect(result.skipped.first.map(\.number) == [3])
  }

  @Test func pprofComesBackWithEveryWeight() throws {
    var session = try Session(folded: "main;libc.so.6`read 3\nmain;parse 4")
    session.series[0].columns.append(WeightColumn(name: "alloc_space", unit: .bytes))
    session.series[0].events.weights.append([300, 4000])
    let back = try imported(try PprofExport.encode(try Profile(session, Query()).summedSession())).session
    #expect(try back.folded(.chargeLibrary("libc")) == ["main 3", "main;parse 4"])
    #expect(try back.series[0].columns == session.series[0].columns && Profile(back, Query()).total == 4300)
  }

  @Test(
    arguments: [
      [], [0x7F, 0x45, 0x4C, 0x46, 2, 1, 1, 0, 0], Array("<html>hello</html>".utf8), [0x1F, 0x8B, 9, 9, 9, 9],
    ] as [[UInt8]])
  func anUnknownFormatListsTheKnownOnes(bytes: [UInt8]) {
    #expect(failure { try imported(bytes) }.contains("perf.data, the text of 'perf script', pprof and folded stacks"))
  }

  private static let data = projectRoot + "/../shared/data/"
  private static let hasData = FileStatus(path: data) != nil
  private static let counts: [String: [Int64]] = [
    "flamegraph/perf-funcab-cmd-01.txt": [169], "flamegraph/perf-dd-stacks-01.txt": [11],
    "flamegraph/perf-js-stacks-01.txt": [2],
    "flamegraph/perf-rust-Yamakaky-dcpu.txt": [58], "flamegraph/perf-cycles-instructions-01.txt": [333, 111],
    "speedscope/simple-with-header.linux-perf.txt": [136], "speedscope/rust-mangled.linux-perf.txt": [96],
    "speedscope/simple.prof": [150],
    "quipper/perf.data.singleprocess-3.8": [13], "quipper/perf.data.callgraph-3.8": [1768],
    "quipper/perf.data.lost_samples-4.4": [97, 80, 14],
    "quipper/perf.data.ctx_switch_namespaces-4.14": [2], "quipper/perf.data.piped.header_features_aligned-6.12": [9],
    "quipper/perf.data.armv7.perf_3.14-3.8": [700],
  ]

  @Test(.enabled(if: hasData, "the public files are not here"), arguments: counts.keys.sorted())
  func publicFilesWholeAndDamaged(name: String) throws {
    let bytes = try #require(Files.bytes(at: Self.data + name))
    let session = try imported(bytes).session
    #expect(
      session.series.map(\.sampleCount) == Self.counts[name]
        && (session.runs[0].ledger.lostCount > 0) == name.contains("lost"))
    #expect(
      !session.names.functions.contains {
        $0.name.contains("$LT$") || $0.name.hasPrefix("_Z") || $0.name.hasPrefix("_R")
      })
    var generator = SeededGenerator(state: 11)
    for _ in 0..<3 {
      var cut = Array(bytes.prefix(Int.random(in: 1..<bytes.count, using: &generator)))
      if let part = try? imported(cut) { #expect(part.session.sampleCount <= session.sampleCount) }
      for _ in 0..<20 {
        cut[Int.random(in: cut.indices, using: &generator)] = UInt8.random(in: 0...255, using: &generator)
      }
      if let damaged = try? imported(cut) { _ = try damaged.session.report("text") }
    }
  }
}
