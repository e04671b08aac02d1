import Testing

/// What needs a whole machine, other sysctl values or an older kernel runs in a guest. Its CPUs are emulated, so the
/// programs there run slowly and the tolerances are wide.
@Suite struct GuestTests {
  /// A guest keeps one CPU busy, so the two run side by side.
  @Test func whatNeedsAMachineOfItsOwn() throws {
    let (tracing, sampling) = (try Workspace(), try Workspace())
    for name in ["calls", "waits", "pages"] { try tracing.build(name) }
    for name in ["shares", "inlined", "forks"] { try sampling.build(name) }
    try tracing.run(
      """
      guest() { '\(projectRoot)/Scripts/run-in-guest' "$@" .bin/shark $(command -v setpriv); }
      g++ -O2 -g -pthread $P/probed.cpp -o probed
      GUEST_FILES="$(echo /usr/lib/*/libbpf.so.1)" guest $P/guest_trace.sh calls waits pages probed &
      cd \(sampling.path); guest $P/guest.sh shares inlined forks; wait $!
      """, timeout: 400)
    try checkTracesOfWholeMachinesQuotasAndYama(in: tracing)
    try checkWholeMachinesCgroupsAndRefusals(in: sampling)
  }

  @Test func aMachineWithManyCPUs() throws {
    let work = try Workspace()
    for name in ["shares", "inlined", "forks", "threads"] { try work.build(name) }
    try work.run(
      """
      GUEST_CPUS=17 '\(projectRoot)/Scripts/run-in-guest' $P/guest_large.sh shares inlined forks threads .bin/shark \\
        $(command -v setpriv prlimit)
      """, timeout: 600)
    for (file, isPerCPU) in [("root.shk", "true"), ("user.shk", "")] {
      let stacks = try work.stacks(of: file)
      let info = try work.json("info \(file)")
      #expect(info.quality.complete.number == 1, "\(file)")
      #expect(stacks.count("main", "outer") > 20 && stacks.count("main", "child_work") > 20, "\(file)")
      #expect(stacks.count("sixty") == 0 && info.processes.number <= 6, "\(file)")
      #expect(info.runs[0].settings["per-cpu"].text == isPerCPU, "\(file)")
    }
    #expect(try work.json("info default.shk").runs[0].settings["stack-bytes"].text == "32768")
    #expect(try work.read("refused.txt").contains("the limit is 4,096") && work.read("refused.txt").contains("sudo"))
    // The CPUs take turns on one of the host's, so a thread's clock says little about how many samples it gets.
    #expect(try work.json("info attached.shk").threads.number == 401)
    #expect(try work.stacks("--thread busy", of: "attached.shk").count("member") > 0)
  }

  private func checkTracesOfWholeMachinesQuotasAndYama(in work: Workspace) throws {
    func view(_ file: String, _ flags: String) throws -> JSON { try work.json("report \(file).shk --view \(flags)") }

    #expect(try view("calls", "syscalls").row("getppid").count.number == 12_345)
    #expect(try view("calls", "files").row("/nonexistent/file").errors.number == 77)
    // Every call is kept, but not every call's stack. Those that are kept must be right.
    let callersOfOpens = """
      SELECT DISTINCT function AS name FROM syscalls \
      WHERE file = '/nonexistent/file' AND function != '[no stack]'
      """
    let callers = try work.json("query calls.shk --charge-system \"\(callersOfOpens)\"").rows.items.map(\.name.text)
    #expect(callers == ["open_missing"], "\(callers)")

    let all = try view("all", "summary")
    func kernelIdleTime(_ file: String) throws -> Double { try #require(Double(work.read(file).dropLast())) * 1e7 }
    let idle = all.cpus.items.reduce(0) { $0 + $1.idle.number }
    #expect(all.cpus.items.count == 2)
    #expect(try idle > kernelIdleTime("idle-within.txt") / 2 && idle < kernelIdleTime("idle-around.txt") * 2)
    #expect(all.row("kthreadd").blocked.number > 0.9 * all.row("kthreadd").lifetime.number)
    #expect(try view("all", "syscalls --process calls").row("getppid").count.number == 100)

    #expect(try view("counted", "totals").row("page-faults").total.number > 3000)
    #expect(try view("counted", "heavy --series page-faults --process pages").row("touch")["self"].number == 3000)

    for (flag, waker) in [("--per-cpu=false", "unknown"), ("", "sh"), ("--per-cpu", "sh")] {
      #expect(try view("waker" + flag, "waits --event I/O").rows.items.first?.waker.text == waker, "\(flag)")
    }

    #expect(try view("names", "files").row("/work/named.txt").bytes_written.number == 5)
    #expect(
      try view("names", "trace --event openat").rows.items.contains { $0.description.text.contains("\"named.txt") })
    let probed = try view("probed", "signposts")
    #expect(["in_thread", "fibonacci", "throws"].map { probed.row($0).count.number } == [40, 177, 10])

    #expect(
      try view("quota", "scheduler").rows.items.contains { $0.reason.text == "throttled" && $0.runnable.number > 0.3e9 }
    )

    #expect(try view("quota", "advice").rows[0].rule.text == "cpu-quota")

    #expect(try work.read("yama.txt").contains("kernel.yama.ptrace_scope is 1"))
    #expect(try !work.read("yama.txt").contains("No samples"))
    let blocked = try view("yama", "waits")
    #expect(
      blocked.total.number > 1.9e9
        && blocked.rows.items.allSatisfy { $0.call.text.contains("futex") && $0.name.text == "[no stack]" })
    #expect(try work.stacks("--state blocked", of: "launched.shk").share("main", "serve", "rest") > 0.5)
  }

  private func checkWholeMachinesCgroupsAndRefusals(in work: Workspace) throws {
    let all = try work.json("report all.shk --view processes --weight count")
    #expect(
      all.row("shares").weight.number > 50 && all.row("kthreadd").pid.number == 2, "\(all.rows.items.map(\.name.text))"
    )
    #expect(try work.stacks("--process shares", of: "all.shk").share("main") > 0.9)
    #expect(try work.run("shark report idle.shk --process '[idle]' --format folded").output.contains(";do_idle;"))
    #expect(try work.stacks(of: "during.shk").count("main", "outer") > 20)

    for file in ["cgroup.shk", "cgroup-of.shk"] {
      let stacks = try work.stacks(of: file)
      #expect(stacks.count("main", "sixty") > 20 && stacks.count("outer") == 0, "\(file)")
    }
    #expect(try work.stacks(of: "cgroup.shk").count("main", "child_work") > 0)

    // Each child lives for less than the interval, so a timer of its own never fires.
    let (perThread, perCPU) = (try work.stacks(of: "per-thread.shk"), try work.stacks(of: "per-cpu.shk"))
    #expect(perCPU.count("main", "child_work") > 2 * perThread.count("child_work") + 10 && perCPU.count("sixty") == 0)
    #expect(try work.json("info per-cpu.shk").quality.unseen.number < 0.25)

    #expect(try work.read("hungry.txt").contains("out of memory") && work.read("hungry.txt").hasSuffix("\n2\n"))
    #expect(try work.read("top.txt").contains("sixty"))
    #expect(
      try work.read("paranoid-3.txt").contains("kernel.perf_event_paranoid is 3")
        && work.read("paranoid-3.txt").hasSuffix("125\n"))
    #expect(try work.read("fallback.txt").contains("sysctl kernel.perf_event_paranoid=2"))
    #expect(try isNear(work.stacks("--weight time", of: "ptrace.shk").share("main", "sixty"), 0.6, within: 0.1))
    #expect(
      try work.read("yama-1.txt").contains("ptrace_scope is 1") && work.read("yama-2.txt").contains("ptrace_scope is 2")
    )
    #expect(try work.read("only-perfmon.txt").contains("--cap-add SYS_ADMIN"))
    #expect(try work.json("info only-admin.shk").runs.items.count == 1)
    #expect(
      try JSON(work.read("doctor.json")).row("Your own processes").fix.text.contains(
        "sysctl kernel.perf_event_paranoid=2"))
    #expect(try work.read("user-all.txt").contains("cannot sample whole CPUs"))
    #expect(try work.stacks(of: "user.shk").share("main", "outer") > 0.5)
    #expect(try work.read("rate.txt").contains("shortest interval that the kernel allows is 10.0 ms"))
  }
}
