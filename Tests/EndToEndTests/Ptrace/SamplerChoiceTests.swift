import Testing

@Suite struct SamplerChoiceTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.prepareContainer(with: "shares")
  }

  @Test func aCommandFallsBackWithOneLine() throws {
    let lines = try work.recordInContainer("./shares 10").errors.split(separator: "\n")
    #expect(lines.count == 2 && ["ptrace", "%", "seccomp", "--cap-add"].allSatisfy(lines[0].contains), "\(lines)")
    let settings = try work.json("info a.shk").runs[0].settings
    #expect(settings.sampler.text == "ptrace" && settings.interval.text == "2.00 ms")
    for (name, time) in ["sixty": 600.0, "thirty": 300, "ten": 100] {
      #expect(try isNear(work.milliseconds(in: "main", name), time, within: 30))
    }
    #expect(try !work.recordInContainer("./shares 1", "--sampler ptrace").errors.contains("ptrace"))
  }

  @Test func attachingMustBeAskedFor() throws {
    let outcome = try work.run(
      """
      \(inContainer) ./shares 600 & await "grep -q shares /proc/$!/comm"
      \(inContainer) shark record --pid $! || echo $?
      \(inContainer) shark record --pid $! --sampler ptrace --duration 500ms -o a.shk
      grep TracerPid /proc/$!/status
      """)
    #expect(outcome.output == "125\nTracerPid:\t0\n" && outcome.errors.contains("add --sampler ptrace"))
    #expect(try work.stacks().share("main", "sixty") > 0.4)
    let quality = try work.json("info a.shk").quality
    #expect(isNear(quality.sampled_time.number / quality.accounted_time.number, 1, within: 0.05))
  }

  @Test(arguments: [
    ("--config system-trace", "system trace needs perf events"), ("--event page-faults", "needs perf events"),
    ("--sampler ptrace --counters page-faults", "--counters needs perf events"),
    ("--sampler ptrace --all", "not for a machine"), ("--interval 20us", "shortest interval"),
    ("--sampler signals", "auto, perf"),
  ])
  func whatItCannotDoIsRefused(flags: String, words: String) throws {
    let outcome = try work.attempt("\(inContainer) shark record \(flags) -- touch ran; s=$?; [ ! -e ran ] && exit $s")
    #expect(outcome.status == 125 && outcome.errors.contains(words), "\(outcome.errors)")
  }

  @Test func otherFiltersAreToldApart() throws {
    let refusal = try work.attempt("DENY=ptrace \(inContainer) shark record -- true")
    #expect(refusal.status == 125 && refusal.errors.contains("with ptrace: a seccomp filter denies it"))
    try work.run("DENY=process_vm_readv \(inContainer) shark record -o a.shk -- ./shares 3")
    #expect(try work.stacks().share("_start") > 0.98)
  }

  @Test func aClosedFolderOnThePathDoesNotHideThatACommandIsMissing() throws {
    let outcome = try work.attempt("mkdir -m 0 closed; PATH=$PATH:$PWD/closed \(inContainer) shark record -- nosuch")
    #expect(outcome.status == 127 && outcome.errors.contains("command not found"))
  }

  @Test func doctorAndTheListSayWhatWorks() throws {
    let doctor = try JSON(work.run("\(inContainer) shark doctor --format json").output)
    #expect(doctor.row("--sampler ptrace").status.text != "missing")
    #expect(doctor.row("Your own processes").status.text == "limited")
    let configs = try work.run("\(inContainer) shark list configs --format csv").output.split(separator: "\n")
    let byPtrace = configs.filter { $0.contains("by ptrace here") }.map { $0.prefix { $0 != "," } }
    #expect(byPtrace == ["all-thread-states", "java-time-profile", "time-profile", "time-profile-window"])
  }

  @Test func aGateRefusesDifferentSamplers() throws {
    try work.recordInContainer("./shares 2")
    try work.run("shark record -o b.shk --sampler perf -- ./shares 2")
    let gate = try work.attempt("shark diff a.shk b.shk --fail-above 50%")
    #expect(gate.status == 2 && gate.errors.contains("different samplers"))
    #expect(try work.run("shark diff a.shk b.shk").output.contains("ptrace"))
  }

  @Test func benchAndTopFallBackToo() throws {
    let bench = try work.attempt("\(inContainer) shark bench --runs 4 --fail-above 10% './shares 1' './shares 2'")
    #expect(bench.status == 1 && bench.output.contains("sixty") && bench.output.contains("sampled with ptrace"))
    #expect(bench.errors.components(separatedBy: "sampling with ptrace").count == 2)
    #expect(try work.run("\(inContainer) shark top -- ./shares 15").output.contains("sixty"))
  }
}
