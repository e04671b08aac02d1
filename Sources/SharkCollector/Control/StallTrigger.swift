import SharkModel
import SharkPerf
import SharkSystem

/// Fires when a thread that has been seen in an event wait, or sending heartbeats, stays away for too long.
final class StallTrigger {
  private struct Loop {
    var lastSeen: Nanoseconds
    var hasHeartbeat = false
    /// Counts the thread's calls to the waits, also those that return at once. Only root can have one.
    var counter: (event: PerfEvent, count: Int64)?
    var isStalled = false
  }

  private let limit: Nanoseconds
  private var loops: [TaskID: Loop] = [:]
  private var unexamined: [TaskID] = []
  private var lastLook = Nanoseconds.now
  /// A look must not follow the loop's own rhythm, or each could find it at work. So the times are random, and do not
  /// depend on when the loop's events wake the recorder.
  private(set) var nextLook = Nanoseconds.zero
  private let tracepoint = EventWaits.tracepoint

  init(limit: Nanoseconds) { self.limit = limit }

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

    var marks: [Mark] = []
    for (task, loop) in loops {
      guard let isWaiting = EventWaits.isWaiting(task) else {
        loops[task] = nil
        continue
      }
      let count = (try? loop.counter?.event.read().count) ?? 0
      loops[task]?.counter?.count = count
      let isCertain = loop.hasHeartbeat || loop.counter != nil
      if isWaiting || count != loop.counter?.count ?? 0 || (wasBlind && !isCertain) {
        see(task, at: now)
      } else if !loop.isStalled && horizon - loop.lastSeen >= limit {
        loops[task]?.isStalled = true
        let detail = loop.hasHeartbeat ? "sent no heartbeat" : "stayed out of its event wait"
        let doubt = isCertain ? "" : " (without root a busy, healthy loop can look so; shark_heartbeat() settles it)"
        marks.append(
          Mark(
            name: "stall", detail: "thread \(task.tid) \(detail)\(doubt)", start: loop.lastSeen, end: now, tid: task.tid
          ))
      }
    }
    return marks
  }

  private func see(_ task: TaskID, at time: Nanoseconds) {
    guard var loop = loops[task] else { return }
    loop.lastSeen = max(loop.lastSeen, time)
    loop.isStalled = false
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
