import Testing

@Suite struct NodeTests {
  private let work: Workspace

  init() throws {
    work = try Workspace()
    try work.run("cp $P/jit/*.js .")
  }

  /// Of the samples in `reuse.js`'s steps: how many there are, and the fewest that must be wrong for their order.
  private func steps() throws -> (count: Int, misnamed: Int) {
    let numbers = try work.json("report a.shk --view samples").rows.items.compactMap { row in
      row.stack.items.lazy.compactMap { $0.text.prefixMatch(of: #/step_(\d+) /#).flatMap { Int($0.1) } }.first
    }
    // The last number of the best run that never goes down, for each length.
    var ends: [Int] = []
    for number in numbers {
      if let place = ends.firstIndex(where: { $0 > number }) { ends[place] = number } else { ends.append(number) }
    }
    return (numbers.count, numbers.count - ends.count)
  }

  @Test(arguments: nodes) func aReusedAddressHasTheNameOfItsMoment(node: String) throws {
    let stacks = try work.record("\(node) --expose-gc reuse.js 1000", "--jit")
    let (count, misnamed) = try steps()
    #expect(count > 50 && misnamed == 0)
    #expect(stacks.count("[jit: reused address]") * 100 < stacks.total)
    #expect(try work.litter() == [])
  }

  @Test(arguments: nodes) func withOnlyAPerfMapItIsUnknown(node: String) throws {
    let flags = "--expose-gc --perf-basic-prof --interpreted-frames-native-stack"
    try work.run("rm /tmp/perf-$(shark record -o a.shk -- \(node) \(flags) reuse.js 1000).map")
    #expect(try steps().misnamed == 0)
    #expect(try work.stacks().count("[jit: reused address]") > 10)
    #expect(try work.json("report a.shk").quality.warnings.items.contains { $0.text.contains("A jitdump has times") })
  }

  @Test(arguments: nodes) func perfDataIsNamedFromItsJitdump(node: String) throws {
    let job = "\(node) --expose-gc --perf-prof --interpreted-frames-native-stack reuse.js 800"
    try work.run(
      """
      perf record -q -N -e cpu-clock -F 1000 -g -k mono -o perf.data -- \(job)
      mkdir kept; mv jit-*.dump kept
      shark import perf.data --symbols kept -o a.shk; shark import perf.data -o without.shk
      """)
    let (count, misnamed) = try steps()
    #expect(count > 50 && misnamed == 0)
    #expect(try work.stacks().count("[jit: reused address]") == 0)
    #expect(try work.json("report without.shk").quality.warnings.items.contains { $0.text.contains(".dump was not") })

    try work.run("perf record -q -N -e cpu-clock -F 1000 -g -o perf.data -- \(job); shark import perf.data -o a.shk")
    #expect(try steps().misnamed == 0)
    #expect(try work.json("report a.shk").quality.warnings.items.contains { $0.text.contains("-k mono") })
  }

  @Test(arguments: nodes) func annotateShowsSourceAndInstructions(node: String) throws {
    try work.run("\(asOrdinaryUser) shark record -o a.shk --jit -- \(node) grind.js")
    #expect(try work.litter() == [])
    let total = try work.json("report a.shk --focus grind").total.number
    let lines = try work.json("annotate a.shk grind").rows.items
    let inLoop = lines.filter { (4...6).contains($0.line.number) }
    #expect(inLoop.reduce(0) { $0 + $1.total.number } > 0.8 * total)
    #expect(lines.contains { $0.line.number == 5 && $0.source.text.contains("% 1000003") })
    // Merging rewrites the file, and the script is gone.
    try work.run("rm grind.js; shark merge a.shk a.shk -o b.shk")
    let instructions = try work.json("annotate b.shk grind --asm").rows.items
    #expect(instructions.reduce(0) { $0 + $1.total.number } > 1.8 * total)
    #expect(instructions.contains { $0.line.number == 5 && $0.instruction.text.hasSuffix("0xf4243") })
  }

  /// It is killed with its hottest code still in its buffer, and a window is written from memory.
  @Test(arguments: nodes) func aProgramThatIsEndedIsStillNamed(node: String) throws {
    let stacks = try work.record("\(node) grind.js forever", "--jit --duration 1500ms --window 500ms")
    #expect(stacks.count { $0.last?.hasPrefix("grind ") == true } * 10 > stacks.total * 9, "\(stacks.testDescription)")
    #expect(try work.litter() == [])
  }

  @Test(arguments: nodes) func filesThatTheCommandAsksForAreKept(node: String) throws {
    try work.run("rm /tmp/perf-$(shark record -o a.shk --jit -- \(node) --perf-prof --prof -p process.pid).map")
    #expect(try work.litter().count == 2)
  }

  @Test(arguments: nodes) func workersAndChildrenLeaveNothing(node: String) throws {
    let script = """
      require("child_process").execFileSync(process.execPath, ["-e", "0"], {cwd: "sub"});
      new (require("worker_threads").Worker)("0", {eval: true});
      """
    try work.run("mkdir sub; shark record -o a.shk --jit -- \(node) -e '\(script)'")
    #expect(try work.litter() == [])
  }
}
