import SharkModel
import SharkPerf
import SharkSystem

/// Fires when a thread that has been seen in an event wait, or sending heartbeats, stays away for too long: as it
/// comes back, or once the stall has lasted as long as the window can hold.
final class StallTrigger {
  private struct Loop {
    var lastSeen: Nanoseconds
    var hasHeartbeat = false
    /// Counts the thread's calls to the waits, also those that return at once. Only root can have one.
    var counter: (event: PerfEvent, count: Int64)?
    var state = State.healthy

    var isCertain: Bool { hasHeartbeat || counter != nil }
  }

  private enum State { case healthy, stalled, reported }

  private let limit: Nanoseconds
  private let longest: Nanoseconds
  private var marks: [Mark] = []
  private var loops: [TaskID: Loop] = [:]
  private var unexamined: [TaskID] = []
  private var lastLook = Nanoseconds.now
  /// A look must not follow the loop's own rhythm, or each could find it at work. So the times are random, and do not
  /// depend on when the loop's events wake the recorder.
  private(set) var nextLook = Nanoseconds.zero
  private let tracepoint = EventWaits.tracepoint

  init(limit: Nanoseconds, longest: Nanoseconds) {
    self.limit = limit
    self.longest = longest
  }

  private var meanGap: Nanoseconds { max(.milliseconds(1), min(.milliseconds(10), Nanoseconds(limit.count / 20))) }
  /// Whether a wait that returns at once is seen too, so that a busy loop cannot pass for a stalled one.
  var isExact: Bool { tracepoint != nil }

  func noteHeartbeat(of task: TaskID, at time: Nanoseconds) {
    loops[task, default: Loop(lastSeen: time)].hasHeartbeat = true
    see(task, at: time)
  }

  /// All heartbeats up to `horizon` have been noted. `threads` gives the live ones.
  func check(horizon: Nanoseconds, threads: () -> [TaskID]) -> [Mark] {
    let now = Nanoseconds.now
    guard now >= nextLook else { return [] }
    nextLook = now + Nanoseconds(.random(in: meanGap.count / 2...meanGap.count * 3 / 2))
    // While the recorder itself was held up, it could not have seen a wait.
    let wasBlind = now - lastLook > Nanoseconds(limit.count / 2)
    lastLook = now
    if unexamined.isEmpty { unexamined = threads() }
    for task in unexamined.suffix(32) where loops[task] == nil && EventWaits.isWaiting(task) == true {
      loops[task] = Loop(
        lastSeen: now, counter: tracepoint.flatMap { EventWaits.counter(of: task, tracepoint: $0) }.map { ($0, 0) })
    }
    unexamined.removeLast(min(32, unexamined.count))

    for (task, loop) in loops {
      guard let isWaiting = EventWaits.isWaiting(task) else {
        report(task, at: now, ending: ", until it ended")
        loops[task] = nil
        continue
      }
      let count = (try? loop.counter?.event.read().count) ?? 0
      loops[task]?.counter?.count = count
      // A stall that is known goes on while the recorder looks away.
      let mayHaveWaited = wasBlind && !loop.isCertain && loop.state == .healthy
      if isWaiting || count != loop.counter?.count ?? 0 || mayHaveWaited {
        see(task, at: now)
      } else if horizon - loop.lastSeen >= limit {
        if loop.state == .healthy { loops[task]?.state = .stalled }
        if now - loop.lastSeen >= longest { report(task, at: now, ending: ", and it still goes on") }
      }
    }
    return exchange(&marks, with: [])
  }

  /// The stalls that have not been told of, as the recording ends.
  func finish() -> [Mark] {
    for task in loops.keys { report(task, at: .now, ending: ", until the recording ended") }
    return exchange(&marks, with: [])
  }

  private func report(_ task: TaskID, at time: Nanoseconds, ending: String = "") {
    guard let loop = loops[task], loop.state == .stalled else { return }
    loops[task]?.state = .reported
    let symptom = loop.hasHeartbeat ? "sent no heartbeat" : "stayed out of its event wait"
    let doubt = loop.isCertain ? "" : " (without root a busy, healthy loop can look so; shark_heartbeat() settles it)"
    let detail = "thread \(task.tid) \(symptom)\(ending)\(doubt)"
    marks.append(Mark(name: Mark.stallName, detail: detail, start: loop.lastSeen, end: time, tid: task.tid))
  }

  private func see(_ task: TaskID, at time: Nanoseconds) {
    report(task, at: time)
    guard var loop = loops[task] else { return }
    loop.lastSeen = max(loop.lastSeen, time)
    loop.state = .healthy
    loops[task] = loop
  }
}

/// The system calls in which an event loop waits.
private enum EventWaits {
  static let numbers = Machine.architecture.systemCalls?.numbers { WaitCause(call: $0) == .eventWait } ?? []

  static var tracepoint: UInt64? {
    (try? TraceFileSystem()).flatMap { Tracepoint("raw_syscalls/sys_enter", in: $0)?.identifier }
  }

  /// Nil once the thread has ended.
  static func isWaiting(_ task: TaskID) -> Bool? {
    let folder = "/proc/\(task.pid)/task/\(task.tid)"
    if let call = Files.text(at: folder + "/syscall", limit: 32), !call.isEmpty {
      // A thread that has exited has no registers left, and shows as "-1 0x0 0x0".
      return call.hasPrefix("-1 0x0 0x0") ? nil : Int64(call.prefix { $0 != " " }).map(numbers.contains) ?? false
    }
    // Yama can deny that file, and still show the kernel function that the thread sleeps in.
    return Files.text(at: folder + "/wchan").map { WaitCause(kernelFunction: $0) == .eventWait }
  }

  static func counter(of task: TaskID, tracepoint: UInt64) -> PerfEvent? {
    guard let event = try? PerfEvent(.tracepoint(tracepoint), on: .thread(task.tid), cpu: nil) else { return nil }
    return (try? event.setFilter(numbers.map { "id == \($0)" }.joined(separator: " || "))) == nil ? nil : event
  }
}
