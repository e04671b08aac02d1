import SharkAnalysis
import SharkModel
import SharkReport
import SharkSession
import SharkSystem
import Testing

@Suite struct SessionFileTests {
  let session: Session

  init() throws {
    var session = try Session(folded: "main;libc.so.6`read 3\nmain;work;é😀 4\n[truncated];deep 1\n[no stack] 2")
    session.notes = ["a note"]
    session.series[0].events.times = [5, 3, -1, 1 << 40]
    self.session = session
  }

  @Test func aSessionReadsBackAsItWasWritten() throws {
    let file = try SessionFile(bytes: try session.encoded)
    #expect(file.damage == nil)
    #expect(
      file.session.runs == session.runs && file.session.processes == session.processes
        && file.session.notes == session.notes)
    #expect(try file.session.series[0].loaded().events == session.series[0].events)
    #expect(try file.session.report("json") == session.report("json"))
  }

  @Test func everySampleSessionOpensWhole() throws {
    let names = Files.entries(in: projectRoot + "/Sessions").filter { $0.hasSuffix(".shk") }
    let files = try names.map { try SessionFile(path: "\(projectRoot)/Sessions/\($0)") }
    #expect(Set(files.map(\.formatVersion)) == Set(1...Int(SessionFormat.version)))
    for file in files {
      #expect(file.damage == nil)
      let expected = try #require(Files.text(at: file.name.dropLast(4) + ".folded"))
      #expect(try file.session.report("folded") == expected)
    }
  }

  @Test func aFileCutAnywhereIsAnErrorOrCarriesAWarning() throws {
    let bytes = try session.encoded
    var readable = 0
    for length in 0..<bytes.count {
      guard let file = try? SessionFile(bytes: Array(bytes[..<length])) else { continue }
      #expect(file.warning != nil, "cut at \(length)")
      _ = try file.session.report("text")
      readable += 1
    }
    #expect(readable > bytes.count / 2)
  }

  @Test func noFlippedBitGoesUnnoticed() throws {
    let bytes = try session.encoded
    for index in bytes.indices {
      var flipped = bytes
      flipped[index] ^= 1 << (index % 8)
      if let file = try? SessionFile(bytes: flipped) { #expect(file.warning != nil, "flip at \(index)") }
    }
  }

  /// Damage with a right checksum, as a hostile or buggy writer would make it.
  @Test(arguments: Files.entries(in: projectRoot + "/Sessions").filter { $0.hasSuffix(".shk") }.sorted())
  func malformedPayloadsNeverCrashAReport(name: String) throws {
    let whole = Chunks(try #require(Files.bytes(at: projectRoot + "/Sessions/" + name)))
    let chunks = whole.all
    var (generator, damaged) = (SeededGenerator(state: 4), 0)
    for round in 0..<300 {
      var mutated = whole
      let target = try #require(chunks.indices.filter { !chunks[$0].payload.isEmpty }.randomElement(using: &generator))
      mutated.all[target].payload[.random(in: chunks[target].payload.indices, using: &generator)] = .random(
        in: 0...255, using: &generator)
      guard let file = try? SessionFile(bytes: try mutated.bytes) else { continue }
      damaged += file.damage == nil ? 0 : 1
      let view = View.all[round % View.all.count]
      _ = try? file.session.report("text", try view.adapt(Query(), to: file.session)) { $0.view = view.name }
    }
    #expect(damaged > 20)
  }

  @Test func anUnknownChunkIsSkippedUnlessItIsRequired() throws {
    func inserting(isRequired: Bool) throws -> [UInt8] {
      let bytes = try session.encoded
      return try bytes.dropLast(20)
        + Chunk(ChunkKind("NEWS"), [1, 2, 3], isRequired: isRequired).encoded(with: Zstandard()) + bytes.suffix(20)
    }
    #expect(try SessionFile(bytes: try inserting(isRequired: false)).damage == nil)
    #expect(failure { try SessionFile(bytes: try inserting(isRequired: true)) }.contains("newer Shark"))
  }

  @Test func segmentsHaveIDsOfTheirOwnAndJoinsMayPointForward() throws {
    let bytes = try sessionBytes { writer in
      var first = SessionUpdate()
      (first.runs, first.processes, first.threads) = (
        [(RunID(0), Run())], [(ProcessID(0), session.processes[0])], [(ThreadID(0), session.threads[0])]
      )
      first.series = [(SeriesID(0), session.series[0])]
      try writer.write(first)
      // The second segment's join would close a circle.
      for (leaf, parent) in [("one", 2), ("two", 1)] {
        let segment = try writer.beginSegment()
        var (update, events) = (SessionUpdate(), EventTable(columnCount: 1))
        update.frames = [Frame(.cut), Frame(.name), Frame(.name)]
        update.stacks = [StackID.absent, StackID(0), .absent].enumerated().map {
          StackNode(parent: $1, label: FrameID($0))
        }
        (events.threads, events.stacks, events.weights) = ([ThreadID(0)], [StackID(1)], [[1]])
        (update.events, update.joins) = ([(SeriesID(0), events)], [Join(cut: StackID(0), parent: StackID(parent))])
        try writer.write(update)
        try writer.write(
          [leaf, "main"].enumerated().map {
            FrameName(frame: FrameID($0 + 1), locations: [SourceLocation(Function(name: $1))])
          }, segment: segment)
      }
      try writer.finish()
    }
    let read = try SessionFile(bytes: bytes).session
    #expect(try read.folded() == ["[truncated];two 1", "main;one 1"])
    var exact = Query()
    exact.isExact = true
    #expect(try read.report("folded", exact) == "[truncated];one 1\n[truncated];two 1\n")
    let quality = Quality(of: read.series[0], in: read)
    #expect((quality.whole, quality.joined, quality.truncated) == (1, 1, 1))
  }
}
