import SharkAnalysis
import SharkConvert
import SharkModel
import SharkPerf
import SharkSession
import Testing

private struct NoAnswers: ProcessInspector {
  let cpuCount = 2
  let round = 0
  let seesGlobalIDs = true
  func snapshot(of pid: Int32) -> ProcessSnapshot? { nil }
  func cpuTime(of task: TaskID, isNew: Bool) -> Nanoseconds? { nil }
  func memory(of task: TaskID, at address: RuntimeAddress, count: Int) -> [UInt8] { [] }
  func regions(of pid: Int32) -> [MappedRegion] { [] }
  func name(of task: TaskID) -> String? { "outsider" }
  func wasThrottled(_ pid: Int32, during times: Range<Nanoseconds>) -> Bool { false }
  func framePointerHeight(inFunction code: [UInt8], at offset: Int, for architecture: Architecture) -> UInt64? { nil }
  func mayJumpOut(ofFunction code: [UInt8], for architecture: Architecture) -> Bool { true }
}

/// A system trace of threads 1 and 2, written by hand.
private final class Script {
  let tracer: Tracer
  private let pipeline = Pipeline(inspector: NoAnswers())
  private var outputs: [Pipeline.Output] = []

  init() {
    var process = ProcessSnapshot(pid: 1, name: "test")
    process.threads = [(1, "one"), (2, "two")]
    tracer = Tracer(.system, period: .zero, architecture: .amd64, in: pipeline)
    pipeline.tasks.adopt(process)
    tracer.begin(at: .zero)
  }

  func at(_ time: Int64, _ event: TraceEvent, on tid: Int32 = 1, cpu: Int32 = 0) {
    tracer.add(event, of: TaskID(pid: tid > 2 ? tid : 1, tid: tid), cpu: cpu, at: Nanoseconds(time))
  }

  func flush(at time: Int64, endingSegment: Bool = false, isFinal: Bool = false) {
    var (output, run) = (
      pipeline.takeOutput(after: Nanoseconds(time), isFinal: isFinal, endingSegment: endingSegment), Run()
    )
    run.duration = Nanoseconds(time)
    output.update.runs = [(RunID(0), run)]
    outputs.append(output)
  }

  /// What a reader of the file gets.
  func session(endingAt time: Int64) throws -> Session {
    flush(at: time, isFinal: true)
    let bytes = try sessionBytes { writer in
      for (index, output) in outputs.enumerated() {
        if index == 0 || outputs[index - 1].endsSegment { _ = try writer.beginSegment() }
        try writer.write(output.update)
      }
      try writer.finish()
    }
    let file = try SessionFile(bytes: bytes)
    #expect(file.damage == nil)
    return try file.session.loaded()
  }
}

private func enter(_ number: Int64) -> TraceEvent { .callEntry(number: number, arguments: InlineArray(repeating: 0)) }

extension Session {
  /// Each event as "NAME START+DURATION", with a `!` where it was cut short.
  fileprivate func lines(_ kind: TraceSeries) -> [String] {
    guard let series = self[kind], let names = series[.name], let cuts = series[.cut] else { return [] }
    return names.indices.map {
      "\(text(names[$0]) ?? "?") \(series.events.times[$0])+\(series.events.durations[$0])\(cuts[$0] == 1 ? "!" : "")"
    }
  }

  fileprivate func times(_ query: Query = Query()) throws -> ThreadTimes {
    try Profile(self, query).threadTimes(of: [ThreadID(0)]).threads[0]
  }
}

@Suite struct TracerTests {
  private let script = Script()

  @Test func timeGoesToTheInnermostEvent() throws {
    script.at(10, enter(0))
    script.at(20, .faultEntry(address: 4096, isPresent: false, isWrite: true, isInKernel: true))
    script.at(22, .interruptEntry(name: "timer"))
    script.at(25, .interruptExit)
    script.at(30, .faultExit(isMajor: true))
    script.at(40, .switchOut(isPreempted: false))
    script.at(70, .waking(globalID: 1, name: "one", isFromInterrupt: false), on: 9, cpu: 1)
    script.at(75, .switchIn)
    script.at(80, .callExit(number: 0, result: 1))
    let session = try script.session(endingAt: 100)
    let times = try session.times()
    #expect(
      [times.user, times.syscalls, times.faults, times.interrupts, times.blocked, times.runnable] == [
        30, 25, 7, 3, 30, 5,
      ])
    #expect(session.lines(.syscalls) == ["read 10+70"] && session.lines(.waits) == ["I/O 40+30"])
    #expect(session[.waits]?[.waker].flatMap { session.text($0[0]) } == "outsider")
  }

  @Test func anExitAfterAGapIsNotPairedWithTheEntryBeforeIt() throws {
    script.at(10, enter(0))
    script.at(20, .switchOut(isPreempted: false))
    // In the gap, it ran on CPU 1, left that call and blocked in another like it.
    script.tracer.noteGap(onCPU: 1, from: Nanoseconds(30), until: Nanoseconds(60))
    script.at(70, .switchIn)
    script.at(80, .callExit(number: 0, result: 1))
    script.at(85, enter(0))
    script.at(90, .callExit(number: 0, result: 1))
    let session = try script.session(endingAt: 100)
    #expect(session.lines(.syscalls) == ["read 10+20!", "read 85+5"])
    #expect(try session.times().unknown == 40)
  }

  @Test func aWaitThatIsUnderWayIsInTheFileOnce() throws {
    script.at(10, enter(202))
    script.at(20, .switchOut(isPreempted: false))
    script.flush(at: 30)
    script.flush(at: 40, endingSegment: true)
    #expect(try script.session(endingAt: 100).lines(.waits) == ["lock 20+80!"])
  }

  @Test func aWakeUpJustBeforeTheSwitchEndsItsWait() throws {
    script.at(5, .leaving(globalID: 1, state: 1, priority: 120))
    script.at(9, .waking(globalID: 1, name: "one", isFromInterrupt: false), on: 2, cpu: 1)
    script.at(10, .switchOut(isPreempted: false))
    script.at(30, .switchIn)
    let session = try script.session(endingAt: 100)
    #expect(session.lines(.waits) == ["other 10+0"] && session.lines(.runnable) == ["woken 10+20"])
  }

  @Test(arguments: 0..<40) func anyHistoryAddsUpInAnyScope(seed: UInt64) throws {
    var (generator, time, calls, isInCall) = (SeededGenerator(state: seed), Int64(0), 0, false)
    func step(_ event: TraceEvent, on tid: Int32 = 1) {
      time += .random(in: 1...1000, using: &generator)
      script.at(time, event, on: tid, cpu: tid - 1)
    }
    for _ in 0..<200 {
      switch Int.random(in: 0..<5, using: &generator) {
      case 0, 1:
        step(isInCall ? .callExit(number: 1, result: 0) : enter(1))
        (calls, isInCall) = (calls + (isInCall ? 0 : 1), !isInCall)
      case 2:
        step(.switchOut(isPreempted: .random(using: &generator)))
        script.flush(at: time, endingSegment: .random(using: &generator))
        if .random(using: &generator) { step(.waking(globalID: 1, name: "one", isFromInterrupt: false), on: 2) }
        step(.switchIn)
      case 3:
        step(.interruptEntry(name: "timer"))
        step(.interruptExit)
      default:
        step(.faultEntry(address: 0, isPresent: false, isWrite: false, isInKernel: false))
        step(.faultExit(isMajor: false))
      }
    }
    let session = try script.session(endingAt: time + 1)
    #expect(session[.syscalls]?.events.count == calls)
    let whole = try session.times()
    #expect(whole.user + whole.syscalls + whole.faults + whole.interrupts + whole.runnable + whole.blocked == time + 1)

    let edge = Nanoseconds(.random(in: 1..<time, using: &generator))
    var (before, after) = (Query(), Query())
    (before.scope.to, after.scope.from) = (edge, edge)
    let (first, second) = (try session.times(before), try session.times(after))
    #expect(
      first.blocked + second.blocked == whole.blocked && first.running + first.runnable + first.blocked == edge.count)
    #expect(try session.dropping(before: edge).times().blocked == second.blocked)

    var merged = try Script().session(endingAt: 1)
    try merged.merge(session)
    #expect(try SessionFile(bytes: merged.encoded).session.loaded().lines(.waits) == session.lines(.waits))
  }
}
