import Testing

private let canConfine = isRoot && (try? Workspace().attempt("unshare --net --pid --fork true").status) == 0

/// A process that is out of the recorder's reach is traced if it was forked, and is counted if it cannot be.
@Suite struct ConfinedTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("confined")
  }

  private func expectWhole(leaks: Int = 1000, floods: Int = 0, sourceLocation: SourceLocation = #_sourceLocation) throws
  {
    let stacks = try work.stacks("--weight count")
    #expect(stacks.count { $0.first == "_start" && $0.last == "leak" } == leaks, sourceLocation: sourceLocation)
    #expect(stacks.count("main", "act", "flood") == floods, sourceLocation: sourceLocation)
    try work.run("shark diff a.shk a.shk --weight count --fail-above 0%", sourceLocation: sourceLocation)
  }

  private func expectRefusal(naming cause: String, count: Double = 1, sourceLocation: SourceLocation = #_sourceLocation)
    throws
  {
    let anomalies = try work.json("report a.shk").quality.anomalies
    #expect(anomalies.untraced_programs_and_libraries.number == count, sourceLocation: sourceLocation)
    let gate = try work.attempt("shark diff a.shk a.shk --weight count --fail-above 0%")
    #expect(gate.status == 2 && gate.errors.contains(cause), "\(gate.errors)", sourceLocation: sourceLocation)
  }

  @Test(arguments: ["descriptors=0 fork", "file-size=1 fork", "spare-memory=1000000 fork fork", "fork vfork"])
  func aChildUnderLimitsIsTraced(actions: String) throws {
    try work.traceHeap("./confined \(actions) leak flood")
    try expectWhole(floods: 200_000)
  }

  @Test(
    .enabled(if: canConfine, "namespaces need root"),
    arguments: [
      "network fork", "chroot fork", "nobody fork", "pids fork", "pids fork fork", "clone fork",
      "network pids chroot nobody descriptors=0 file-size=1 fork",
    ])
  func aChildInASandboxIsTraced(actions: String) throws {
    try work.traceHeap("./confined \(actions) leak flood")
    try expectWhole(floods: 200_000)
  }

  @Test(.enabled(if: canConfine, "namespaces need root"))
  func childrenInAPIDNamespaceAreKeptApartAndMayRunPrograms() throws {
    try work.traceHeap("./confined pids fork children=30 exec=./confined leak")
    try expectWhole(leaks: 31_000)
    try work.traceHeap("./confined pids spawn=./confined")
    try expectWhole()
  }

  @Test(.enabled(if: canConfine, "namespaces need root")) func aLibraryLoadedWithoutProcHasItsNames()
    throws
  {
    try work.build("plugin", "-shared -fPIC")
    try work.traceHeap("./confined chroot fork load=./plugin flood")
    #expect(try work.stacks("--weight count").count("main", "act", "load", "allocate") == 1)
  }

  @Test(.enabled(if: canConfine, "namespaces need root"), arguments: ["network", "descriptors=0"])
  func aProgramOutOfReachWaitsForAStoppedRecorder(action: String) throws {
    try work.run(
      """
      shark record -o a.shk --config malloc-trace -- ./confined flood \(action) touch=ready await=go leak flood &
      await test -e ready
      kill -STOP $!; touch go; sleep 1; kill -CONT $!; wait $!
      """)
    try expectWhole(floods: 400_000)
  }

  @Test func aProgramThatGivesUpOnItsRecorderIsCounted() throws {
    try work.run(
      """
      shark record -o a.shk --config malloc-trace -- bash -c './confined descriptors=0 touch=ready await=go flood; touch done' &
      await test -e ready
      kill -STOP $!; touch go; await test -e done; kill -CONT $!; wait $!
      """)
    let gate = try work.attempt("shark diff a.shk a.shk --weight count --fail-above 0%")
    #expect(gate.status == 2 && gate.errors.contains("waited 10 s for Shark"), "\(gate.errors)")
  }

  @Test func childrenOutliveTheirRecorder() throws {
    try work.run(
      """
      shark record -o a.shk --config malloc-trace -- ./confined flood touch=ready await=go children=400 touch=done &
      await test -e ready
      kill -KILL $!; touch go; await test -e done
      """)
  }

  @Test func shellsThatTheCLibraryStartsAreAccountedFor() throws {
    try work.traceHeap("./confined system=true 'system=./confined leak' 'system=exec ./confined leak'")
    try expectWhole(leaks: 2000)
  }

  @Test func callsThatExitCutsShortAreNoLoss() throws {
    for _ in 0..<3 {
      try work.traceHeap("./confined threads=4")
      try work.run("shark diff a.shk a.shk --weight count --fail-above 0%")
    }
  }

  @Test func aFamilyThatRunsOutOfRingsStartsAnother() throws {
    try work.traceHeap("./confined file-size=10000000 exec=./confined children=5")
    try expectWhole(leaks: 5000)
  }

  @Test(arguments: [
    ("spare-memory=1000000 fork use-up-memory leak", "could not map its ring", 1),
    ("file-size=1 exec=./confined leak", "limit on a file's size", 1),
    ("descriptors=4 exec=./confined leak", "two free descriptors", 1),
    ("file-size=5000000 exec=./confined descriptors=0 children=3", "left no ring for it", 3),
    ("jump leak", "out of the allocator", 1),
    ("dlmopen=libm.so.6", "loaded with dlmopen", 1),
    ("'system=exec ./static leak'", "it is static", 1),
    ("raw-exec=/bin/sleep 2", "direct system call", 1),
  ])
  func whatCannotBeTracedIsCountedWithItsCause(actions: String, cause: String, count: Double) throws {
    if actions.contains("static") { try work.run("gcc -O2 -static $P/confined.c -o static 2>/dev/null") }
    try work.traceHeap("./confined \(actions)")
    try expectRefusal(naming: cause, count: count)
  }

  @Test(
    .enabled(if: canConfine, "namespaces need root"),
    arguments: ["exec=./confined leak", "spawn=./confined", "system=true"])
  func aProgramStartedInAnotherNetworkIsCounted(actions: String) throws {
    try work.traceHeap("./confined network \(actions)")
    try expectRefusal(naming: "another network namespace")
  }

  @Test func aWriterThatIsKilledLeavesSlotsThatAreCounted() throws {
    try work.run(
      """
      shark record -o a.shk --config malloc-trace -- bash -c './confined flood touch=ready await=go flood & echo $! >pid; wait; touch done' &
      await 'test -e ready && test -s pid'
      kill -STOP $!; touch go
      # Only its wait for room goes to sleep this often.
      switches() { awk '/^voluntary/ { print $2 }' /proc/$(cat pid)/status; }
      before=$(switches); await '(( $(switches) > before + 2000 ))'
      kill -KILL $(cat pid); await test -e done; kill -CONT $!; wait $!
      """)
    try expectRefusal(naming: "a thread was killed")
  }

  @Test func programsPastTheRecordersOpenFilesAreCounted() throws {
    try work.run(
      """
      ulimit -n 64
      shark record -o a.shk --config malloc-trace -- bash -c '
        for n in {1..70}; do ./confined leak touch=ready$n await=go & done
        for n in {1..70}; do until [ -e ready$n ]; do :; done; done
        ./confined flood; : >go; wait'
      """)
    let report = try work.json("report a.shk --weight count --where size=100")
    let untraced = report.quality.anomalies.untraced_programs_and_libraries.number
    // The last program, which floods, is among the untraced.
    #expect(untraced > 1 && report.total.number == (71 - untraced) * 1000)
    #expect(report.quality.warnings.items.contains { $0.text.contains("Shark had reached its limit on open files") })
  }

  @Test func eachOfManyLibrariesIsNamedInParentAndChild() throws {
    try work.build("plugin", "-shared -fPIC")
    try work.run("for n in $(seq 0 299); do cp plugin plugin$n.so; done")
    try work.traceHeap("./confined load-many=300 descriptors=0 fork load-many=300")
    let rows = try work.json("report a.shk --weight count --only allocate --granularity library").rows.items
    #expect(rows.count { $0["self"].number == 2 && $0.name.text.hasPrefix("plugin") } == 300)
  }
}
