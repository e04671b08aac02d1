import Glibc
import SharkModel
import SharkPerf
import SharkSystem

/// Every perf event of a recording, and the rings that they write to.
final class EventSet {
  private struct Watch {
    var timers: [PerfEvent] = []
    var others: [PerfEvent] = []
    /// The thread's own CPU time. On kernels before 6.12 this event, which is not inherited, also keeps the kernel
    /// from swapping the thread's timers with those of its children.
    var clock: PerfEvent?
  }

  let period: Nanoseconds
  let timer: Timer
  let rings: RingSet
  private var watches: [Int32: Watch] = [:]

  init(options: RecordingOptions) throws(Failure) {
    period = try Timer.period(for: options)
    rings = try RingSet(options: options)
    timer = try Timer(period: period, stackBytes: rings.stackBytes)
  }

  /// The descriptors that watching one thread takes.
  var descriptorsPerThread: Int { 2 * rings.cpus.count + 1 }

  /// Follows a thread and all that it starts from now on. Its timers stay off until `setSampling`, or its `exec`.
  func watch(_ task: TaskID, samplingFromExec: Bool = false) throws(SystemError) {
    var watch = Watch()
    for ring in rings.cpus {
      let tracker = try PerfEvent(
        EventAttributes.tracker.disabled(inherited: true), on: .thread(task.tid), cpu: ring.cpu)
      try tracker.write(to: ring.tasks)
      try tracker.enable()
      let sampler = try PerfEvent(
        timer.attributes.disabled(inherited: true, untilExec: samplingFromExec), on: .thread(task.tid), cpu: ring.cpu)
      try sampler.write(to: ring.samples)
      watch.others.append(tracker)
      watch.timers.append(sampler)
      // An exiting task writes its counts from whichever CPU it is on, and the kernel serialises that only among the
      // copies of one event. So one thread's descendants report, and the CPU time of any others is unknown.
      guard watches.isEmpty else { continue }
      let accounts = try PerfEvent(.cpuTimeOfDescendants, on: .thread(task.tid), cpu: ring.cpu)
      try accounts.write(to: ring.accounts)
      watch.others.append(accounts)
    }
    watch.clock = try PerfEvent(.cpuTime, on: .thread(task.tid), cpu: nil)
    watches[task.tid] = watch
  }

  func setSampling(_ isOn: Bool) throws(Failure) {
    try attempt("switch sampling \(isOn ? "on" : "off")") { () throws(SystemError) in
      for watch in watches.values {
        for event in watch.timers { try isOn ? event.enable() : event.disable() }
      }
    }
  }

  /// The CPU time of a watched thread. It is given once, because a later thread may have the same ID.
  func takeCPUTime(of tid: Int32) -> Nanoseconds? {
    watches[tid]?.clock.take().flatMap { try? $0.read() }.map { Nanoseconds($0.count) }
  }

  /// The time for which the timers ran, and the samples that they lost. The `inheritors` are threads that were
  /// watched although they had inherited events, which cover them already.
  func totals(without inheritors: Set<Int32>) throws(Failure) -> (time: Nanoseconds, lost: Int64) {
    try attempt("read the timers") { () throws(SystemError) in
      var totals = (time: Nanoseconds.zero, lost: Int64(0))
      for (tid, watch) in watches where !inheritors.contains(tid) {
        for event in watch.timers {
          let (count, lost) = try event.read()
          totals = (totals.time + Nanoseconds(count), totals.lost + lost)
        }
      }
      return totals
    }
  }

  func isWatched(_ tid: Int32) -> Bool { watches[tid] != nil }

  /// Lets go of the target, which then runs as if Shark were not there.
  func close() { watches = [:] }
}
