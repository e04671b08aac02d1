import SharkAnalysis
import SharkModel
import Testing

@Suite struct MergeTests {
  private func weightsByProcess(of session: Session) throws -> [Int64] {
    let splitter = try Grouping.process.splitter(for: session.mainSeries, in: session)
    return try Profile(session, Query(), splitBy: .process).groups(by: splitter).map(\.weight)
  }

  @Test func whatSessionsHaveAlikeIsKeptOnce() throws {
    let one = try Session(folded: "main;a 1\nmain;b;c 2")
    let merged = try Session(merging: Array(repeating: one, count: 50) + [try Session(folded: "main;b;d 4")])
    #expect(merged.names.functions.count == 5 && merged.frames.count == 5 && merged.stacks.count == 5)
    #expect(try merged.folded() == ["main;a 50", "main;b;c 100", "main;b;d 4"])
  }

  @Test func mergingAddsWeightsAndKeepsProcessesApart() throws {
    var session = try Session(folded: "main;a 1\nmain;b 2")
    try session.merge(try Session(folded: "main;b 4\nmain;c 8"))
    #expect(try session.folded() == ["main;a 1", "main;b 6", "main;c 8"])
    #expect(try weightsByProcess(of: session) == [12, 3])
    session.combineProcessesByName()
    #expect(try weightsByProcess(of: session) == [15])
  }

  @Test func differentUnitsAreRefused() throws {
    var (counted, sized) = (try Session(folded: "a 1"), try Session(folded: "a 1"))
    sized.series[0].columns[0].unit = .bytes
    #expect(failure { try counted.merge(sized) }.contains("units differ"))
    #expect(counted.runs.count == 1)
  }

  @Test func fileLocalFunctionsMatchAcrossBuildFoldersButNotAcrossFiles() throws {
    var session = try Session(folded: "a 1\nb 2\nc 4")
    for (index, (binary, file)) in [("/one/app", "/one/x.c"), ("/two/app", "/two/x.c"), ("/one/app", "/one/y.c")]
      .enumerated()
    {
      session.names.functions[index] = Function(
        name: "helper", library: Library(name: "app", path: binary), kind: .fileLocal)
      session.names.functions[index].file = file
    }
    let text = try session.report("text")
    #expect(text.contains("4  57.1%  57.1%  helper (y.c)") && text.contains("3  42.9%  42.9%  helper (x.c)"))
    #expect(try session.folded() == ["helper 7"])
  }
}
