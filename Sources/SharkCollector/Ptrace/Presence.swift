import SharkModel
import SharkSystem

/// Tells a thread that is on a CPU from one that waits for one, which `/proc` shows alike: it has arrived on a CPU once
/// more than it has left one. Where a preempted thread stands is no fair sample, since the scheduler chose that place.
struct Presence {
  /// Arrivals less departures, off a CPU. The kernel misses an arrival where it preempts a thread that is about to sleep.
  private var balance: Int64 = 0
  private var last: (departures: Int64, cpuTime: Nanoseconds)?
  /// The looks in a row at which it had kept running, against what `balance` says.
  private var streak = 0

  mutating func isOnCPU(departures: Int64, times: SchedulerTimes) -> Bool {
    let difference = times.arrivals - departures
    let hasKeptRunning = last.map { $0.departures == departures && $0.cpuTime < times.onCPU } ?? false
    last = (departures, times.onCPU)
    // It may have left between the two readings, so only a second look like that counts.
    streak = hasKeptRunning && difference == balance ? streak + 1 : 0
    balance = min(balance, streak > 1 ? difference - 1 : difference)
    return difference > balance
  }
}
