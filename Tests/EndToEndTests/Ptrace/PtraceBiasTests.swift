import Testing

@Suite struct PtraceBiasTests {
  private let work: Workspace

  init() throws { work = try Workspace() }

  /// Stops that came from another CPU alone would give the call nearly half of the time.
  @Test(.enabled(if: hasShortSlices, "prompt preemption needs Linux 6.12")) func aCheapCallDoesNotDrawTheSamples()
    throws
  {
    try work.prepareContainer(with: "syscall_heavy")
    try work.recordInContainer("./syscall_heavy")
    #expect(try work.stacks("--weight time").share("compute") > 0.9)
  }

  @Test func goIsWholeInTheVDSO() throws {
    try work.prepareContainer()
    try work.run("GOCACHE=$PWD/cache CGO_ENABLED=0 go build -o idle $P/idle.go", timeout: 300)
    try work.recordInContainer("./idle")
    let stacks = try work.stacks()
    #expect(
      stacks.count("time.now") > 20 && stacks.count("[truncated]") * 50 < stacks.total, "\(stacks.testDescription)")
  }
}
