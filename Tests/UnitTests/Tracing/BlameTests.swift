import SharkAnalysis
import SharkBinary
import SharkModel
import SharkPerf
import Testing

@Suite struct BlameTests {
  @Test(arguments: 0..<20) func eachMomentOfAWaitGoesToTheNextRelease(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let releases = (0..<10).map { _ in Int64.random(in: 0...200, using: &random) }.sorted()
    var blame = LockBlame(releases: releases)
    var expected = releases.map { _ in Int64(0) }
    var total: Int64 = 0
    for _ in 0..<15 {
      let start = Int64.random(in: 0...200, using: &random)
      let wait = start..<start + .random(in: 0...80, using: &random)
      blame.add(wait: wait, wasWoken: .random(using: &random))
      total += Int64(wait.count)
      for moment in wait {
        if let next = releases.firstIndex(where: { $0 > moment }), releases[next] <= wait.upperBound {
          expected[next] += 1
        }
      }
    }
    #expect(blame.byRelease == expected)
    #expect(expected.reduce(blame.waking + blame.unknown, +) == total)
  }

  @Test(arguments: 0..<30) func aCriticalPathCoversItsRootOnce(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    var processes = [RecordedProcess(run: RunID(0), pid: 1, name: "root")]
    for pid in Int32(2)...30 {
      var process = RecordedProcess(run: RunID(0), pid: pid, name: "child")
      process.parent = ProcessID(Int.random(in: processes.indices, using: &random))
      let start = (processes[process.parent].start ?? .zero) + Nanoseconds(.random(in: 0...300, using: &random))
      process.start = start
      process.end = pid % 7 == 0 ? nil : start + Nanoseconds(.random(in: 0...400, using: &random))
      processes.append(process)
    }
    let steps = CriticalPath(of: processes, during: .zero..<Nanoseconds(1000)).steps
    #expect(steps.map(\.times.lowerBound) + [Nanoseconds(1000)] == [.zero] + steps.map(\.times.upperBound))
    for step in steps {
      #expect(step.times.lowerBound >= processes[step.process].start ?? .zero)
      #expect(step.times.upperBound <= processes[step.process].end ?? .never)
    }
  }

  @Test func theOperandsOfAStaticProbeAreFetchedOrUnknown() throws {
    let syntax = try #require(Architecture.amd64.probeSyntax)
    let operands = [
      "-4@%edi", "8@-80(%rbp)", "1@%r9b", "2@(%rax)", "-4@$-1", "8@(%rax,%rbx,8)", "8@count(%rip)", "3@%eax", "@",
    ]
    #expect(
      operands.map { syntax.operand(ofStaticProbe: $0)?.fetch } == [
        "%di", "-80(%bp)", "%r9", "+0(%ax)", "\\18446744073709551615", nil, nil, nil, nil,
      ])
    #expect(syntax.operand(ofStaticProbe: "-4@%eax")?.value(in: 0x7_FFFF_FFFE) == -2)
    #expect(syntax.operand(ofStaticProbe: "2@%ax")?.value(in: -1) == 0xFFFF)
  }

  @Test func aNoteThatIsCutAnywhereGivesNoFalseProbe() {
    var note: [UInt8] = []
    let body =
      [0x1000, 0x2000, 0].flatMap { word in withUnsafeBytes(of: UInt64(word), Array.init) }
      + "shop\0sold\08@%rax\0\0\0\0".utf8
    for word in [8, body.count, 3] { note += withUnsafeBytes(of: UInt32(word), Array.init) }
    note += Array("stapsdt\0".utf8) + body
    for length in 0...note.count {
      let found = Array(note.prefix(length)).withUnsafeBytes { StaticProbe.all(inNotes: $0, base: 0x2100) }
      #expect(found.map { "\($0.name) \($0.address.value)" } == (length == note.count ? ["sold \(0x1100)"] : []))
    }
  }
}
