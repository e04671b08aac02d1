import Foundation
import Testing

@Suite(.enabled(if: canTrace, "a system trace needs root and tracefs")) struct SystemTraceTests {
  let work: Workspace
  init() throws { work = try Workspace() }

  private func trace(_ command: String, _ flags: String = "") throws {
    try work.run("shark record -o a.shk --config system-trace \(flags) -- \(command)")
  }

  private func view(_ flags: String, of file: String = "a.shk") throws -> JSON {
    try work.json("report \(file) --view \(flags)")
  }

  @Test func callsAndErrorsAreCountedExactly() throws {
    try work.build("calls")
    try trace("./calls")
    let calls = try view("syscalls")
    #expect(calls.row("getppid").count.number == 12_345 && calls.row("getppid").errors.number == 0)
    #expect(try view("syscalls --only open_missing").row("openat").errors.number == 77)
    let sleep = calls.row("clock_nanosleep")
    #expect(sleep.wait_time.number > 49e6 && sleep.cpu_time.number < 10e6 && sleep.p50.number == sleep.time.number)
    #expect(calls.quality.lost.number == 0 && calls.row("execve").count.number == 1)

    let opened = try view("syscalls --event openat --errors --depth 1 --charge-system --no-inline").rows.items
    #expect(opened.contains { $0.name.text == "open_missing" && $0.depth.number == 1 })
    let failed = try view("trace --errors --event openat --only open_missing").rows.items
    #expect(
      failed.count == 77 && failed.allSatisfy { $0.error.text == "ENOENT" && $0.arguments[0].number == -100 })
    #expect(
      try view("trace --series syscalls --min-duration 45ms").rows.items.contains {
        $0.stack.items.map(\.text).contains("nap")
      })
    let times = try view("trace").rows.items.map(\.start.number)
    #expect(times == times.sorted() && times.count > 12_345)

    let stacks = try work.stacks("--series syscalls --event getppid")
    #expect(stacks.total == 12_345 && stacks.count("main", "ask_parent") + stacks.count("[no stack]") == 12_345)
    #expect(try work.stacks("--series syscalls --weight wait-time").count("main", "nap") > 49_000_000)
  }

  @Test func aFloodKeepsItsCountsAndTheSlowCallAfterItAStack() throws {
    try work.build("calls")
    // A large environment makes every copy large.
    try trace("env LARGE=$(printf %20000s | tr ' ' x) ./calls 100000", "--stack-rate 1000")
    let calls = try view("syscalls")
    #expect(calls.row("getppid").count.number == 100_000 && calls.quality.no_stack.number > 50_000)
    #expect(try work.run("shark report a.shk --view syscalls").output.contains("with a stack"))
    #expect(try work.stacks("--series syscalls --event clock_nanosleep").count("main", "nap") == 1)
  }

  @Test func aThreadsTimesAddUp() throws {
    try work.build("waits")
    for shape in ["causes", "compete", "loop"] {
      try trace("./waits \(shape)")
      let rows = try view("summary").rows.items
      for row in rows {
        let parts = ["user", "syscalls", "faults", "interrupts", "runnable", "blocked"].reduce(0) {
          $0 + row[$1].number
        }
        #expect(
          isNear(parts, row.lifetime.number, within: row.lifetime.number / 100), "\(shape): \(row.testDescription)")
      }
      if shape == "compete" { #expect(rows.count == 2 && rows.allSatisfy { $0.runnable.number > 100e6 }) }
      if shape == "loop" { #expect(rows[0].blocked.number > 740e6 && rows[0].running.number > 245e6) }
    }
    let part = try view("summary --from 200ms --to 500ms").rows[0]
    #expect(part.lifetime.number == 300e6 && part.running.number + part.runnable.number + part.blocked.number == 300e6)
  }

  @Test func waitsHaveCausesAndALockItsHolder() throws {
    try work.build("waits")
    try trace("./waits causes")
    let rows = try view("waits --thread waits --min-duration 50ms").rows.items
    #expect(Set(rows.map(\.cause.text)) == ["lock", "I/O", "sleep", "child"])
    let lock = try #require(rows.first { $0.stack.items.map(\.text).contains("take") })
    #expect(lock.waker.text == "holder" && lock.waker_stack.items.map(\.text).contains("hold_lock"))

    let scheduler = try view("scheduler").rows.items
    #expect(scheduler.contains { $0.reason.text == "I/O" && $0.waker.text == "holder" && $0.blocked.number > 90e6 })
    let thread = try #require(scheduler.first { $0.name.text == "holder" })
    #expect(thread.count.number >= 3 && thread.priority.number >= 0 && thread.minimum.number <= thread.mean.number)

    try work.run(
      """
      for view in summary scheduler syscalls faults trace timeline waits; do
        for format in text json csv markdown; do shark report a.shk --view $view --format $format >/dev/null; done
      done
      shark report a.shk --view timeline -o timeline.svg
      python3 -c 'import xml.dom.minidom as x; x.parse("timeline.svg")'
      grep -q 'woken by holder' timeline.svg
      """)
  }

  @Test func faultsHaveTheirKinds() throws {
    try work.build("faults", "-fno-ipa-icf")
    try trace("./faults")
    func count(_ kind: String, in function: String) throws -> Double {
      try view("faults --only \(function)").row(kind).count.number
    }
    let all = try view("faults")
    let missing = all.quality.no_stack.number
    #expect(isNear(all.row("zero-fill").count.number, 3750, within: 50) && missing < 3000)
    #expect(isNear(try count("zero-fill", in: "touch_fresh"), 3000, within: missing))
    #expect(try view("faults --event copy-on-write").row("data").count.number == 500)
    let reads = try view("faults --event 'cached file' --event '/disk/'").rows.items.filter { $0.name.text == "data" }
    #expect(reads.reduce(0) { $0 + $1.count.number } == 80)
    // A file system in memory has no disk to read from.
    if try work.run("stat -f -c %T .").output != "tmpfs\n" {
      #expect(try count("read from disk", in: "read_cold") == 40)
    }
  }

  @Test func aBurstOfFaultsLosesOnlyStacks() throws {
    try work.build("pages")
    try trace("./pages")
    let all = try view("faults")
    let touched = try view("faults --only touch --weight count").total.number
    #expect(all.quality.lost.number == 0 && all.quality.samples.number > 3000)
    #expect(touched > 100 && touched <= 3000 && touched + all.quality.no_stack.number >= 3000, "\(touched)")
  }

  @Test func aLossIsCountedAndPlaced() throws {
    try work.build("calls")
    try work.run(
      """
      shark record -o a.shk --config system-trace -- sh -c 'kill -STOP $PPID; ./calls 400000; kill -CONT $PPID; ./calls 5'
      """)
    let (calls, info) = (try view("syscalls"), try work.json("info a.shk"))
    let (lost, seen) = (calls.quality.lost.number, calls.row("getppid").count.number)
    #expect(
      seen < 400_000 && lost >= 2 * (400_000 - seen)
        && info.runs[0].marks.items.contains { $0.name.text == "gap" })
    #expect(try work.run("shark report a.shk").output.contains("the kernel dropped"))
  }

  @Test func aWindowAndABatchHoldTheirOwnEvents() throws {
    try work.build("calls")
    try trace("sh -c './calls 1000; sleep 2.5; ./calls 222'", "--window 1s")
    #expect(try view("syscalls --process calls").row("getppid").count.number == 222)
    #expect(try view("summary").row("sh").blocked.number > 0.9e9)
    try work.run(
      """
      shark record -o batch --config system-trace --paused --batch -- sh -c \
        './calls 1; shark control start one; ./calls 30; shark control stop; ./calls 5; shark control start two; ./calls 40'
      """)
    #expect(try view("syscalls --process calls", of: "batch/one.shk").row("getppid").count.number == 30)
    #expect(try view("syscalls --process calls", of: "batch/two.shk").row("getppid").count.number == 40)
  }

  @Test func attachingSeesACallThatBeganBefore() throws {
    try work.build("waits")
    try work.run(
      """
      ./waits deadlock & await test -e ready; sleep 0.1
      shark record -o a.shk --config system-trace --pid $! --duration 300ms
      ! grep -q tracefs /proc/$!/mountinfo || grep -q tracefs /proc/self/mountinfo
      """)
    #expect(try view("syscalls").row("futex").count.number == 2)
    #expect(try view("summary").rows.items.allSatisfy { $0.blocked.number == $0.lifetime.number })
    #expect(try work.stacks("--series waits").count("backwards", "take") == 1)
  }

  @Test func aDiffOfEqualFloodsFindsNothing() throws {
    try work.build("calls")
    try work.run(
      "for n in 1 900; do shark record -o $n.shk --config system-trace --stack-rate $n -- ./calls 30000; done")
    let diff = try work.json("diff 1.shk 900.shk --series syscalls --weight count")
    #expect(
      diff.row("getppid").before.number == 30_000 && diff.rows.items.allSatisfy { $0.verdict.text == "unchanged" })
    #expect(try view("syscalls --state blocked", of: "1.shk").row("clock_nanosleep").count.number == 1)
  }

  @Test func theReturnFromASignalHasItsWholeStack() throws {
    try work.run(
      """
      printf '#include <signal.h>\\nvoid h(int s) {}\\nint main() { signal(SIGUSR1, h); return raise(SIGUSR1); }' >s.c
      gcc -O0 s.c -o s
      """)
    try trace("./s")
    #expect(try work.stacks("--series syscalls --event rt_sigreturn").count("main", "raise") == 1)
  }

  @Test func diffComparesTheSeriesOfATrace() throws {
    try work.build("calls")
    try work.run("for n in 100 300; do shark record -o $n.shk --config system-trace -- ./calls $n; done")
    let diff = try work.json("diff 100.shk 300.shk --series syscalls --weight count --event getppid")
    #expect(diff.row("getppid").verdict.text == "regressed" && diff.row("getppid").change.number == 200)
  }
}
