import Testing

@Suite struct PerfDataTests {
  let work: Workspace
  /// perf keeps a copy of each binary in the home folder.
  let record = "export HOME=$PWD; perf record -q -N -F 999 -o p.data"

  init() throws {
    work = try Workspace()
    try work.build("shares", "-fno-omit-frame-pointer")
  }

  @Test(arguments: [
    "", "--call-graph fp", "--call-graph dwarf", "-z --call-graph dwarf,2048", "-g --buildid-mmap -d",
    "-g --per-thread --no-timestamp",
  ])
  func itAgreesWithPerfReport(flags: String) throws {
    try work.run("\(record) -e cpu-clock:u \(flags) ./shares")
    let theirs = try work.run("perf report -i p.data --no-children -g none -F sample,sym --stdio -q").output.split(
      separator: "\n"
    ).map { $0.split(separator: " ") }
    let ours = try work.json("report p.data --weight count --no-inline")
    #expect(ours.total.number == theirs.reduce(0) { $0 + (Double($1[0]) ?? 0) })
    for row in theirs.prefix(3) { #expect(ours.row(String(row[2]))["self"].number == Double(row[0])) }
    let (stacks, sixty) = (try work.stacks("--no-inline", of: "p.data"), Int(ours.row("sixty").total.number))
    #expect(stacks.count("main", "sixty") == (flags.isEmpty ? 0 : sixty))
    if flags.contains("dwarf") { #expect(stacks.share("_start", "__libc_start_main") > 0.99) }
    try work.run("perf script -i p.data >p.txt")
    #expect(try work.json("report p.txt --weight count").total.number == ours.total.number)
  }

  @Test func aCompressedPipeKeepsEveryEvent() throws {
    try work.build("pages")
    try work.run(
      "export HOME=$PWD; perf record -q -N -z -g -e cpu-clock:u -e page-faults/period=1/u -o - sh -c './pages; ./shares' | tee p.data | gzip | shark import - -o a.shk"
    )
    #expect(
      try work.json("info a.shk").samples.number
        == Double(work.run("perf script -i - -G -F event <p.data | wc -l | tr -d '\\n'").output))
    #expect(
      try work.json("report a.shk --series page-faults --process pages").total.number >= 3000
        && work.stacks().count("main", "sixty") > 0)
  }

  @Test func anotherBuildIsNeverUsedAndACutFileGivesWhatItHolds() throws {
    try work.run(
      "\(record) -g ./shares; mkdir kept; mv shares kept/renamed; gcc -O1 -g $P/shares.c -o shares; head -c 20000 p.data >cut.data"
    )
    let wrong = try work.json("report p.data")
    #expect(
      wrong.row("sixty").value == nil
        && wrong.quality.warnings.items.contains { $0.text.contains("different build of shares") })
    #expect(try work.stacks("--symbols kept", of: "p.data").share("main", "sixty") > 0.5)
    #expect(try work.json("diff p.data p.data --symbols kept").row("sixty").change.number == 0)
    let cut = try work.run("shark import cut.data -o a.shk")
    #expect(
      try cut.errors.contains("cut short")
        && (1..<wrong.quality.samples.number).contains(work.json("info a.shk").samples.number))
  }
}
