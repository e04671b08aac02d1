import Foundation
import Testing

let hasUprobes = canTrace && FileManager.default.fileExists(atPath: "/sys/bus/event_source/devices/uprobe")

@Suite struct ProbedHeapTests {
  let work: Workspace
  init() throws { work = try Workspace() }

  private func checkTheUsualShape() throws {
    #expect(
      try work.heap("live-bytes", "leak", "grow", "every_form", "spike", "pair") == [1_234_000, 70_001, 700, 0, 0])
    #expect(try work.heap("count", "grow", "pair") == [8, 1000] && work.heap("temporary", "pair") == [1000])
    #expect(try work.stacks().count("main", "leak") == 1000)
  }

  @Test(.enabled(if: hasUprobes, "uprobes need root")) func aRunningProcessIsTracedAndGetsNothingLoaded() throws {
    try work.build("heap")
    try work.run(
      """
      ./heap wait & target=$!; await test -e ready
      shark record -o a.shk --config malloc-trace --pid $target 2>log & await grep -q recording log
      grep -c libshark /proc/$target/maps >loaded || true; touch go; wait $target; wait
      """)
    try checkTheUsualShape()
    #expect(try work.read("loaded") == "0\n")
  }

  @Test(.enabled(if: hasUprobes, "uprobes need root")) func aStaticProgramIsTracedAndCanStartThreads() throws {
    try work.build("heap", "-static 2>/dev/null")
    try work.traceHeap("./heap")
    try checkTheUsualShape()
    try work.traceHeap("./heap pairs 100000 2")
    #expect(try work.json("report a.shk").quality.anomalies.threads_probed_late.number == 2)
  }

  @Test func withoutPrivilegesItSaysWhatWouldWork() throws {
    try work.build("heap", "-static 2>/dev/null")
    let refusal = try work.attempt("\(asOrdinaryUser) shark record --config malloc-trace -- ./heap")
    #expect(refusal.status == 125 && refusal.errors.contains("page-faults"))
  }
}
