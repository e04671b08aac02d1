import Testing

/// The agent changes nothing that a program does, and what it cannot see is said.
@Suite struct UntracedTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("heap", "-Wl,-z,now")
  }

  @Test(arguments: ["locked", "small"]) func theAgentNeedsNeitherTheLoadersLockNorMuchStack(shape: String) throws {
    try work.traceHeap("timeout -s KILL 20 ./heap \(shape)")
    #expect(try work.heap("live-bytes", "leak") == [1_234_000])
  }

  @Test(arguments: [
    "sh -c './static leak; true'", "env ./static leak", "env -i ./heap leak", "./heap deep",
    "python3 -c 'import os; os.waitpid(os.posix_spawn(\"./static\", [\"a\", \"leak\"], {}), 0)'",
  ])
  func whatWentUntracedIsNamedAndCannotPassAGate(command: String) throws {
    try work.run("gcc -O2 -static -pthread $P/heap.c -o static 2>/dev/null")
    try work.traceHeap(command)
    #expect(try work.json("report a.shk").quality.anomalies.untraced_programs_and_libraries.number == 1)
    let gate = try work.attempt("shark diff a.shk a.shk --weight count --fail-above 0%")
    #expect(
      gate.status == 2
        && gate.errors.contains(/(static|heap) could not be traced|libm.so.6 was loaded with RTLD_DEEPBIND/))
  }

  @Test func programsThatWereTracedOrNeverRanCauseNoWarning() throws {
    try work.traceHeap("sh -c './heap exec; ./missing; env missing; timeout 9 ./heap leak | cat; exec ./heap leak'")
    // The shell is stripped, and allocates for each variable of the environment.
    let advice = try work.json("report a.shk").quality.warnings.items.map(\.text)
    #expect(advice.filter { !$0.hasPrefix("No symbols for") } == [])
    #expect(try work.heap("count", "leak") == [3000])
  }

  @Test func aMuslChildRunsAndIsCounted() throws {
    try work.run("echo '#include <stdlib.h>\nint main() { return !malloc(4321); }' | musl-gcc -xc - -o musl")
    try work.traceHeap("sh -c './musl || exit 9'")
    #expect(try work.heap("live-bytes", "main", flags: "--process musl") == [4321])
    #expect(try work.run("shark report a.shk").output.contains("musl uses musl"))
  }

  @Test func aSanitizerIsRefusedAndACrashCannotPassAGate() throws {
    try work.run("gcc -fsanitize=address -pthread $P/heap.c -o checked")
    let refusal = try work.attempt("shark record --config malloc-trace -- ./checked")
    #expect(refusal.status == 125 && refusal.errors.contains("libasan"))
    let gate = try work.attempt(
      "shark record --config malloc-trace -o a.shk -- ./heap abort; shark diff a.shk a.shk --fail-above 0%")
    #expect(gate.status == 2 && gate.errors.contains("crashed"))
  }

  @Test func benchGatesOnOneRunASide() throws {
    let bench = "shark bench --config malloc-trace --runs 1 --weight count --fail-above 0% './heap pairs 1000'"
    #expect(
      try work.attempt("\(bench) './heap pairs 1001'").status == 1
        && work.attempt("\(bench) './heap pairs 1000'").status == 0)
  }
}
