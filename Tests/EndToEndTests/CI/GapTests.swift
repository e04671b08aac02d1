import Testing

/// Whatever a recording lacks is counted, is said with its cause, and keeps it from passing a gate.
@Suite struct GapTests {
  let work: Workspace

  init() throws { work = try Workspace() }

  private func expectRefusal(
    of file: String = "a.shk", naming words: String, sourceLocation: SourceLocation = #_sourceLocation
  ) throws {
    let gate = try work.attempt("shark diff \(file) \(file) --fail-above 2%")
    #expect(gate.status == 2 && gate.errors.contains(words), "\(gate.errors)", sourceLocation: sourceLocation)
  }

  @Test(.enabled(if: hasUprobes, "uprobes need root")) func aLossThatNoLaterRecordAnnouncesIsCounted() throws {
    try work.build("burst")
    try work.run(
      """
      ./burst & target=$!; await "grep -q libc /proc/$target/maps"
      shark record -o a.shk --config malloc-trace --pid $target 2>log & recorder=$!; await grep -q recording log
      kill -STOP $recorder; touch go end; wait $target
      kill -TERM $recorder; kill -CONT $recorder; wait $recorder
      """)
    let quality = try work.json("report a.shk").quality
    // A block has three events: the entry and the exit of malloc, and the entry of free.
    #expect(
      quality.samples.number < 40_000 && isNear(quality.samples.number + quality.lost.number / 3, 40_000, within: 1))
    try expectRefusal(naming: "lost events")
  }

  @Test(.enabled(if: hasUprobes, "uprobes need root")) func threadsThatCannotBeProbedAreCounted() throws {
    try work.build("burst", "-static")
    try work.run(
      """
      touch go end
      (ulimit -n 120; exec shark record -o a.shk --config malloc-trace -- ./burst 12) 2>log &
      await test -e started; await 'shark info a.shk | grep -q "Threads were left out"'; touch work; wait
      """)
    let unfollowed = try work.json("report a.shk").quality.anomalies.tasks_not_followed.number
    let followed = Double(try work.stacks("--weight count").count("leak")) / 10
    #expect(try unfollowed > 0 && followed <= 12 - unfollowed && work.read("log").contains("ulimit -n"))
    try expectRefusal(naming: "the limit is 120")
  }

  @Test(.enabled(if: hasUprobes, "uprobes need root")) func aProgramWithAnotherAllocatorThanTheProbedOneIsCounted()
    throws
  {
    try work.build("heap", "-static 2>/dev/null")
    try work.run("shark record -o a.shk --config malloc-trace -- ./heap exec; shark diff a.shk a.shk --fail-above 2%")
    try work.run("shark record -o a.shk --config malloc-trace -- ./heap run /bin/true")
    try expectRefusal(naming: "true could not be traced")
  }

  @Test(.enabled(if: isRoot, "a set-user-ID program of another user needs root"))
  func aSetUserIDChildIsCountedUnlessTheTimersAreCPUWide() throws {
    try work.build("shares")
    try work.run("cp shares raised; chown 65534 raised; chmod u+s raised")
    try work.record("sh -c './raised 3; ./shares 1'", "--per-cpu=false")
    try expectRefusal(naming: "raised was not recorded")
    #expect(try work.run("shark report a.shk").output.contains("· incomplete"))
    #expect(try work.record("sh -c './raised 3; ./shares 1'", "--per-cpu").count("main", "sixty") > 200)
    try work.run("shark diff a.shk a.shk --fail-above 2%")
  }

  @Test func eachRegionThatAStoppedRecorderMissedIsIncomplete() throws {
    try work.build("regions")
    try work.run(
      """
      shark record --paused --batch --interval 200us -o out -- sh -c 'touch ready; ./regions; touch done' & recorder=$!
      await test -e ready; kill -STOP $recorder; touch go; await test -e done; kill -CONT $recorder; wait $recorder
      """)
    // Each CPU's ring holds less than one region, so the regions with all their samples are at most as many as the CPUs.
    let files = try work.run("ls out").output.split(separator: "\n").map { "out/\($0)" }
    let short = try files.filter { try work.json("info \($0)").samples.number < 900 }
    #expect(files.count == 4 && !short.isEmpty)
    for file in short { #expect(try work.json("info \(file)").quality.complete.number == 0, "\(file)") }
  }

  @Test func aCutSessionIsStillIncompleteAfterPprof() throws {
    try work.build("shares")
    try work.record("./shares 3")
    try work.run(
      """
      shark export a.shk -o whole.pb.gz; shark diff whole.pb.gz whole.pb.gz --fail-above 2%
      head -c -10 a.shk >cut.shk; shark export cut.shk -o cut.pb.gz; shark export cut.pb.gz -o again.pb.gz
      """)
    for file in ["cut.pb.gz", "again.pb.gz"] { try expectRefusal(of: file, naming: "incomplete files: 1") }
  }

  @Test(arguments: ["time-profile", "malloc-trace"]) func aDaemonThatOutlivesTheCommandIsNamed(config: String) throws {
    let outcome = try work.run(
      """
      shark record -o a.shk --config \(config) -- sh -c 'sleep 60 & echo $! >pid; until grep -q sleep /proc/$!/comm; do :; done'
      kill $(cat pid)
      """)
    #expect(outcome.errors.contains("left 1 process running in the background: sleep"))
    #expect(try work.json("info a.shk").quality.complete.number == (config == "malloc-trace" ? 0 : 1))
  }

  @Test func aDaemonThatHadYetToAllocateIsNotTakenForAnotherAllocator() throws {
    let outcome = try work.run(
      """
      echo '#include <unistd.h>
      int main(void) { if (fork() == 0) while (access("end", F_OK)) usleep(10000); }' >daemon.c
      gcc daemon.c -o daemon
      shark record -o a.shk --config malloc-trace -- ./daemon; shark report a.shk >&2
      touch end; await '! grep -qs "$PWD/daemon" /proc/[0-9]*/maps'
      """)
    #expect(outcome.errors.contains("in the background") && !outcome.errors.contains("of its own"), "\(outcome.errors)")
  }

  @Test func aLowLimitOnOpenFilesIsNamedOnce() throws {
    try work.build("libraries")
    let outcome = try work.run(
      """
      gcc -O2 -shared -fPIC -DLIBRARY $P/libraries.c -o l.so; for n in $(seq 0 149); do cp l.so l$n.so; done
      ulimit -n $((100 + 4 * $(nproc))); shark record -o a.shk -- ./libraries 150
      """)
    let warnings = outcome.errors.split(separator: "\n").filter { $0.contains("no names") }
    #expect(warnings.count == 1 && warnings.allSatisfy { $0.contains("open files") && $0.contains("ulimit -n") })
    #expect(try work.stacks().count("main", "work") > 20)
  }

  @Test func javaSamplesThatTheAgentTookAreNoLoss() throws {
    let java = try work.buildJava("Shares", "-XX:+UseSerialGC -Xint")
    try work.run(
      """
      shark record --config java-time-profile -o a.shk -- \(java) 3 >out & recorder=$!
      await grep -q ready out; sleep 0.3; kill -STOP $recorder; sleep 1; kill -CONT $recorder; wait $recorder
      """)
    // The kernel drops some 900 samples. Only those of the JVM's own threads, which are all but idle, are missing.
    let quality = try work.json("info a.shk").quality
    #expect(quality.lost.number < 50 && quality.samples.number > 2900)
  }

  @Test(.enabled(if: isRoot, "a small file system needs root")) func aWindowOutlastsAFullDisk() throws {
    try work.build("shares")
    try work.run(
      """
      mkdir small; export -f await
      unshare --mount bash -ec '
        mount -t tmpfs -o size=256k none small
        fill() { cat /dev/zero >small/filler 2>/dev/null || true; }
        shark record -o small/a.shk --window 60s -- ./shares 600 2>log & recorder=$!
        fill; has_run() { read -r nanoseconds _ </proc/$(pgrep -xP $recorder shares)/schedstat && ((nanoseconds > 200000000)); }
        await has_run
        if shark control snapshot first --pid $recorder 2>refusal; then exit 1; fi
        rm small/filler; shark control snapshot second --pid $recorder
        fill; if shark control finish --pid $recorder 2>>refusal; then exit 1; fi
        rm small/filler; wait $recorder; cp small/*.shk .'
      """)
    #expect(
      try work.read("refusal").ranges(of: "kept in memory").count == 2 && !work.read("log").contains("still opens"))
    let counts = try ["a_first", "a_second", "a"].map { try work.stacks(of: $0 + ".shk").count("main") }
    #expect(counts[0] > 100 && counts == counts.sorted())
  }
}
