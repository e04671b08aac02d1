import SharkAnalysis
import SharkConfig
import SharkModel
import SharkQuery
import SharkSession
import SharkSystem
import SharkViewer

@testable import SharkCommands

/// What a user types, and what the viewer's page sends.
extension FuzzTarget {
  static let config = FuzzTarget(
    name: "config",
    uses: [true, false].map { isLaunched in
      { _ = try Config(checking: $0.path).recording.plan(isLaunched: isLaunched).settings }
    },
    seeds: { Array(ConfigFile.builtIn.values) })

  static let suite = FuzzTarget(
    name: "suite", uses: [{ _ = try SuiteFile(path: $0.path, flags: ["runs": false, "strict": true]) }],
    seeds: texts(
      #"{ runs: 2, before: { folder: "a", environment: { A: "b" } }, benchmarks: [{ name: "x", command: "y", budgets: { f: "1%" } }] }"#
    ))

  static let equation = FuzzTarget(
    name: "equation",
    uses: sampleSessions.flatMap { path -> [Use] in
      [{ try $0.run(["report", path, "--equation", $0.text]) }, { try $0.run(["report", path, "--where", $0.text]) }]
    },
    seeds: texts("kib = ({page-faults} + 1e3) * -4 / duration", "size>=1.5M", "lifetime<1ms", "{page-faults}/2 != 0"))

  /// A flag or a value on each line. Those that name files are left out.
  static let flags = FuzzTarget(
    name: "flags",
    uses: sampleSessions.map { path in
      { input in
        let words = input.text.split(separator: "\n").map(String.init)
        let options = ReportCommand.groups.filter { ["View", "Scope", "Mining"].contains($0.title) }.flatMap(\.options)
        let invocation = try Invocation<ReportCommand>(words, options: options)
        if invocation.words.isEmpty && !invocation.wantsHelp { try input.run(["report", path] + words) }
      }
    },
    seeds: texts(
      "--view\ntree\n--depth\n3\n--top\n5\n--min-weight\n0.5%\n--focus\n/^(?:ma|\\w)in+[a-z]{0,2}$/",
      "--from\n1ms\n--to\n2.5s\n--cpu\n0-3,8\n--thread\n/./\n--by\ncpu\n--charge-library\nmodule:std",
      "--view\nsyscalls\n--min-duration\n1us\n--sort\ncount\n--min-weight\n5ms", "--view\nheap\n--to\n10ms"))

  static let statements = [
    "SELECT * FROM events WHERE start BETWEEN 1e3 AND 9000000 OR name = 'read' ORDER BY start",
    "select name, tid, count(*), avg(weight) /* all */ from \"events\" where stack_has(stack, '/ma/') group by 1, 2;",
    "SELECT stack_text(stack), percentile(weight, 99.9) FROM events JOIN threads t ON t.id = thread_id GROUP BY stack",
    "SELECT * FROM stacks JOIN functions ON functions.id = function_id, processes WHERE depth < 3",
  ]

  /// A statement may run for ever, as one that recurses does, so it is stopped.
  static let sql = FuzzTarget(
    name: "sql",
    uses: sampleSessions.map { path in
      { input in
        let deadline = Nanoseconds.now + .milliseconds(200)
        let database = try Database(try SessionFile(path: path).session, Query()) {
          .now > deadline ? Failure("stopped") : nil
        }
        let statement = try Statement(input.text, in: database)
        while try statement?.nextRow() != nil {}
      }
    },
    seeds: { statements.map { Array($0.utf8) } })

  /// An endpoint's name, and then its question.
  static let viewerRequests = [
    #"session {}"#, #"header {"flags":[["charge-system","true"]]}"#, #"command {"view":"tree","flags":[["to","1s"]]}"#,
    #"outline {"view":"heavy","path":[1,2],"extends":true,"level":0,"search":"ma","sort":"total"}"#,
    #"outline {"view":"tree","path":[],"extends":true}"#, #"flame {"view":"tree","path":[0],"width":300}"#,
    #"chart {"width":200,"from":0,"to":50000000,"symbol":"main"}"#, #"flame-chart {"thread":0,"width":200}"#,
    #"timeline {"width":200,"offset":0,"count":5,"color":"cpu"}"#, #"event {"thread":0,"from":2000000,"to":3000000}"#,
    #"table {"view":"syscalls","open":[0],"sort":"count"}"#, #"table {"view":"diff","side":1}"#,
    #"recording {"action":"start","config":"time-profile"}"#,
    #"table {"view":"processes","startsOpen":true,"baseline":1}"#,
    #"lanes {"view":"heap","width":100}"#, #"code {"symbol":"main","view":"asm"}"#,
    #"query {"statement":"SELECT * FROM events","sort":"1"}"#, #"table {"view":"trace","offset":5,"search":"re"}"#,
  ]

  static let viewer = FuzzTarget(
    name: "viewer",
    uses: sampleSessions.map { path in { try ask($0.text, ofSessionIn: FuzzInput(Files.bytes(at: path) ?? [])) } },
    seeds: { viewerRequests.map { Array($0.utf8) } })

  static func ask(_ request: String, ofSessionIn input: FuzzInput) throws {
    let file = try Workbench.File(try OpenedSession(input.path))
    let name = request.prefix { $0 != " " }
    _ = Workbench([file, file], search: SymbolSearch(), flags: []).answer(
      String(name), Array(request.dropFirst(name.count).utf8))
    withExtendedLifetime(input) {}
  }
}
