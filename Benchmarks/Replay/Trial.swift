import SharkCollector
import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// One replay, from cold caches, on the CPUs that the calling thread may use. It copies the samples as the drain thread
/// does, orders, unwinds, interns and joins them, and makes the updates of a session. It names and writes nothing.
struct Trial {
  private(set) var sampleCount = 0
  private(set) var time = Nanoseconds.zero
  /// Of each sample's stack, in order. It must not depend on the number of threads.
  private(set) var digest: UInt64 = 0

  private static let ringCount = 64
  private static let samplesOfEachRing = 1024
  /// Rings of 2 MB wake the recorder at this many full samples.
  private static let samplesOfEachLoad = 8
  private static let harvestsAhead = 2
  private static let firstThread: Int32 = 1 << 22

  init(of tape: Tape) throws(SystemError) {
    let pipeline = Pipeline(origin: .zero, admission: Admission(), inspector: NoInspector(), search: SymbolSearch())
    for (task, region) in tape.mappings {
      let mapping = pipeline.tasks.code.mapping(of: region, in: task, mappedAt: nil)
      pipeline.tasks.handle(.map(task, region), at: .zero, mapping: mapping)
    }
    let reader = TimerReader(
      into: .series(pipeline.sampleWriter(for: .timeProfile(period: Tape.period))), period: Tape.period,
      filter: RecordFilter(tasks: pipeline.tasks), agentSamples: AgentSampleTally(), in: pipeline)
    let pool = try UnwindPool(workerCount: UnwindPool.usefulWorkerCount)
    let queue = RecordQueue(readers: [.samples: reader], tasks: pipeline.tasks, pool: pool)

    let start = Nanoseconds.now
    let room = Semaphore()
    for _ in 0..<Self.harvestsAhead { room.signal() }
    let harvests = try Self.startDrain(of: tape, room: room)
    while let waiting = harvests.receive() {
      for (loads, horizon) in waiting {
        for load in loads { queue.add(load) }
        queue.release(upTo: horizon)
        queue.deliver(upTo: horizon)
        room.signal()
      }
    }
    let update = pipeline.takeOutput(after: .zero, isFinal: true, endingSegment: true).update
    time = .now - start
    sampleCount = pipeline.eventCount
    digest = update.events.flatMap(\.table.stacks).reduce(UInt64(update.joins.count)) {
      $0 &* 31 &+ UInt64($1.rawValue)
    }
  }

  /// Each ring plays its own stretch of the tape, as a thread of its own.
  private static func startDrain(of tape: Tape, room: Semaphore) throws(SystemError)
    -> Channel<(loads: [RingLoad], horizon: Nanoseconds)>
  {
    let harvests = try Channel<(loads: [RingLoad], horizon: Nanoseconds)>()
    _ = try WorkerThread(name: "replay-drain") {
      let arena = RecordArena()
      for first in stride(from: 0, to: samplesOfEachRing, by: samplesOfEachLoad) {
        room.wait()
        let horizon = Nanoseconds(Int64(first + samplesOfEachLoad) * Tape.period.count)
        let loads = (0..<ringCount).map { ring in
          let records = RecordBatch(layout: Tape.attributes.layout, arena: arena) { visit in
            for step in first..<first + samplesOfEachLoad {
              let time = Nanoseconds(Int64(step) * Tape.period.count + Int64(ring))
              tape.withSample(
                at: ring * tape.sampleCount / ringCount + step, thread: firstThread + Int32(ring), time: time, visit)
            }
            return false
          }
          return RingLoad(records, of: .samples, cpu: Int32(ring), emptiedAt: horizon)
        }
        harvests.send((loads, horizon))
      }
      harvests.close()
    }
    return harvests
  }
}
