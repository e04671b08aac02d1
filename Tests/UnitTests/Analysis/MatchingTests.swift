import SharkAnalysis
import SharkModel
import Testing

/// Which runs, and which functions, are the same on two sides.
@Suite struct MatchingTests {
  /// Each is a command, after a label and `=` if it has one.
  func groups(_ before: [String], _ after: [String]) throws -> RunGroups {
    func session(_ text: String) throws -> Session {
      var session = try Session(folded: "main 1")
      let parts = text.split(separator: "=").map(String.init)
      session.runs[0].label = parts.count > 1 ? parts[0] : ""
      session.runs[0].subject = parts[parts.count - 1]
      session.runs[0].command = parts[parts.count - 1].split(separator: " ").map(String.init)
      return session
    }
    return try RunGroups(before: try before.map(session), after: try after.map(session), pools: false)
  }

  @Test(arguments: [
    (["./old a", "./old b", "./old a"], ["./new b", "./new a"], ["./new a", "./new b"], ""),
    (["x=./app", "y=./app"], ["y=./app", "x=./app"], ["x", "y"], ""),
    (["old/sort", "old/find"], ["new/sort", "new/find"], ["new/find", "new/sort"], ""),
    (["node old/a.js", "node old/b.js"], ["node new/a.js", "node new/b.js"], ["node new/a.js", "node new/b.js"], ""),
    (["x=./app", "y=./app"], ["x=./app", "z=./app"], ["x"], "only the baseline has them: y"),
    (["./app a"], ["./app a", "./app b"], ["./app a"], "only the second side has them: ./app b"),
    (["./app 1", "./app 2"], ["./app 3", "./app 4"], [""], "pooled"),
    (["w=./app", "x=./app"], ["y=./app", "z=./app"], ["./app"], "pooled"),
  ])
  func runsMatchByLabelOrArguments(before: [String], after: [String], names: [String], notice: String) throws {
    let found = try groups(before, after)
    #expect(found.names == names)
    #expect(notice.isEmpty ? found.notices.isEmpty : found.notices.joined().contains(notice), "\(found.notices)")
  }

  /// The functions that only one side has.
  func unmatched(_ before: [String], _ after: [String]) throws -> [String] {
    let sides = try [before, after].map { try Session(folded: $0.map { $0 + " 100" }.joined(separator: "\n")) }
    let comparison = try Comparison(
      try Pairing(before: sides[0], after: sides[1]), query: Query(), granularity: .function,
      options: ComparisonOptions())
    return zip(comparison.labels.all, comparison.changes).filter { $1.amount != 0 }.map(\.0.name).sorted()
  }

  @Test(arguments: [
    (["f /old/job.js:1:15"], ["f /ci/new/job.js:2:15"]), (["f /app/job.js:1:15"], ["f /app/job.js:9:3"]),
    (["f file:///old/a b.mjs:1:1"], ["f file:///new/a b.mjs:1:1"]), (["py::A.f:/old/a.py"], ["py::A.f:/new/a.py"]),
    (["f (old/a.py:3)"], ["f (new/a.py:4)"]),
    (
      ["(anonymous) /old/a.js:1:1", "(anonymous) /old/a.js:5:9"],
      ["(anonymous) /new/a.js:1:1", "(anonymous) /new/a.js:7:9"]
    ),
    (["f /old/x/a.js:1:1", "f /old/y/a.js:1:1"], ["f /new/y/a.js:1:1", "f /new/x/a.js:3:1"]),
  ])
  func scriptFunctionsMatchAcrossCheckouts(before: [String], after: [String]) throws {
    #expect(try unmatched(before, after) == [])
  }

  @Test func namesakesInOtherFilesAndPlacesStayApart() throws {
    #expect(
      try unmatched(
        ["m /old/m.js:1:1", "n /old/n.js:1:1", "f /old/x/a.js:1:1"],
        ["m /new/m.js:1:1", "n /new/n.js:1:1", "f /new/y/a.js:1:1"])
        == ["f /new/y/a.js:1:1", "f /old/x/a.js:1:1"])
    #expect(
      try unmatched(["g /a.js:4:1", "f /a.js:5:1"], ["f /a.js:1:1", "g /a.js:7:1", "f /a.js:8:1"]) == ["f /a.js:1:1"])
  }
}
