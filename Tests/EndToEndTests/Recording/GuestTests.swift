import Testing

/// What needs a whole machine, other sysctl values or an older kernel runs in a guest. Its CPUs are emulated, so the
/// programs there run slowly and the tolerances are wide.
@Suite struct GuestTests {
  @Test func wholeMachinesCgroupsAndRefusals() throws {
    let work = try Workspace()
    for name in ["shares", "inlined", "forks"] { try work.build(name) }
    try work.run(
      "'\(projectRoot)/Scripts/run-in-guest' $P/guest.sh .bin/shark shares inlined forks $(command -v setpriv)",
      timeout: 600)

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

    #expect(try work.read("top.txt").contains("sixty"))
    #expect(
      try work.read("paranoid-3.txt").contains("kernel.perf_event_paranoid is 3")
        && work.read("paranoid-3.txt").hasSuffix("125\n"))
    #expect(
      try JSON(work.read("doctor.json")).row("Your own processes").fix.text.contains(
        "sysctl kernel.perf_event_paranoid=2"))
    #expect(try work.read("user-all.txt").contains("cannot sample whole CPUs"))
    #expect(try work.stacks(of: "user.shk").share("main", "outer") > 0.5)
    #expect(try work.read("rate.txt").contains("shortest interval that the kernel allows is 10.0 ms"))
  }
}
