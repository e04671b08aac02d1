import SharkModel
import SharkSystem
import Testing

@testable import SharkCollector

@Suite struct PtraceSamplerTests {
  private let period = Nanoseconds.milliseconds(2)
  private let tick = Nanoseconds.milliseconds(4)

  private func parse<Result>(_ text: String, with read: (ProcText) -> Result) -> Result {
    Array(text.utf8).withUnsafeBytes { read(ProcText($0)) }
  }

  @Test func statIsReadPastAnyName() throws {
    let line =
      "77 (a) b) R 76 1 1 0 -1 4194372 9 0 0 0 1 2 0 0 20 0 1 0 5 6 7 8 4096 8192 140000 0 0 0 0 0 0 0 0 0 17 3 0 0\n"
    let stat = try #require(parse(line, with: ThreadStat.init))
    #expect(stat.name == Array("a) b".utf8) && stat.parent == 76 && stat.exitSignal == 17 && stat.cpu == 3)
    #expect(stat.program.codeStart == 4096 && stat.program.stackStart == 140_000 && stat.isForked && stat.isExiting)
  }

  @Test(arguments: [(40, 200, true), (40, 2000, false), (8, 20, false)] as [(Int64, Int64, Bool)])
  func aBlindStretchIsSaidWhereItIsMuchOfTheRun(stretch: Int64, run: Int64, isSaid: Bool) {
    let books = SamplerBooks(watchedTime: .milliseconds(run), longestBlindStretch: .milliseconds(stretch))
    #expect(books.wasBlinded == isSaid && books.warnings.contains { $0.contains("long stretches") } == isSaid)
  }

  @Test func aBlockedSignalIsNotWaiting() {
    func details(blocked: String) -> ThreadDetails {
      let text =
        "Name:\tState: Z\nState:\tR (running)\nTgid:\t7\nTracerPid:\t9\nVmExe:\t  8 kB\nVmLib:\t 30 kB\nSigPnd:\t0000\n"
        + "ShdPnd:\t0a00\nSigBlk:\t\(blocked)\nvoluntary_ctxt_switches:\t4\nnonvoluntary_ctxt_switches:\t11\n"
      return parse(text, with: ThreadDetails.init)
    }
    let one = details(blocked: "0200")
    #expect(one.isRunnable && one.pid == 7 && one.tracer == 9 && one.codeSize == 38 && one.departures == 15)
    #expect(one.hasSignal && !details(blocked: "0e00").hasSignal)
  }

  @Test func presenceRecoversFromAnArrivalThatTheKernelMissed() {
    var presence = Presence()
    func isOnCPU(arrivals: Int64, departures: Int64, milliseconds: Int64) -> Bool {
      var times = SchedulerTimes()
      times.arrivals = arrivals
      times.onCPU = .milliseconds(milliseconds)
      return presence.isOnCPU(departures: departures, times: times)
    }
    #expect(
      isOnCPU(arrivals: 5, departures: 4, milliseconds: 1) && !isOnCPU(arrivals: 5, departures: 5, milliseconds: 2))
    // Seen off its CPU.
    #expect(
      !isOnCPU(arrivals: 6, departures: 7, milliseconds: 3) && isOnCPU(arrivals: 7, departures: 7, milliseconds: 4))
    // Never seen off it.
    #expect((5...8).map { isOnCPU(arrivals: 8, departures: 9, milliseconds: $0) } == [false, false, true, true])
  }

  /// Here a look is late half of the time in the second half of a tick, and then runs at the next tick.
  @Test(arguments: 1...5) func looksCoverATickEvenlyThoughSomeAreLate(seed: Int) {
    var random = SeededGenerator(state: UInt64(seed))
    var schedule = LookSchedule(
      period: period, tick: tick, from: .zero, generator: SeededGenerator(state: UInt64(seed + 9)))
    var inSecondHalf = 0
    var count = 0
    while count < 10_000 {
      let phase = schedule.next.count % tick.count
      let wait = Nanoseconds(phase > tick.count / 2 && Bool.random(using: &random) ? tick.count - phase : 0)
      let now = schedule.next + wait
      if schedule.judge(wait: wait, at: now) == .tryAgain { continue }
      count += 1
      if now.count % tick.count > tick.count / 2 { inSecondHalf += 1 }
      schedule.advance(at: now, isCrowded: false)
    }
    #expect((4700...5200).contains(inSecondHalf))
  }

  @Test func aSamplerThatIsAlwaysLateStillLooks() {
    var schedule = LookSchedule(period: period, tick: tick, from: .zero, generator: SeededGenerator(state: 1))
    #expect(schedule.judge(wait: .zero, at: schedule.next) == .onTime)
    let verdicts = (0..<20).map { _ in schedule.judge(wait: period, at: schedule.next + period) }
    #expect(verdicts.prefix(10).allSatisfy { $0 == .tryAgain } && verdicts.dropFirst(10).allSatisfy { $0 == .late })
  }

  @Test(arguments: 1...5, [0.5, 1, 3]) func weightsAddUpToTheAccountedTime(seed: Int, timePerSample: Double) {
    var random = SeededGenerator(state: UInt64(seed))
    var debt = CPUDebt()
    var accounted = Nanoseconds.zero
    var weighed = Nanoseconds.zero
    for _ in 0..<2000 {
      let used = Nanoseconds(Int64(Double(period.count) * timePerSample * .random(in: 0.5...1.5, using: &random)))
      debt.add(used)
      accounted += used
      weighed += debt.takeWeight(ofSamples: 1, gap: period)
    }
    #expect(abs((accounted - weighed).count) < accounted.count / 200)
  }

  @Test func aLongCallGetsItsTimeAndAnUnwatchedStretchGoesToNoOne() {
    var debt = CPUDebt()
    debt.add(.milliseconds(99))
    #expect(debt.takeWeight(ofSamples: 50, gap: period) == .milliseconds(100))
    debt.add(.seconds(10))
    let later = (0..<100).map { _ in
      debt.add(period)
      return debt.takeWeight(ofSamples: 1, gap: period)
    }
    #expect(later.reduce(.zero, +) < .milliseconds(280))
  }
}
