import Foundation
import Testing

@Suite struct SignpostTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("signposts")
  }

  @Test(arguments: ["time-profile", "all-thread-states"] + (canTrace ? ["system-trace"] : []))
  func areCountedInEveryConfig(config: String) throws {
    try work.run(
      "\(config == "system-trace" ? "" : asOrdinaryUser) shark record -o a.shk --config \(config) -- ./signposts")
    let view = try work.json("report a.shk --view signposts")
    #expect(["request", "idle", "job", "child"].map { view.row($0).count.number } == [20, 20, 1, 1])
    #expect(view.row("request").p50.number >= 5e6 && view.row("request").p99.number >= 85e6)
    #expect(view.row("job").maximum.number >= 30e6 && view.row("never").unfinished.number == 1)
    let last = try #require(try work.json("report a.shk --view trace --event request").rows.items.last)
    #expect(last.arguments.items.map(\.number) == [19, -1, 0, 0x1p40])
    #expect(try work.run("shark report a.shk --view timeline --format svg").output.contains("signpost job #7"))
  }

  @Test func scopeAReport() throws {
    try work.record("./signposts")
    let during = try work.stacks("--during request")
    #expect(during.count("between") == 0 && isNear(Double(during.count("usual")), 100, within: 15))
    let slow = try work.stacks("--during request --slower-than 80ms")
    #expect(isNear(Double(slow.count("rare")), 160, within: 20) && slow.count("usual") < 40)
    #expect(try work.stacks("--during job").share("finish_job") > 0.8)
    #expect(try work.attempt("shark report a.shk --during requets").errors.contains("request"))
    #expect(try !work.run("shark report a.shk --during request").output.contains("overlap"))
    try work.record("./signposts overlap")
    #expect(try work.run("shark report a.shk --during request").output.contains("2 of the intervals overlap"))
  }

  @Test func workByAttachAndWithASecondRecorder() throws {
    try work.run(
      """
      ./signposts forever & await test -e ready
      for file in a b; do shark record -o $file.shk --pid $! --duration 300ms; done
      """)
    for file in ["a", "b"] {
      let view = try work.json("report \(file).shk --view signposts")
      #expect(view.row("request").count.number > 10 && view.quality.anomalies.lost_signposts.number.isNaN)
    }
  }

  @Test func makeNoSystemCallWithoutARecorder() throws { #expect(try work.attempt("./signposts strict").status == 0) }

  @Test func areReadOrCountedAsLost() throws {
    try work.record("./signposts burst")
    let view = try work.json("report a.shk --view signposts --weight count")
    let lost = view.quality.anomalies.lost_signposts.number
    #expect(view.total.number + (lost.isNaN ? 0 : lost) == 1_000_000)
  }

  @Test func aSlowOneSavesTheWindow() throws {
    try work.record("./signposts", "--on-slow request=80ms")
    #expect(try work.stacks("--during request --slower-than 80ms", of: "a_slow.shk").share("rare") > 0.7)
    #expect(try work.run("shark report a_slow_002.shk").output.contains("'request' took"))
  }

  @Test func diffComparesTheCostOfEach() throws {
    try work.run("for n in 2 3; do shark record -o $n.shk -- ./signposts steady $n; done")
    #expect(try work.attempt("shark diff 2.shk 3.shk --fail-above 10%").status == 0)
    #expect(try work.attempt("shark diff 2.shk 3.shk --fail-above 10% --per request").status == 1)
    #expect(isNear(try work.json("diff 2.shk 3.shk --per request").whole_run.change.number, 1e6, within: 0.3e6))
  }

  @Test func workFromCPlusPlusAndSwiftInSeveralFiles() throws {
    try work.run(
      """
      I='\(projectRoot)/Sources/CShark/include'
      printf '#include "shark.h"\\nvoid end() { shark_end("both", 1); }\\n' >b.cpp
      printf '#include "shark.h"\\nvoid end(); int main() { shark_begin("both", 1); end(); }\\n' >a.cpp
      g++ -Wall -Wextra -Werror -pedantic -I$I a.cpp b.cpp -o cpp
      printf 'import Shark\\nshark_begin("swift", 0); shark_end4("swift", 0, 1, 2, 3, 4)\\n' >main.swift
      swiftc -O -I $I main.swift -o swift
      shark record -o a.shk -- sh -c './cpp; ./swift'
      """, timeout: 300)
    let view = try work.json("report a.shk --view signposts")
    #expect(["both", "swift"].allSatisfy { view.row($0).count.number == 1 && view.row($0).unfinished.number == 0 })
  }
}
