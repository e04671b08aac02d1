import Testing

@Suite struct CommandLineTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  @Test func aCommandKeepsItsInputOutputStatusAndSignals() throws {
    #expect(try work.run("echo hello | shark record -- cat").output == "hello\n")
    #expect(try work.attempt("shark record -- sh -c 'exit 7'").status == 7)
    #expect(try work.attempt("shark record -- sh -c 'kill -SEGV $$'").status == 139)
    try work.run(
      """
      probe='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; ls /proc/self/fd'
      ulimit -Sn 500
      [ "$(shark record -- sh -c "$probe")" = "$(sh -c "$probe")" ]
      """)
  }

  @Test func sessionsAreNumberedAndTheNewestIsReported() throws {
    let outcome = try work.run(
      "shark record true; shark record -- echo second >/dev/null; ls -A | grep -e shk -e '^.shark'; shark report")
    #expect(outcome.output.hasPrefix("session_001.shk\nsession_002.shk\necho second · "))
  }

  @Test func anOldFileIsKept() throws {
    #expect(try work.run("echo precious >a.shk; shark record -o a.shk -- true; cat a.shk.old").output == "precious\n")
  }

  @Test func aSessionGoesThroughAPipe() throws {
    let outcome = try work.run("shark record -o - -- echo noise | shark info -")
    #expect(outcome.output.contains("echo noise") && outcome.errors.hasPrefix("noise\n"))
  }

  @Test func argumentsCanBeLeftOut() throws {
    let outcome = try work.run(
      "shark record --no-arguments -- sh -c 'sleep 0.1 0.0123; : secret'; shark info --format json; shark report --view processes --format json"
    )
    #expect(
      outcome.output.contains("sleep") && !outcome.output.contains("secret") && !outcome.output.contains("0.0123\""))
  }

  @Test func theDurationEndsTheCommandUnlessItMayKeepRunning() throws {
    try work.run("shark record --duration 300ms -- sh -c 'sleep 100 & echo $! >pid; wait'; ! kill -0 $(cat pid)")
    #expect(try work.attempt("shark record --duration 100ms --keep-running -- sh -c 'sleep 0.5; exit 3'").status == 3)
  }

  @Test func anInterruptEndsWithACompleteFile() throws {
    try work.build("shares")
    let outcome = try work.run(
      """
      set -m
      shark record -o a.shk -- ./shares 600 & recorder=$!
      await '[ "$(samples a.shk)" -gt 50 ]'
      kill -INT $recorder; wait $recorder || echo $?
      ./shares 600 & target=$!
      shark record -o b.shk --pid $target & recorder=$!
      await '[ "$(samples b.shk)" -gt 50 ]'
      kill -INT $recorder; wait $recorder; kill -0 $target
      """)
    #expect(outcome.output == "130\n")
    #expect(try work.run("shark report a.shk; shark report b.shk").errors == "")
  }

  @Test(
    arguments: [
      ("--pid 4194304", 125, "no such process"),
      ("--name no-such-process-anywhere", 125, "no running process is named"),
      ("-- no-such-command", 127, "command not found"), ("-- ./a.shk", 126, "chmod +x"),
      ("--interval 1us -- touch ran", 125, "shortest interval"),
      ("--intreval 1ms -- touch ran", 125, "Did you mean --interval?"),
      ("--duration 5 -- touch ran", 125, "not a duration"),
      ("--config time-profil -- touch ran", 125, "Did you mean 'time-profile'?"),
      ("-o missing/a.shk -- touch ran", 125, "cannot write missing/a.shk"),
      ("-o /dev/full -- touch ran", 125, "no space left"), ("-o . -- touch ran", 125, "is a directory"),
      ("", 125, "nothing to record"),
    ] as [(String, Int32, String)])
  func aRecordingThatCannotStartRunsNothingAndDestroysNothing(arguments: String, status: Int32, message: String) throws
  {
    let outcome = try work.attempt("echo precious >a.shk; shark record -o a.shk \(arguments)")
    #expect(outcome.status == status)
    #expect(outcome.errors.contains(message))
    #expect(try work.run("ls -A | grep -v -e .bin -e .output -e .errors; cat a.shk").output == "a.shk\nprecious\n")
  }

  @Test(arguments: [
    ("true", "no such file"), (": >x.shk", "is empty"), ("echo 'main;a 1' >x.shk", "not a Shark session"),
    ("mkdir x.shk", "is a directory"),
    ("head -c 30 a.shk >x.shk", "cut short"),
    ("{ head -c 8 a.shk; printf '\\x63'; tail -c +10 a.shk; } >x.shk", "format version 99, which is newer"),
    ("ln -s /dev/zero x.shk", "not a Shark session"),
  ])
  func aFileThatCannotBeReadIsAnError(preparation: String, message: String) throws {
    let outcome = try work.attempt("shark record -o a.shk -- true 2>/dev/null; \(preparation); shark report x.shk")
    #expect(outcome.status == 2 && outcome.output == "")
    #expect(outcome.errors.contains(message))
  }

  @Test func everyCommandHasHelpWithExamples() throws {
    let overview = try work.run("shark --help").output.split(separator: "\n\n").first { $0.hasPrefix("Commands:") }
    let commands = try #require(overview).split(separator: "\n").dropFirst().map { $0.split(separator: " ")[0] }
    #expect(commands.count >= 6)
    for command in commands { #expect(try work.run("shark \(command) --help").output.contains("\n  shark \(command)")) }
    #expect(try work.attempt("shark reprot").errors.contains("Did you mean 'report'?"))
  }
}
