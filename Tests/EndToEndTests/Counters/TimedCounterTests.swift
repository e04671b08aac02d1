import Foundation
import Testing

@Suite struct TimedCounterTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("pages")
  }

  @Test(arguments: ["1ms", "10s"]) func aColumnSumsToItsTotal(interval: String) throws {
    try work.run(
      "\(asOrdinaryUser) shark record -o a.shk --counters page-faults,rss --interval \(interval) -- sh -c './pages; ./pages'"
    )
    let sheet = try work.json("report a.shk --view counters --equation 'kib={page-faults}*4' --equation mib=kib/1k")
    let total = try work.json("report a.shk --view totals").row("page-faults").total.number
    #expect(sheet.rows.items.reduce(0) { $0 + $1["page-faults"].number } == total && isNear(total, 6200, within: 200))
    #expect(sheet.sum.mib.number == total / 256 && sheet.mean.kib.number == 4 * total / Double(sheet.rows.items.count))
    #expect(try work.json("report a.shk --series page-faults").total.number == total)
    #expect(try work.json("report a.shk --charge-kernel").row("touch")["page-faults"].number == 6000)
    if interval == "1ms" { #expect(sheet.rows.items.count > 20 && sheet.maximum.rss.number > 3000 * 4096) }
  }

  @Test func whereMinesByCounter() throws {
    try work.record("./pages", "--counters page-faults")
    #expect(try work.stacks("--where '{page-faults}==0'").share("compute") > 0.8)
    #expect(try work.stacks("--where '{page-faults}>0'").count("compute") < 40)
    try work.run(
      """
      for format in txt json csv md svg; do shark report a.shk --view counters --equation 'x=1/{page-faults}' -o sheet.$format; done
      shark report a.shk --view totals -o totals.md
      /usr/bin/python3 $P/check_formats.py *.json *.csv *.md *.svg
      """)
    #expect(try work.attempt("shark report a.shk --view counters --focus main").errors.contains("whole target"))
  }

  @Test func otherCommandsKnowTheStoredEquationsAndTheEvents() throws {
    try work.record("./pages", "--counters page-faults --equation 'kib={page-faults}*4' --interval 20ms")
    try work.run("shark diff a.shk a.shk --where 'kib>0'; shark export a.shk --where 'kib>0' -o a.pb.gz")
    #expect(try work.run("shark report a.shk").output.contains("touch"))
    #expect(
      try work.json("bench --runs 2 --event page-faults ./pages './pages; ./pages'").row("touch").change.number == 3000)
    try work.record("./pages", "--counters page-faults --limit 30")
    #expect(try work.json("report a.shk --weight count").total.number == 30)
    try work.record("./pages", "--counters page-faults --delay 20s")
    #expect(try work.json("report a.shk --view totals").rows[0].total.number.isNaN)
  }

  @Test func whereTakesAnEventsOwnColumns() throws {
    try work.build("waits")
    try work.record("./waits loop", "--config all-thread-states")
    #expect(try work.stacks("--state blocked --where 'duration>20ms'").share("rest") > 0.8)
    #expect(try work.stacks("--where 'duration>1min'").total == 0)
  }

  static let hasTSC = FileManager.default.fileExists(atPath: "/sys/bus/event_source/devices/msr/events/tsc")

  @Test(.enabled(if: isRoot && hasTSC, "msr/tsc/ needs root, and the CPU's counter"))
  func aCounterThatCannotSampleHasNoColumn() throws {
    try work.record("./pages", "--counters msr/tsc/,task-clock --equation 'ghz={msr/tsc/}/{task-clock}'")
    #expect(try (0.5...8).contains(work.json("report a.shk --view totals").row("ghz").total.number))
    #expect(try work.json("report a.shk").rows[0]["msr/tsc/"].value == nil)
    #expect(try work.attempt("shark record --event msr/tsc/ -- true").errors.contains("--counters msr/tsc/"))
  }

  @Test func attachingAWindowAndABatchHaveTheirOwnCounts() throws {
    try work.run(
      """
      ./pages wait & shark record -o attached.shk --counters page-faults --pid $! 2>log & await grep -q recording log
      touch go; wait
      shark record -o window.shk --counters page-faults --window 1s -- sh -c './pages; sleep 2.5; ./pages'
      shark record -o batch --counters page-faults --batch --paused -- sh -c './pages; shark control start one; ./pages; shark control stop; ./pages'
      """, timeout: 60)
    for file in ["attached", "window", "batch/one"] {
      #expect(try (3000...4500).contains(work.json("report \(file).shk --view totals").rows[0].total.number), "\(file)")
      #expect(try work.stacks("--series page-faults", of: file + ".shk").count("touch") == 3000, "\(file)")
    }
  }

  @Test func diskAndNetworkBytesAreCounted() throws {
    try work.record("sh -c './pages io; true'", "--counters disk-write-bytes,net-tx-bytes")
    let totals = try work.json("report a.shk --view totals")
    #expect(totals.row("net-tx-bytes").total.number >= 0x1p20)
    if try work.run("stat -f -c %T .").output != "tmpfs\n" {
      #expect((0x1p20..<0x1p21).contains(totals.row("disk-write-bytes").total.number))
    }
  }

  @Test func configsExtendAndFlagsOverride() throws {
    try work.run(
      """
      export XDG_CONFIG_HOME=$PWD; mkdir -p shark/configs
      shark list configs page-faults >shark/configs/base.json5
      echo "{extends: 'base', counters: ['rss', 'page-faults'], equations: {b: 'z*2', z: '{page-faults}'}, view: 'totals'}" >shark/configs/mine.json5
      echo "{extends: 'loop'}" >shark/configs/loop.json5
      shark record -o a.shk --config mine -- ./pages
      shark record -o b.shk --config mine --event minor-faults --counters page-faults -- ./pages
      shark list configs --format json >list.json
      """)
    let (totals, list) = (try work.json("report a.shk"), try JSON(try work.read("list.json")))
    #expect(totals.row("b").total.number == 2 * totals.row("page-faults").total.number)
    #expect(try work.json("info b.shk").series.items.map(\.name.text) == ["minor-faults", "page-faults", "counters"])
    #expect(list.row("mine").available.number == 1 && list.row("loop").reason.text.contains("extends itself"))
    #expect(
      try work.attempt("echo '{command: 1}' >c; shark record --config c true").errors.contains("unknown key 'command'"))
  }
}
