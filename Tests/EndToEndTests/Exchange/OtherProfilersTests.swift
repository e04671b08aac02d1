import Testing

/// Each file comes from its real producer, and is held against that one's own reader.
@Suite struct OtherProfilersTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  /// The script prints a number and a name on each line.
  private func counts(_ script: String) throws -> [String: Double] {
    let rows = try work.run(script).output.split(separator: "\n").map { $0.split(separator: " ") }
    try #require(!rows.isEmpty)
    return Dictionary(rows.map { (String($0[1]), Double($0[0]) ?? -1) }, uniquingKeysWith: +)
  }

  private func expectSelf(_ expected: [String: Double], in arguments: String) throws {
    let report = try work.json("report \(arguments) --no-inline")
    for (name, count) in expected {
      let own = report.rows.items.filter { $0.name.text == name }.reduce(0) { $0 + $1["self"].number }
      #expect(own == count, "\(name) in \(arguments)")
    }
  }

  @Test(arguments: ["", "--dump-instr=yes --collect-jumps=yes --cache-sim=yes --separate-callers=2"])
  func callgrind(flags: String) throws {
    try work.build("allocates_on_cue")
    try work.run("valgrind -q --tool=callgrind --callgrind-out-file=out \(flags) ./allocates_on_cue")
    let rows = #"| tr -d , | sed -En "s/^ *([0-9]+) .*:(churn|leak|main|_int_malloc|_int_free)['\ ].*/\1 \2/p""#
    try expectSelf(try counts("callgrind_annotate --auto=no --threshold=100 out" + rows), in: "out")
    let report = try work.json("report out")
    #expect(try report.total.number == counts("sed -n 's/^totals: \\([0-9]*\\).*/\\1 all/p' out")["all"])
    #expect(try work.json("report out --series calls --weight count").row("churn")["self"].number == 500)
    let inclusive = try counts("callgrind_annotate --auto=no --threshold=100 --inclusive=yes out" + rows)
    if flags.isEmpty {
      #expect(try work.json("report out --series calls").row("churn")["self"].number == inclusive["churn"])
      #expect(try work.run("shark report out --series calls").output.contains("these overlap"))
    } else {
      let misses = try work.run("shark report out --weight D1mr").output
      #expect(misses.contains("D1mr: ") && !misses.contains("Instructions") && !misses.contains("not time"))
    }
  }

  /// An import that copied its tables for each function would not end in the time that a command is given.
  @Test func callgrindWithManyFunctions() throws {
    let call = #"printf "fn=f%d\n1 1\ncfn=shared\ncalls=1 1\n1 2\n", $1"#
    try work.run(
      "(echo 'events: Ir'; seq 200000 | awk '{ \(call) }'; printf 'fn=shared\\n1 400000\\n') >out; shark import out -o a.shk"
    )
    #expect(try work.json("report a.shk --top 1").total.number == 600_000)
  }

  @Test func gperftools() throws {
    try work.build("shares")
    try work.build("allocates_on_cue")
    try work.run(
      """
      LD_PRELOAD=libprofiler.so.0 CPUPROFILE=cpu.prof ./shares 4
      LD_PRELOAD=libtcmalloc.so.4 HEAPPROFILE=job ./allocates_on_cue
      """)
    let rows = "| awk '$6 ~ /^(sixty|thirty|churn|leak)$/ { print $1, $6 }'"
    try expectSelf(try counts("google-pprof --text shares cpu.prof" + rows), in: "cpu.prof --weight count")
    for weight in ["alloc_objects", "inuse_space"] {
      let expected = try counts("google-pprof --text --show_bytes --\(weight) allocates_on_cue job.0001.heap" + rows)
      try expectSelf(expected, in: "job.0001.heap --weight " + weight)
    }
    #expect(try work.stacks(of: "cpu.prof").share("main", "sixty") > 0.3)
    try work.run("rm shares; gcc -O1 $P/shares.c -o shares")
    #expect(try work.json("report cpu.prof").row("sixty").value == nil)
  }

  @Test func node() throws {
    let expected = try counts(
      """
      echo 'function hot() { for (const end = Date.now() + 300; Date.now() < end;); } hot()' >job.js
      node --cpu-prof --cpu-prof-name=a.cpuprofile job.js
      node -p 'const { nodes, samples } = JSON.parse(fs.readFileSync("a.cpuprofile"));
        samples.map((id) => nodes.find((node) => node.id === id)).filter((node) => node.callFrame.functionName === "hot").length + " hot"'
      """)
    try expectSelf(expected, in: "a.cpuprofile --weight count")
    #expect(expected["hot"] ?? 0 > 10)
  }

  @Test func pySpysSpeedscopeFile() throws {
    let expected = try counts(
      """
      printf 'import time\\ndef hot():\\n    while time.process_time() < 0.5: pass\\nhot()\\n' >job.py
      # It exits with an error where the program ends before it is waited for.
      $P/../../.build/playwright/bin/py-spy record -f speedscope -o a.json -- /usr/bin/python3 job.py >&2 || [ -s a.json ]
      python3 -c 'import json; file = json.load(open("a.json")); frames = file["shared"]["frames"]
      print(sum(frames[stack[-1]]["name"] == "hot" for stack in file["profiles"][0]["samples"] if stack), "hot")'
      """)
    try expectSelf(expected, in: "a.json --weight count")
    #expect(try work.json("report a.json").row("hot")["self"].number == (expected["hot"] ?? 0) * 1e7)
  }

  @Test func flightRecorder() throws {
    try work.run(try work.buildJava("Shares", "-XX:StartFlightRecording=settings=profile,filename=a.jfr") + " 1.5")
    let expected = try counts(
      """
      jfr print --json --stack-depth 1 --events jdk.ExecutionSample a.jfr | python3 -c 'import json, sys
      for event in json.load(sys.stdin)["recording"]["events"]:
          method = event["values"]["stackTrace"]["frames"][0]["method"]
          if method["type"]["name"] == "demo/Shares": print(1, "demo.Shares." + method["name"])'
      """)
    try expectSelf(expected, in: "a.jfr")
    let count = try counts("jfr summary a.jfr | awk '$1 == \"jdk.ExecutionSample\" { print $2, \"all\" }'")["all"]
    let cut = try work.run("{ cat a.jfr; head -c 5000 a.jfr; } | gzip | shark import - -o a.shk")
    #expect(try cut.errors.contains("cut short") && work.json("report a.shk").total.number == count)
    #expect(try work.attempt("PATH=$PWD/.bin JAVA_HOME= shark report a.jfr").errors.contains("Install a JDK"))
  }
}
