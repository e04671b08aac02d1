import SharkModel
import SharkPerf
import Synchronization

/// Varies one CPU's timers from sample to sample. A preempted thread is slow for a moment, and by how much depends on where
/// it was, which pulls a steady timer into step with a program's loop.
///
/// The kernel changes the period only of the event that was opened, so this serves the threads that Shark launched or
/// attached to. Later ones inherit the period of that moment, keep it, and have it in their samples as their weight.
final class Dither: Sendable {
  private struct Entry {
    let timer: PerfEvent
    var isVaried = false
  }

  private let period: Nanoseconds
  private let entries = Mutex([Int32: Entry]())

  /// A period differs from the mean by up to this part of it.
  private static let reachDivisor: Int64 = 3

  init(period: Nanoseconds) { self.period = period }

  /// The timers by the threads that they were opened on. Those given before get their steady period back.
  func serve(_ timers: [Int32: PerfEvent]) {
    entries.withLock { entries in
      for entry in entries.values where entry.isVaried { try? entry.timer.restart(period: period) }
      entries = timers.mapValues { Entry(timer: $0) }
    }
  }

  /// `delay` is from the sample to the thread's preemption; nil where it may have run on. A restart forgets that time.
  func noteSample(of tid: Int32, delay: Nanoseconds?) {
    entries.withLock { entries in
      guard let entry = entries[tid] else { return }
      let reach = period.count / Self.reachDivisor
      let varied = delay.flatMap { $0.count < reach ? period + Nanoseconds(.random(in: -reach...reach)) - $0 : nil }
      guard varied != nil || entry.isVaried else { return }
      // A timer that refuses keeps its period, which is only less random.
      try? entry.timer.restart(period: varied ?? period)
      entries[tid]?.isVaried = varied != nil
    }
  }
}
