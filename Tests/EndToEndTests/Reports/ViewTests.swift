import Testing

@Suite struct ViewTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  /// A shell that runs `shares` for 200 ms, and then a copy of it named `other` for 400 ms.
  func recordTwoPrograms() throws {
    try work.build("shares")
    try work.run("cp shares other")
    try work.record("sh -c './shares 2; ./other 4; true'")
  }

  @Test func scopesAndGroupsDivideTheWeight() throws {
    try recordTwoPrograms()
    func total(_ flags: String) throws -> Double { try work.json("report a.shk --weight count \(flags)").total.number }
    let whole = try total("")
    #expect(
      try isNear(total("--process other"), 400, within: 50) && isNear(total("--thread shares"), 200, within: 30))
    #expect(try total("--to 250ms") + total("--from 250ms") == whole)
    #expect(try total("--cpu 0") + total("--cpu 1-4095") == whole)
    for grouping in ["process", "name", "thread", "cpu"] {
      let report = try work.json("report a.shk --weight count --by \(grouping)")
      #expect(
        report.groups.items.reduce(0) { $0 + $1.total.number } == whole
          && report.rows.items.reduce(0) { $0 + $1["self"].number } == whole)
    }
    let pid = Int(try work.json("report a.shk --view processes").row("other").pid.number)
    #expect(try total("--process \(pid)") == total("--process other"))
    #expect(try work.attempt("shark report a.shk --process othre").errors.contains("The nearest names: other"))
  }

  @Test func theProcessTreeHasArgumentsAndTimes() throws {
    try recordTwoPrograms()
    let report = try work.json("report a.shk --view processes")
    #expect(report.rows.items.map { "\(Int($0.depth.number)) \($0.name.text)" } == ["0 sh", "1 shares", "1 other"])
    #expect(report.row("other").arguments.items.map(\.text) == ["./other", "4"])
    // The kernel's task clock also runs while a virtual machine's host has taken the CPU away.
    let lifetime = report.row("other").end.number - report.row("other").start.number
    #expect(report.row("other")["cpu_time"].number > 3.8e8 && report.row("other")["cpu_time"].number < lifetime + 1e7)
    #expect(report.row("shares").end.number <= report.row("other").start.number)
    let times = try work.json("report a.shk --view samples").rows.items.map(\.start.number)
    #expect(times.count > 500 && times == times.sorted())
    #expect(
      try work.json("report a.shk --view chart").rows.items.reduce(0) { $0 + $1.weight.number } == report.total.number)
  }

  @Test func everyViewIsWellFormedInEveryFormat() throws {
    try recordTwoPrograms()
    try work.run(
      """
      shark record -o empty.shk --interval 1s -- true
      for file in a empty; do
        for view in heavy tree processes threads libraries samples chart; do
          for format in txt json csv md; do shark report $file.shk --view $view -o $file-$view.$format; done
        done
        for view in heavy processes chart; do shark report $file.shk --view $view -o $file-$view.svg; done
      done
      for format in txt json csv md svg; do shark report a.shk --view callers main -o callers.$format; shark report a.shk --by name -o by.$format; done
      /usr/bin/python3 $P/check_formats.py *.json *.csv *.md *.svg
      """)
  }

  @Test func inlinedFunctionsAreFramesUnlessTurnedOff() throws {
    try work.build("inlined")
    #expect(try work.record("./inlined").share("main", "outer", "middle", "inner") > 0.8)
    #expect(try work.stacks("--no-inline").count("middle") == 0)
    #expect(
      try work.stacks("--granularity line").share("outer (inlined.c:10)", "middle (inlined.c:7)", "inner (inlined.c:4)")
        > 0.8)
    #expect(
      try work.json("report a.shk --granularity file").rows[0].name.text == projectRoot
        + "/Tests/Programs/inlined.c")
    #expect(try work.json("report a.shk --granularity address").rows[0].address.text.hasPrefix("0x"))
    #expect(try work.stacks("--charge-system --charge-no-debug-info").count { $0.first == "main" } > 250)
  }

  @Test func aStack100000FramesDeepWorksInEveryView() throws {
    try work.run(
      """
      { seq -f 'f%.0f' 100000 | paste -sd';' | tr '\\n' ' '; echo 3; } >deep.folded
      shark import deep.folded -o a.shk
      for view in heavy tree 'callers f500' processes threads libraries samples; do
        for format in text json csv markdown; do shark report a.shk --view $view --format $format >/dev/null; done
      done
      shark report a.shk -o a.svg; shark export a.shk --format pprof -o a.pb.gz
      shark report a.shk --view tree --min-weight 0 >/dev/null
      shark report a.shk --format folded | cmp - deep.folded
      """)
    #expect(try work.run("shark report a.shk --depth 100000 --format csv | wc -l").output == "100001\n")
  }

  @Test func pprofReadsTheExportAndAgrees() throws {
    try recordTwoPrograms()
    let top = try work.run(
      "shark export a.shk --format pprof --process other -o a.pb.gz; GOCACHE=$PWD/cache go tool pprof -top -sample_index=samples a.pb.gz"
    ).output
    let row = try #require(top.split(separator: "\n").first { $0.hasSuffix(" sixty") }).split(separator: " ")
    let ours = try work.json("report a.shk --process other --weight count").row("sixty")
    #expect(Double(row[0]) == ours["self"].number && Double(row[3]) == ours.total.number)
  }

  @Test func mergedSessionsAddUpAndKeepTheirNotes() throws {
    try recordTwoPrograms()
    try work.run(
      "shark info a.shk --note 'before the fix'; shark merge a.shk a.shk -o two.shk; shark merge a.shk a.shk --combine -o one.shk"
    )
    #expect(try work.stacks(of: "two.shk").count("sixty") == 2 * work.stacks().count("sixty"))
    #expect(try work.json("info two.shk").processes.number == 6 && work.json("info one.shk").processes.number == 3)
    #expect(try work.json("info two.shk").notes.items.map(\.text) == ["before the fix"])
    let refused = try work.attempt("echo 'a 1' | shark import - -o b.shk; shark merge a.shk b.shk -o one.shk")
    #expect(refused.status == 2 && refused.errors.contains("units differ"))
    #expect(try work.json("info one.shk").processes.number == 3)
  }

  @Test func aConfigsStepsAreTheStartOfAReport() throws {
    try work.build("shares")
    try work.run("echo '{ view: \"tree\", mining: [{ focus: \"main\" }] }' >my.json5")
    try work.record("./shares 2", "--config my.json5")
    #expect(try work.json("report a.shk").rows[0].name.text == "main")
    #expect(try work.json("report a.shk --config time-profile").rows[0].name.text == "sixty")
  }

  @Test func aClosedPipeEndsOutputQuietly() throws {
    let outcome = try work.run(
      """
      seq -f 'f%.0f 1' 50000 | shark import - -o a.shk 2>/dev/null
      set -o pipefail
      shark report a.shk --format json | head -1
      trap '' PIPE; shark report a.shk --format json | head -1
      """)
    #expect(outcome.output == "{\n{\n" && outcome.errors == "")
  }
}
