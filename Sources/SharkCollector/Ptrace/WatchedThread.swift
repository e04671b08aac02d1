import SharkModel
import SharkSystem

/// A thread of the ptrace sampler's target, as it was last seen.
final class WatchedThread {
  let task: TaskID
  let process: WatchedProcess
  let files: ThreadFiles
  var name: [UInt8] = []
  var cpu: Int32 = -1
  /// Nil where it must be looked at whether it has run or not.
  var state: ThreadState?
  var debt = CPUDebt()
  /// The looks that have seen it on a CPU since it was asked to stop, and their time; nil where it is not seized.
  var hits: (count: Int, time: Nanoseconds)?
  /// Its CPU time when the sampler last had it repeat an `exec`.
  var execRepeatedAt: Nanoseconds?
  /// The top of its stack, if its thread pointer is that.
  var stackTop: (threadPointer: UInt64, isTop: Bool)?
  lazy var ownTID = LiveProcess(task.tid).ownID ?? task.tid

  private(set) var times: SchedulerTimes
  /// As of the last look at its state.
  var examinedTimes: SchedulerTimes
  /// What it has used while sampling was on.
  var cpuTime = Nanoseconds.zero
  private(set) var lastChange: Nanoseconds
  private var lastReading: Nanoseconds?
  private var presence = Presence()

  /// What the kernel's count of CPU time can lag by, at its slowest tick.
  private static let longestLag = Nanoseconds.milliseconds(10)

  /// Of a thread that is not new, only the time from now on counts.
  init(_ task: TaskID, in process: WatchedProcess, isNew: Bool) {
    self.task = task
    self.process = process
    files = ThreadFiles(task)
    times = (isNew ? nil : files.times) ?? SchedulerTimes()
    examinedTimes = times
    lastChange = .now
  }

  /// Reads its times again, and returns the CPU time that is new. Nil once it is gone.
  func readTimes() -> Nanoseconds? {
    guard let latest = files.times else { return nil }
    let now = Nanoseconds.now
    // A thread that calls `exec` takes the ID of the main one, and brings its own times.
    let most = exchange(&lastReading, with: now).map { now - $0 + Self.longestLag } ?? .never
    let used = min(max(.zero, latest.onCPU - times.onCPU), most)
    if latest != times { lastChange = now }
    times = latest
    return used
  }

  /// `details` must have been read just before the times.
  func isOnCPU(_ details: ThreadDetails) -> Bool {
    presence.isOnCPU(departures: details.departures, times: times) && details.isRunnable
  }
}
