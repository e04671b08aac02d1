import Glibc
import Testing

/// A target must work under the ptrace sampler as it does bare. Stops come ten times as often as usual here.
@Suite struct PtraceHarmTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  private func output(of command: String) throws -> String {
    try work.recordInContainer(command, "--interval 200us").output
  }

  @Test(arguments: ["waits 5000", "transfers 30", "signals 30000", "wakes 30000"]) func callsAndSignalsAreUntouched(
    job: String
  ) throws {
    try work.prepareContainer(with: "undisturbed")
    #expect(try output(of: "./undisturbed \(job)") == "0\n")
    #expect(try work.stacks().total > 100)
  }

  @Test(.enabled(if: isEmulated && getpagesize() == 16384, "needs the later of the arm64 guest's kernels"))
  func aKernelThatCannotUndoAStopMustBeAskedAndIsCounted() throws {
    try work.prepareContainer(with: "undisturbed")
    let refusal = try work.attempt("\(inContainer) shark record -- true")
    #expect(refusal.status == 125 && refusal.errors.contains("cannot undo"))
    let outcome = try work.recordInContainer("./undisturbed devices 30", "--sampler ptrace")
    let counted = try work.json("report a.shk").quality.anomalies["disturbed_system_calls"].number
    #expect(outcome.output != "0\n" && counted > 0)
  }

  @Test(.enabled(if: isRoot, "a set-user-ID program needs root")) func aSetUserIDProgramKeepsItsPrivileges() throws {
    try work.prepareContainer(with: "undisturbed")
    try work.run("install -m 4755 undisturbed privileged")
    #expect(try output(of: "./undisturbed execs 200") == "0\n")
    #expect(try work.run("shark report a.shk").output.contains("privileged was not sampled"))
  }

  @Test func aDebuggerKeepsItsChildrenAndTheGapIsCounted() throws {
    try work.prepareContainer(with: "debugger", "shares")
    #expect(try output(of: "./debugger 200") == "0\n")
    #expect(try output(of: "gdb -q -batch -nx -ex 'break ten' -ex run -ex bt ./shares").contains("in main"))
    _ = try output(of: "strace -f -o calls.txt ./shares 15")
    #expect(try work.read("calls.txt").contains("exited with 0"))
    #expect(try work.run("shark report a.shk").output.contains("shares was not sampled"))
    #expect(try work.attempt("shark diff a.shk a.shk --fail-above 5%").status == 2)
  }

  @Test func leakSanitizerFindsItsLeak() throws {
    try work.prepareContainer()
    try work.run(
      "echo 'void *malloc(); int main() { for (int i = 9; i--;) malloc(7ul); }' | gcc -w -fsanitize=leak -x c - -o leak"
    )
    let reports = try output(of: "sh -c 'for i in $(seq 100); do ./leak 2>&1; done; true'")
    #expect(reports.components(separatedBy: "byte(s) leaked in").count == 101)
  }

  @Test func theTargetRunsOnWhenSharkIsKilled() throws {
    try work.prepareContainer(with: "undisturbed")
    let outcome = try work.run(
      """
      for round in $(seq 12); do
        rm -f a.shk result
        \(inContainer) shark record --interval 100us -o a.shk -- sh -c './undisturbed stream 200 >result' 2>/dev/null &
        await test -e result; sleep 0.0$((RANDOM % 9 + 1)); kill -KILL $!
        await test -s result; cat result
      done
      """)
    #expect(outcome.output == String(repeating: "0\n", count: 12))
  }

  @Test func statusesAndJobControlPassThrough() throws {
    try work.prepareContainer(with: "shares")
    let record = "\(inContainer) shark record --interval 200us -o a.shk --"
    #expect(try work.attempt("\(record) sh -c './shares 1; exit 7'").status == 7)
    #expect(try work.attempt("\(record) sh -c './shares 1; kill -SEGV $$'").status == 139)
    let stops = try work.run(
      """
      \(record) sh -c 'echo $$ >pid; exec ./shares 600' & await test -s pid
      for round in $(seq 30); do
        kill -STOP $(cat pid); await "grep -q '^State:.T' /proc/$(cat pid)/status"
        kill -CONT $(cat pid); await "grep -q '^State:.R' /proc/$(cat pid)/status"
      done
      kill -TERM $(cat pid); wait $! || echo $?
      """)
    #expect(stops.output == "143\n")
    let terminal = try work.attempt(
      """
      rm a.shk; { await test -e a.shk; sleep 0.3; printf '\\003'; sleep 1; } |
        script -qfec "exec \(record) ./shares 600" screen
      """)
    #expect(try terminal.status == 130 && work.stacks().count("main", "sixty") > 0)
  }
}
