import Testing

extension Workspace {
  fileprivate func exported(as format: String, _ flags: String = "") throws -> JSON {
    try JSON(
      try run(
        "shark export a.shk --format \(format) -o out \(flags); $P/../../.build/playwright/bin/python $P/check_export.py \(format) out"
      ).output)
  }
}

@Suite struct ExportTests {
  @Test func samplesAndCountersAfterMining() throws {
    let work = try Workspace()
    try work.build("shares")
    try work.record("./shares", "--counters page-faults")
    let expected = try work.json("report a.shk --weight count --from 100ms --focus main").row("sixty").total.number
    for format in ["firefox", "perfetto"] {
      let counts = try work.exported(as: format, "--from 100ms --focus main")
      #expect(counts["in sixty"].number == expected && counts["in _start"].value == nil)
    }
    #expect(
      try work.exported(as: "perfetto")["counter page-faults"].number
        == work.json("report a.shk --view totals").row("page-faults").total.number)
    let report = try work.json("report a.shk")
    let timed = try work.exported(as: "firefox", "--weight time")
    #expect(isNear(timed["in sixty"].number, report.row("sixty").total.number / 1e6, within: 0.001))
    #expect(timed["tracing-ms"].number == 1 && timed.cpu.number == report.total.number)
    #expect(try work.exported(as: "speedscope")["in sixty"].number == report.row("sixty").total.number)
    #expect(try work.json("report out").row("sixty").total.number == report.row("sixty").total.number)
    try work.build("heap")
    try work.traceHeap("./heap")
    #expect(try work.exported(as: "firefox", "--weight live-bytes")["in leak"].number == 1_234_000)
  }

  @Test(.enabled(if: canTrace, "tracepoints need root")) func statesCallsAndSignposts() throws {
    let work = try Workspace()
    try work.build("slow_system")
    try work.build("signposts")
    try work.run("shark record -o a.shk --config system-trace -- sh -c './slow_system locks; ./signposts overlap'")
    let counts = try work.exported(as: "perfetto")
    #expect(
      counts["syscalls clock_nanosleep"].number >= 360 && counts["state blocked"].number >= 300
        && counts["state running"].number >= 300)
    #expect(
      try counts["signposts request"].number == work.json("report a.shk --view signposts").row("request").count.number)
  }

  @Test func aProfileOfGoIsImportedAsPprofReadsIt() throws {
    let work = try Workspace()
    try work.run(
      """
      export GOCACHE=$P/../../.build/go HOME=$PWD
      go build -o own $P/own_profile.go; ./own
      go tool pprof -top -sample_index=samples cpu.pb.gz | awk '$6 == "main.spin" { printf "%d", $4 }' >cpu
      go tool pprof -top -sample_index=alloc_space -unit=B heap.pb.gz | awk '$6 == "main.allocate" { printf "%d", $1 }' >heap
      """)
    #expect(
      try work.json("report cpu.pb.gz --weight count --charge-library module:time --all-branches").row("main.spin")
        .total.number == Double(work.read("cpu")))
    #expect(
      try work.json("report heap.pb.gz --weight alloc_space").row("main.allocate")["self"].number
        == Double(work.read("heap")))
    #expect(try work.json("report heap.pb.gz").weight.text == "inuse_space")
  }
}
