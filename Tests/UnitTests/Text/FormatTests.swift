import FoundationEssentials
import SharkAnalysis
import SharkModel
import Testing

@Suite struct FormatTests {
  struct Rows: Decodable {
    struct Row: Decodable {
      let name: String
      let depth: Int?
      let `self`: Int?
      let total: Int?
      let role: String?
    }

    let rows: [Row]

    var summary: [String] {
      rows.map { "\($0.role.map { $0 + " " } ?? "")\($0.depth ?? 0) \($0.name) \($0.`self` ?? 0) \($0.total ?? 0)" }
    }
  }

  let session: Session

  init() throws {
    session = try Session(folded: "app`main;app`parse;libc`read 6\napp`main;app`parse 3\napp`main;libc`read 1")
  }

  func rows(of session: Session, _ adjust: (inout ViewOptions) -> Void) throws -> Rows {
    try JSONDecoder().decode(Rows.self, from: Data(try session.report("json", Query(), adjust).utf8))
  }

  @Test func theHeavyViewAsText() throws {
    let expected = """
      test · imported from folded stacks
      10 samples · 100% named

      Samples   Self  Total  Function    Library
            7  70.0%  70.0%  read        libc
            6  60.0%           ← parse   app
            6  60.0%             ← main  app
            1  10.0%           ← main    app
            3  30.0%  90.0%  parse       app
            3  30.0%           ← main    app

      """
    #expect(try session.report("text") == expected)
  }

  @Test func viewsGiveTheirRows() throws {
    #expect(try rows(of: session) { _ in }.summary == ["0 read 7 7", "0 parse 3 9"])
    #expect(try rows(of: session) { ($0.depth, $0.top) = (1, 1) }.summary == ["0 read 7 7", "1 parse 6 6"])
    #expect(try rows(of: session) { $0.allBranches = true }.summary == ["0 main 0 10", "0 parse 3 9", "0 read 7 7"])
    #expect(
      try rows(of: session) { $0.view = "tree" }.summary == ["0 main 0 10", "1 parse 3 9", "2 read 6 6", "1 read 1 1"])
    #expect(
      try rows(of: session) { ($0.view, $0.minimumWeight) = ("tree", .share(0.7)) }.summary == [
        "0 main 0 10", "1 parse 3 9",
      ])
    #expect(
      try rows(of: session) { ($0.view, $0.granularity) = ("tree", .library) }.summary == ["0 app 3 10", "1 libc 7 7"])
    #expect(try rows(of: session) { $0.sort = "name" }.summary == ["0 parse 3 9", "0 read 7 7"])
    #expect(
      try rows(of: session) { ($0.view, $0.function) = ("callers", "parse") }.summary == [
        "caller 1 main 0 9", "function 0 parse 3 9", "callee 1 read 6 6",
      ])
  }

  @Test func namesStayText() throws {
    let name = "=<img src=x>|\"a\",\n\u{1B}[31m;*b*"
    var hostile = try Session(folded: "a 1")
    hostile.names.functions[0].name = name
    #expect(try rows(of: hostile) { _ in }.rows[0].name == name)
    #expect(try hostile.report("csv").contains("0,\"'=<img src=x>|\"\"a\"\",\\n\\x1b[31m;*b*\","))
    #expect(try hostile.report("markdown").contains("=&lt;img src=x&gt;\\|\"a\",\\\\n\\\\x1b\\[31m;\\*b\\*"))
    #expect(try hostile.report("folded") == "=<img src=x>|\"a\",\\n\\x1b[31m:*b* 1\n")
    #expect(try !hostile.report("svg").contains("<img"))
    for format in ["text", "json", "csv", "markdown", "folded", "svg"] {
      #expect(try !hostile.report(format).utf8.contains(0x1B))
    }
  }

  @Test(arguments: ["heavy", "tree", "samples"])
  func theDefaultReportFitsAScreenAndSaysWhatItLeftOut(view: String) throws {
    let wide = try Session(
      folded: (1...300).map { "main;group\($0 % 7);" + String(repeating: "scope::", count: 30) + "f\($0) \($0)" }
        .joined(separator: "\n"))
    let lines = try wide.report("text", width: 80) { $0.view = view }.split(
      separator: "\n", omittingEmptySubsequences: false)
    #expect(lines.count <= 40 && lines.allSatisfy { $0.count <= 80 })
    #expect(lines.contains { $0.hasPrefix("Not shown:") })
  }
}
