import Glibc
import SharkConvert
import SharkModel
import SharkPerf
import SharkRuntimes
import SharkSystem
import Synchronization

/// A thread that stays on one CPU and is woken by each of its samples, so that it preempts the sampled thread. It reads that
/// thread's Python frames or Swift tasks, and keeps them only if the thread has not run since the sample.
final class PinnedReader: Sendable {
  struct Result: Sendable {
    let reading: SampleReading
    let chain: PythonChain
  }

  /// It is ignored by default, so a stray one is harmless.
  static let signal = SIGURG
  let cpu: Int32
  let dither: Dither
  private let ring: RingSet.Ring
  private let targets: PinnedTargets
  private let wakeDrain: @Sendable () -> Void
  private let ownTID = Atomic(Int32(0))
  private let isStopping = Atomic(false)
  private let results = Mutex([Result]())

  /// The scheduler lets a waking thread with a shorter slice preempt the running one. This is the shortest.
  private static let slice = Nanoseconds.microseconds(100)
  /// The top of the stack must still be as the sample copied it.
  private static let comparedStackBytes = 512
  /// Past this share of its ring, the drain is woken.
  private static let watermarkDivisor = 4

  init(ring: RingSet.Ring, period: Nanoseconds, targets: PinnedTargets, wakeDrain: @escaping @Sendable () -> Void) {
    cpu = ring.cpu
    dither = Dither(period: period)
    self.ring = ring
    self.targets = targets
    self.wakeDrain = wakeDrain
  }

  /// Nil until it has started, and where it may not run on its CPU.
  var tid: Int32? {
    let tid = ownTID.load(ordering: .acquiring)
    return tid == 0 ? nil : tid
  }

  func takeResults() -> [Result] { results.withLock { exchange(&$0, with: []) } }

  func stop() {
    isStopping.store(true, ordering: .releasing)
    if let tid { OwnSignal.send(Self.signal, to: tid) }
  }

  func run(started: SharkSystem.Semaphore) {
    let wakeUp = OwnSignal(Self.signal)
    let pinnedTID = Placement.pinCurrentThread(to: cpu)
    WorkerThread.setSliceOfCurrent(Self.slice)
    let walker = OutsideWalker()
    var judge = PreemptionJudge()
    var position = ring.buffer.end
    ownTID.store(pinnedTID ?? 0, ordering: .releasing)
    started.signal()
    while pinnedTID != nil {
      wakeUp.wait()
      if isStopping.load(ordering: .acquiring) { return }
      ring.buffer.peekAtLatestSample(since: &position) { bytes in
        guard let record = try? ring.layout.decode(bytes), let result = read(record, walker: walker, judge: &judge)
        else { return }
        walker.noteUse(of: result.chain)
        results.withLock { $0.append(result) }
      }
      if ring.buffer.waitingBytes > ring.buffer.size / Self.watermarkDivisor { wakeDrain() }
    }
  }

  private func read(_ record: PerfRecord, walker: OutsideWalker, judge: inout PreemptionJudge) -> Result? {
    var delay: Nanoseconds?
    defer { dither.noteSample(of: record.task.tid, delay: delay) }
    guard case .sample(let sample) = record.body, let target = targets.target(for: record.task) else { return nil }
    let raw = SampleFormat.native.sample(from: sample)
    let position = target.switches.position
    guard let counter = raw.programCounter, let stackPointer = raw.stackPointer,
      let preempted = target.switches.preemption(before: position), judge.accepts(delay: preempted - record.time)
    else { return nil }
    delay = preempted - record.time

    let found = walker.walk(record.task, ownTID: target.ownTID, in: target.runtime, salt: target.salt)
    if walker.isDenied { targets.noteDenial(of: record.task.pid) }
    let top = UnsafeRawBufferPointer(rebasing: raw.stack.prefix(Self.comparedStackBytes))
    guard let found, walker.holds(top, at: stackPointer, of: record.task.tid), target.switches.position == position
    else { return nil }
    let reading = SampleReading(
      time: record.time, order: .same, programCounter: counter, stackPointer: stackPointer, found: found.reading)
    return Result(reading: reading, chain: found.chain)
  }
}
