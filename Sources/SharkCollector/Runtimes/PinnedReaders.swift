import SharkConvert
import SharkModel
import SharkSystem

/// A `PinnedReader` for each CPU. They are woken only while some process of the target runs Python or Swift tasks.
final class PinnedReaders {
  private let readers: [Int32: PinnedReader]
  private var threads: [WorkerThread] = []
  private let events: EventSet
  private let drain: Drain
  private var isOn = false

  private static let stackBytes = 1 << 20

  /// A CPU whose reader cannot be started has its samples' frames counted as unknown.
  init(events: EventSet, drain: Drain, targets: PinnedTargets) {
    self.events = events
    self.drain = drain
    let all = events.rings.all.filter { $0.kind == .samples }.map {
      PinnedReader(ring: $0, period: events.period, targets: targets, wakeDrain: drain.wake)
    }
    let started = SharkSystem.Semaphore()
    threads = all.compactMap { reader in
      try? WorkerThread(name: "shark-pinned", stackBytes: Self.stackBytes) { reader.run(started: started) }
    }
    for _ in threads { started.wait() }
    readers = Dictionary(uniqueKeysWithValues: all.filter { $0.tid != nil }.map { ($0.cpu, $0) })
  }

  func setOn(_ isOn: Bool) {
    guard exchange(&self.isOn, with: isOn) != isOn else { return }
    for (cpu, timer) in events.samplingTimers {
      guard let tid = readers[cpu]?.tid else { continue }
      // A timer that cannot signal costs only a runtime's frames, and the report counts those that are missing.
      try? isOn ? timer.signalSamples(to: tid, with: PinnedReader.signal) : timer.stopSignalling()
    }
    for (cpu, reader) in readers { reader.dither.serve(isOn ? events.variableTimers(onCPU: cpu) : [:]) }
    drain.leaveSamples(ofCPUs: isOn ? Set(readers.keys) : [])
  }

  func receive(into readings: ReadingQueue, codes: PythonCodeTable) {
    for (cpu, reader) in readers {
      for result in reader.takeResults() {
        codes.add(newCodeOf: result.chain)
        readings.add(result.reading, onCPU: cpu)
      }
    }
  }

  func stop() {
    setOn(false)
    guard !threads.isEmpty else { return }
    for reader in readers.values { reader.stop() }
    for thread in exchange(&threads, with: []) { thread.join() }
  }
}
