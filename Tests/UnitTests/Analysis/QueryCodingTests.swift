import FoundationEssentials
import SharkAnalysis
import SharkConfig
import SharkModel
import Testing

@testable import SharkCommands

@Suite struct QueryCodingTests {
  @Test func everyFlagSurvivesAsJSON() throws {
    let values = ["cpu": "1-2", "state": "blocked", "where": "size>1M", "equation": "ipc=a/b"]
    var query = Query()
    for option in Query.scopeTable + Query.miningTable {
      let before = query
      try option.apply(&query, values[option.name] ?? (option.placeholder == nil ? "true" : "5ms"))
      #expect(
        try query != before && JSONDecoder().decode(Query.self, from: JSONEncoder().encode(query)) == query,
        "\(option.name)")
    }
  }

  @Test func aSessionsDefaultsComeFromItsQueryOrElseFromItsFlags() throws {
    var session = try Session(folded: "main;a 1")
    session.runs[0].reportDefaults = ["--view=tree", "--hide=a", "--charge-system=true"]
    let older = try ReportDefaults(of: session, orOf: nil)
    #expect(
      older.json == #"{"query":{"steps":[{"argument":"a","step":"hide"},{"step":"charge-system"}]},"view":"tree"}"#)
    session.runs[0].reportQuery = older.json
    session.runs[0].reportDefaults = []
    #expect(try ReportDefaults(of: session, orOf: nil) == older)
    session.runs[0].reportQuery = #"{"query":{"scope":{"to":5}}}"#
    #expect(failure { try ReportDefaults(of: session, orOf: nil) }.contains("no config can give"))
  }
}
