import SharkBinary
import SharkModel
import SharkPerf
import Testing

@testable import SharkCollector
@testable import SharkConvert

/// A time profile of hand-written rings.
private final class Bench {
  let pipeline: Pipeline
  let tally = AgentSampleTally()
  let queue: RecordQueue

  init(workers: Int = 0, admission: Admission = Admission()) throws {
    pipeline = Pipeline(admission: admission)
    let reader = TimerReader(
      into: .series(pipeline.sampleWriter(for: .timeProfile(period: Nanoseconds(10)))), period: Nanoseconds(10),
      filter: RecordFilter(tasks: pipeline.tasks), agentSamples: tally, in: pipeline)
    queue = RecordQueue(readers: [.samples: reader], tasks: pipeline.tasks, pool: try UnwindPool(workerCount: workers))
  }

  func run(_ loads: RingLoad..., upTo horizon: Int64 = Nanoseconds.never.count) {
    for load in loads { queue.add(load) }
    queue.release(upTo: Nanoseconds(horizon))
    queue.deliver(upTo: Nanoseconds(horizon))
  }

  func map(_ name: String, at address: UInt64, in pid: Int32, time: Int64) {
    let region = MappedRegion(
      range: RuntimeAddress(address)..<RuntimeAddress(address + 0x1000), fileOffset: 0x1000, path: name)
    let mapping = pipeline.tasks.code.mapping(of: region, from: .image(.withNoRules(name)))
    queue.add(.map(TaskID(pid: pid, tid: pid), region), mapping: mapping, at: Nanoseconds(time))
  }

  /// The ledger of a run that ends at `time`.
  func ledger(endingAt time: Int64) -> Ledger {
    var run = Run()
    run.duration = Nanoseconds(time)
    run.ledger = queue.gaps.ledger
    run.marks = queue.gaps.marks(since: .zero)
    run.enterGapsInLedger()
    return run.ledger
  }

  /// Each sample as the images of its frames, from the root.
  func stacks() -> [[String]] {
    let session = pipeline.finishSession()
    return session.series[0].events.stacks.map { stack in
      session.stacks.path(to: stack).map { session.frames[$0].image }.filter(\.exists).map { session.images[$0].path }
    }
  }
}

@Suite struct RecordQueueTests {
  @Test func recordsWaitForTheHorizonAndComeInTimeOrder() throws {
    let bench = try Bench()
    bench.run(RingLoad([.sample(at: 10), .sample(at: 50)]), RingLoad([.sample(at: 20)], cpu: 1), upTo: 30)
    #expect(bench.pipeline.eventCount == 2)
    bench.run(RingLoad([.sample(at: 40)], cpu: 1))
    #expect(bench.pipeline.finishSession().series[0].events.times == [10, 20, 40, 50])
  }

  @Test func throttlesAndRecordsThatDoNotDecodeAreCounted() throws {
    let bench = try Bench()
    bench.run(RingLoad([.sample(at: 10), .garbage, .throttle(at: 20), .sample(at: 30)]))
    #expect(bench.queue.ledger.counts == [.throttles: 1, .malformedRecords: 1] && bench.pipeline.eventCount == 2)
  }

  @Test func aFullRingIsAGapUntilTheKernelHasHadItsSay() throws {
    let bench = try Bench()
    bench.run(RingLoad([.sample(at: 10)], fullUntil: 100), RingLoad([.sample(at: 10)], cpu: 1, fullUntil: 100))
    #expect(bench.ledger(endingAt: 5) == Ledger())
    #expect(bench.ledger(endingAt: 50).counts == [.fullRings: 2])
    // One ring turns out to have dropped nothing.
    bench.run(RingLoad([.sample(at: 110)], cpu: 1))
    #expect(bench.ledger(endingAt: 200).counts == [.fullRings: 1])
    bench.run(RingLoad([.lost(7, at: 121), .sample(at: 120)]))
    #expect(bench.ledger(endingAt: 200).counts == [.lostSamples: 7])
    #expect(bench.queue.gaps.marks(since: .zero).map(\.detail) == ["CPU 0 dropped 7 samples"])
  }

  @Test(arguments: [0, 3]) func theKernelsOwnCountSettlesAGapThatNoRecordFollowed(count: Int64) throws {
    let bench = try Bench()
    bench.run(RingLoad([.sample(at: 10)], fullUntil: 100))
    bench.queue.gaps.settle(.lostSamples, unannounced: count)
    #expect(bench.ledger(endingAt: 200).counts == (count == 0 ? [:] : [.lostSamples: count]))
  }

  @Test(arguments: [false, true]) func whatATimerLostWithRoomInItsRingWasNeverTaken(wasFull: Bool) throws {
    let bench = try Bench()
    bench.run(wasFull ? RingLoad([.sample(at: 10)], fullUntil: 100) : RingLoad([.sample(at: 10)]))
    bench.queue.gaps.settle(.lostSamples, unannounced: 3, isOfTimer: true)
    let ledger = bench.ledger(endingAt: 200)
    #expect(ledger.counts == [wasFull ? .lostSamples : .skippedPeriods: 3] && ledger.lostCount == 3)
    #expect(ledger.gaps(withSignposts: true).isEmpty != wasFull)
  }

  @Test(arguments: [(9, 0), (30, 20)] as [(Int64, Int64)])
  func samplesThatAnAgentTookAreNoLoss(dropped: Int64, lost: Int64) throws {
    let bench = try Bench()
    bench.run(RingLoad([.sample(at: 10)], fullUntil: 100))
    for _ in 0..<9 { bench.tally.noteAgentSample(of: ThreadID(0), weight: Nanoseconds(10), onCPU: 0) }
    bench.run(RingLoad([.lost(dropped, at: 121), .sample(at: 120)]))
    #expect(bench.ledger(endingAt: 200).counts == (lost == 0 ? [:] : [.lostSamples: lost]))
  }

  @Test func theLimitIsExact() throws {
    let bench = try Bench(workers: 2, admission: Admission(limit: 150))
    bench.map("a", at: 0x1000, in: 1, time: 0)
    bench.run(RingLoad((1...400).map { .sample(at: $0) }))
    #expect(bench.stacks() == Array(repeating: ["a"], count: 150))
  }

  /// Random mappings, forks and execs among the samples of 8 rings, against a dictionary of what each process has mapped.
  @Test(arguments: 0..<6 as Range<UInt64>, [0, 3]) func eachSampleMeetsTheCodeOfItsOwnMoment(seed: UInt64, workers: Int)
    throws
  {
    var generator = SeededGenerator(state: seed)
    let bench = try Bench(workers: workers)
    var mapped: [Int32: [UInt64: String]] = [1: [:]]
    var expected: [[String]] = []
    var rings = [[RingRecord]](repeating: [], count: 8)
    for time in Int64(1)...1500 {
      let pid = Int32.random(in: 1...Int32(mapped.count), using: &generator)
      let task = TaskID(pid: pid, tid: pid)
      let leaf = UInt64.random(in: 1...3, using: &generator) << 12
      let caller = UInt64.random(in: 1...3, using: &generator) << 12
      switch Int.random(in: 0..<100, using: &generator) {
      case 0:
        let child = Int32(mapped.count + 1)
        bench.queue.add(.fork(TaskID(pid: child, tid: child), parent: task), mapping: nil, at: Nanoseconds(time))
        mapped[child] = mapped[pid]
      case 1:
        bench.queue.add(.exec(task, name: "next"), mapping: nil, at: Nanoseconds(time))
        mapped[pid] = [:]
      case 2..<15:
        bench.map("image \(time)", at: leaf, in: pid, time: time)
        mapped[pid]?[leaf] = "image \(time)"
      default:
        // Code with no rules is unwound by its frame pointer, as far as that leads to code.
        rings[.random(in: 0..<8, using: &generator)].append(
          .sample(at: time, pid: pid, counter: leaf, stack: [0, caller + 8]))
        expected.append(mapped[pid]?[leaf].map { [mapped[pid]?[caller], $0].compactMap { $0 } } ?? [])
      }
      guard time % 500 == 0 else { continue }
      for (cpu, records) in rings.enumerated() { bench.queue.add(RingLoad(records, cpu: Int32(cpu))) }
      rings = rings.map { _ in [] }
      bench.run(upTo: time - 20)
    }
    bench.run()
    #expect(bench.stacks() == expected)
  }

  @Test func aSampleThatWasUnwoundInAnotherAddressSpaceIsUnwoundAgain() throws {
    let bench = try Bench(workers: 1)
    bench.map("leaf", at: 0x1000, in: 1, time: 0)
    // The forecast knows nothing of what an action does.
    bench.queue.add(at: Nanoseconds(1)) { [tasks = bench.pipeline.tasks] in
      let region = MappedRegion(
        range: RuntimeAddress(0x2000)..<RuntimeAddress(0x3000), fileOffset: 0x1000, path: "caller")
      let mapping = tasks.code.mapping(of: region, from: .image(.withNoRules("caller")))
      tasks.handle(.map(TaskID(pid: 1, tid: 1), region), at: .zero, mapping: mapping)
    }
    bench.run(RingLoad((2..<202).map { .sample(at: $0, stack: [0, 0x2008]) }))
    #expect(bench.stacks() == Array(repeating: ["caller", "leaf"], count: 200))
  }
}
