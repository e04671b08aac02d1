import Testing

/// Processes, limits and machines that profilers are known to trip over.
@Suite struct ProcessTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  @Test(arguments: ["", asOrdinaryUser]) func theMainThreadExitsFirst(user: String) throws {
    try work.build("main_exits")
    try work.run(
      """
      \(user) ./main_exits & target=$!
      await "grep -q '^State:.Z' /proc/$target/status"
      \(user) shark record -o b.shk --pid $target & recorder=$!
      await test -e b.shk
      touch go; wait $recorder
      \(user) shark record -o a.shk -- ./main_exits
      """)
    for file in ["a.shk", "b.shk"] {
      #expect(try isNear(Double(work.stacks(of: file).count("survivor")), 300, within: 40))
    }
  }

  func attachToThreads(_ count: Int, when file: String, limit: String = "true") throws {
    try work.build("threads")
    try work.run(
      """
      ./threads \(count) & target=$!
      await test -e \(file)
      (\(limit); exec shark record -o a.shk --pid $target) & recorder=$!
      await test -e a.shk
      touch go; wait $recorder
      """)
    let busy = try work.json("report a.shk --view threads --weight count").rows.items.filter { $0.name.text == "busy" }
    #expect(
      busy.count == 20 && busy.allSatisfy { isNear($0.weight.number, 30, within: 14) }, "\(busy.map(\.weight.number))")
  }

  @Test func threadsThatStartDuringAttachAreCountedOnce() throws { try attachToThreads(600, when: "ready") }

  @Test func manyThreadsWorkOrNameTheLimit() throws {
    let refusal = try work.attempt(
      """
      gcc -O2 -pthread $P/threads.c -o first; ./first 2000 &
      await test -e all; rm all ready
      (ulimit -n 1024; shark record -o refused.shk --pid $!)
      """)
    #expect(refusal.status == 125 && refusal.errors.contains("the limit is 1,024"))
    let needed = try #require(refusal.errors.split(whereSeparator: \.isWhitespace).last.flatMap { Int($0) })
    if try work.attempt("[ $(ulimit -Hn) -ge \(needed) ]").status == 0 {
      try attachToThreads(2000, when: "all", limit: "ulimit -Sn 1024")
    }
  }

  @Test func aThousandShortChildren() throws {
    try work.build("forks")
    try work.run("ulimit -n 100; shark record -o a.shk -- sh -c './forks 1000 1500; true'")
    let (stacks, info) = (try work.stacks(), try work.json("info a.shk"))
    #expect(info.processes.number == 1002 && info.quality.named.number > 0.8 * info.samples.number)
    #expect(stacks.count("main", "child_work") > 500 && stacks.count("main", "parent_work") > 0)
    #expect(try work.record("./forks 1000 100").count("main", "parent_work") > 200)
    // Children shorter than the interval are seldom sampled.
    try work.record("./forks 1000 1500", "--interval 5ms")
    let quality = try work.json("info a.shk").quality
    #expect(quality.unseen.number > 0.1 && quality.warnings.items.contains { $0.text.contains("--per-cpu") })
  }

  @Test func awkwardThreadNames() throws {
    try work.build("thread_names")
    try work.record("./thread_names")
    try work.run(
      """
      for format in txt json csv md; do shark report a.shk --view threads -o threads.$format; done
      for format in txt json csv md svg folded; do shark report a.shk --by thread -o by.$format; done
      shark report a.shk --view chart -o chart.svg
      /usr/bin/python3 $P/check_formats.py *.json *.csv *.md *.svg *.folded
      if grep -l $'\\033' threads.* by.* chart.svg; then exit 1; fi
      """)
    #expect(try work.json("report a.shk --view threads").rows[0].name.text == "=a b;) \n\u{FFFD}\u{1B}<\",|")
  }

  @Test func noLockedMemoryMeansSmallerRings() throws {
    try work.build("shares")
    let second = try work.run(
      """
      ulimit -l 0
      \(asOrdinaryUser) shark record -o a.shk -- sh -c './shares 3; until [ -e done ]; do sleep 0.1; done' & first=$!
      await test -e a.shk
      \(asOrdinaryUser) shark record -o b.shk -- ./shares 3 || echo refused
      touch done; wait $first
      """)
    #expect(try work.stacks().share("main", "sixty") > 0.45)
    #expect(try Int(work.json("info a.shk").runs[0].settings["stack-bytes"].text) ?? .max < 65_528)
    #expect(
      try second.output == "refused\n"
        ? second.errors.contains("RLIMIT_MEMLOCK") : work.stacks(of: "b.shk").count("main", "sixty") > 0)
  }

  @Test func aStoppedRecorderCountsItsLoss() throws {
    try work.build("shares")
    try work.run(
      """
      shark record -o a.shk -- sh -c 'until [ -e go ]; do sleep 0.01; done; ./shares 10; touch done' & recorder=$!
      await test -e a.shk
      kill -STOP $recorder; touch go; await test -e done; kill -CONT $recorder; wait $recorder
      """)
    let quality = try work.json("info a.shk").quality
    #expect(quality.lost.number > 500 && isNear(quality.lost.number + quality.samples.number, 1000, within: 150))
    #expect(try work.run("shark report a.shk").output.contains("fell behind and lost"))
  }

  @Test func cyclesAreNeverSilentlyReplaced() throws {
    let (outcome, counters) = (
      try work.attempt("shark record --event cycles -- true"), try work.json("doctor").row("Hardware counters")
    )
    #expect(
      outcome.status == 125 && outcome.errors.contains("no hardware counters") == (counters.status.text == "missing"))
  }

  @Test func seccompIsToldApart() throws {
    try work.build("deny_perf")
    let outcome = try work.attempt("./deny_perf shark record --sampler perf -- touch ran")
    #expect(outcome.status == 125 && outcome.errors.contains("seccomp") && outcome.errors.contains("--cap-add"))
    let row = try JSON(try work.run("[ ! -e ran ]; ./deny_perf shark doctor --format json").output).row(
      "Your own processes")
    #expect(row.status.text == "limited" && outcome.errors.contains(row.fix.text))
  }

  @Test(.enabled(if: isRoot, "a second user needs root")) func ownershipIsToldApart() throws {
    let outcome = try work.attempt("sleep 100 & \(asOrdinaryUser) shark record --pid $!")
    #expect(outcome.status == 125 && outcome.errors.contains("belongs to another user (root)"))
  }

  @Test(.enabled(if: isRoot, "a small file system needs root")) func theDiskFillsUp() throws {
    try work.build("shares")
    let outcome = try work.run(
      """
      mkdir small
      unshare --mount sh -c '
        mount -t tmpfs -o size=8k none small
        shark record -o small/a.shk --interval 200us -- sh -c "./shares 30; echo finished"; echo $?
        cp small/a.shk .'
      """)
    #expect(outcome.output == "finished\n125\n" && outcome.errors.contains("no space left"))
    #expect(try work.stacks().count("main", "sixty") > 0)
  }

  @Test func aCommandThatEndsAtOnceGivesAnEmptySessionAndAHint() throws {
    #expect(try work.run("shark record -o a.shk --interval 1s -- true").errors.contains("No samples"))
    #expect(try work.run("shark report a.shk").output.contains("--interval 100us"))
    #expect(try work.json("info a.shk").samples.number == 0)
  }

  @Test func severalProcessesAtOnce() throws {
    try work.build("shares")
    try work.run("./shares 600 & one=$!; ./shares 600 & shark record -o a.shk --pid $one,$! --limit 400")
    #expect(
      try work.json("report a.shk --view processes --weight count").rows.items.count { $0.weight.number > 50 } == 2)
  }
}
