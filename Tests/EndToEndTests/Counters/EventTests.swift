import Testing

private let hasHardwareCounters = (try? Workspace().json("doctor").row("Hardware counters").status.text) == "ok"

@Suite struct EventTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("pages")
  }

  @Test(arguments: ThreadStatesTests.users) func everyFaultIsOnItsFunction(user: String) throws {
    try work.run("\(user) shark record -o a.shk --event page-faults --period 1 -- ./pages")
    #expect(try work.stacks().count("main", "fill", "touch") == 3000)
    #expect(try work.json("report a.shk").quality.unseen.number == 0)
  }

  @Test func aPeriodWeighsEachSample() throws {
    try work.record("./pages", "--event Page-Faults:U --period 100")
    #expect(isNear(try work.json("report a.shk --series page-faults:u").row("touch")["self"].number, 3000, within: 200))
    #expect(isNear(Double(try work.stacks().count("touch")), 30, within: 2))
    try work.build("pages", "-DTIMED")
    try work.record("./pages", "--event task-clock --frequency 500")
    // Each of the two calls may gain or lose a period.
    #expect(try work.spunTime(within: 5e6).contains(work.json("report a.shk").row("compute").total.number))
  }

  @Test func eachEventIsAColumn() throws {
    try work.record("./pages", "--event cpu-clock,page-faults -e minor-faults --equation 'kib={page-faults}*4'")
    let byTime = try work.json("report a.shk --charge-system --equation 'none=kib/{page-faults}'")
    #expect(byTime.rows[0].name.text != "touch" && byTime.row("compute").none.number.isNaN)
    #expect(["page-faults", "minor-faults", "kib"].map { byTime.row("touch")[$0].number } == [3000, 3000, 12_000])
    #expect(try work.json("report a.shk --series page-faults").rows[0].name.text == "touch")
    let tree = try work.json("report a.shk --view tree --by thread --focus fill")
    #expect(tree.row("fill").kib_total.number == 12_000 && tree.row("fill").kib.number == 0)
  }

  @Test(.enabled(if: canTrace, "tracepoints need root and tracefs")) func aTracepointSamplesAndCounts() throws {
    try work.build("calls")
    let stacks = try work.record("./calls", "--event raw_syscalls:sys_enter --counters sched:sched_process_exit")
    #expect(stacks.count("getppid") == 12_345)
    #expect(try work.json("report a.shk --view totals").row("sched:sched_process_exit").total.number == 1)
  }

  @Test func whatCannotBeCountedIsRefusedWithWhatCan() throws {
    var cases = [
      ("--event page-fualts", "works here is page-faults"), ("--event rss", "--counters rss"),
      ("--counters cs", "needs root"), ("--event page-faults:k", "needs root"),
      ("--counters cs:u", "would count nothing"),
      ("--event nosuch/event=1/", "no such event"), ("--period 5", "--event"),
      ("--counters page-faults --equation x=cycles", "'cycles'"),
      ("--event page-faults --period 1 --frequency 9", "one of"),
    ]
    if !hasHardwareCounters { cases += [("--event cycles", "works here is cpu-clock"), ("--config ipc", "'cycles'")] }
    let paranoia = try work.run("cat /proc/sys/kernel/perf_event_paranoid").output
    for (flags, words) in cases where paranoia == "2\n" || words != "needs root" {
      let outcome = try work.attempt(
        "\(asOrdinaryUser) shark record \(flags) -- touch ran; s=$?; ! ls ran *.shk && exit $s")
      #expect(outcome.status == 125 && outcome.errors.contains(words), "\(flags): \(outcome.errors)")
    }
  }

  @Test func encodingsAreThoseOfPerf() throws {
    let names = try work.json("list events").rows.items.prefix { !$0.name.text.contains("/") && $0.name.text != "rss" }
      .map(\.name.text).filter { !$0.contains("_") }
    // On a hybrid CPU, the first of each tool's encodings need not be for the same kind of core.
    for name in names + ["r1a8", "cycles:u", "branch-misses:k"] {
      let ours = try work.json("list events \(name)").rows[0].encodings[0]
      let text = try work.attempt("perf stat -vv -e \(name) true").errors.split(separator: "perf_event_attr:")
      let fields = try #require(text.dropFirst().first?.split(separator: "\n---").first, "\(name)").split(
        separator: "\n")
      func theirs(_ key: String) -> UInt64? {
        let word = fields.map { $0.split(separator: " ") }.first { $0.count > 1 && $0[0] == key }?[1] ?? "0"
        return word.hasPrefix("0x") ? UInt64(word.dropFirst(2), radix: 16) : UInt64(word)
      }
      for key in ["type", "config", "exclude_user", "exclude_kernel"] {
        let value = try #require(UInt64(ours[key].text.dropFirst(2), radix: 16))
        #expect(value & 0xFFFF_FFFF == theirs(key).map { $0 & 0xFFFF_FFFF }, "\(name) \(key)")
      }
    }
    #expect(names.count >= 51)
  }

  @Test(arguments: [
    ("skl", "LONGEST_LAT_CACHE:MISS"), ("skl", "mem_load_retired.l3_miss"), ("skl", "UOPS_ISSUED:ANY:c=1:i=1"),
    ("skl", "OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE"), ("amd64_fam19h_zen3", "RETIRED_INSTRUCTIONS"),
  ])
  func encodingsAreThoseOfLibpfm(model: String, name: String) throws {
    try work.build("encode", "-lpfm")
    let theirs = try work.run("LIBPFM_FORCE_PMU=\(model) ./encode \(name)").output
    let ours = try JSON(try work.run("LIBPFM_FORCE_PMU=\(model) shark list events \(name) --format json").output)
    #expect(["type", "config", "config1"].map { ours.rows[0].encodings[0][$0].text }.joined(separator: " ") == theirs)
  }

  @Test(.enabled(if: hasHardwareCounters, "this machine has no hardware counters")) func totalsAreThoseOfPerf() throws {
    let job = "awk 'BEGIN { for (i = 0; i < 5e6; i++) s += i }'"
    try work.record(job, "--counters instructions:u")
    let theirs = try work.run(
      "perf stat -x, -e instructions:u \(job) 2>&1 | awk -F, '{ s += $1 } END { printf \"%.0f\", s }'")
    let (ours, expected) = (
      try work.json("report a.shk --view totals").rows[0].total.number, try #require(Double(theirs.output))
    )
    #expect(isNear(ours, expected, within: expected / 50))
  }
}
