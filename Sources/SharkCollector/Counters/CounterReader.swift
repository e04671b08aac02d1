import Glibc
import SharkModel
import SharkPerf
import SharkSystem
import Synchronization

/// Reads the counters at every interval, on a thread of its own. They are apart from the events that sample, since one
/// that follows a thread on every CPU takes one call to read, and cannot have a ring.
final class CounterReader: Sendable {
  /// The events of one counter that share a thread's time, or the one of a CPU.
  private struct Group {
    let tid: Int32?
    let events: [PerfEvent]
    var multiplexing = Multiplexing()

    /// Nil where it fails, which is counted.
    var reading: PerfEvent.Reading? { try? PerfEvent.Reading(sharingTime: events.map { try $0.read() }) }
  }

  private struct State {
    var groups: [[Group]]
    var system: SystemCounters
    /// The start of the interval; nil while nothing is counted.
    var start: Nanoseconds?
    var origin = Nanoseconds.zero
    var lastCost = Nanoseconds.zero
    var rows: [CounterRow] = []
    var failedReadingCount: Int64 = 0
    var isClosed = false
  }

  private let counters: [EventPlan.Counter]
  private let interval: Nanoseconds
  private let state: Mutex<State>

  init(_ counters: [EventPlan.Counter], interval: Nanoseconds) throws(SystemError) {
    self.counters = counters
    self.interval = interval
    let wanted = counters.compactMap { if case .system(let counter) = $0 { counter } else { nil } }
    state = Mutex(State(groups: counters.map { _ in [] }, system: SystemCounters(Set(wanted))))
    _ = try WorkerThread(name: "shark-counters") { [self] in
      WorkerThread.preferCurrent()
      while let next = tick() { usleep(UInt32(max(0, min(next - .now, .milliseconds(20)).count / 1000))) }
    }
  }

  var eventsPerThread: Int {
    counters.reduce(0) { if case .event(let source) = $1 { $0 + source.event.encodings.count } else { $0 } }
  }

  /// Opens the events, disabled.
  func watch(_ subject: PerfEvent.Subject, fromExec: Bool = false) throws(SystemError) {
    for case (let index, .event(let source)) in counters.enumerated() {
      var groups: [Group] = []
      if case .thread(let tid) = subject, !source.event.isCPUWide {
        let events = try source.event.encodings.map { encoding throws(SystemError) in
          try PerfEvent(source.counting(encoding).disabled(inherited: true, untilExec: fromExec), on: subject, cpu: nil)
        }
        groups = [Group(tid: tid, events: events)]
      } else if state.withLock({ $0.groups[index].isEmpty }) {
        for encoding in source.event.encodings {
          for cpu in encoding.cpus ?? Machine.onlineCPUs {
            let event = try PerfEvent(
              source.counting(encoding).disabled(inherited: false), on: source.event.isCPUWide ? .everything : subject,
              cpu: cpu)
            if fromExec { try event.enable() }
            groups.append(Group(tid: nil, events: [event]))
          }
        }
      }
      state.withLock { $0.groups[index] += groups }
    }
    guard fromExec, case .thread(let pid) = subject else { return }
    follow([pid])
    state.withLock { begin(&$0) }
  }

  /// The target's live processes, each after its parent.
  func follow(_ pids: @autoclosure () -> [Int32]) {
    guard state.withLock({ $0.system.isNeeded }) else { return }
    let pids = pids()
    state.withLock { $0.system.follow(pids) }
  }

  /// The thread turns out to have inherited counters, which count it already.
  func forget(_ tid: Int32) {
    state.withLock { state in for index in state.groups.indices { state.groups[index].removeAll { $0.tid == tid } } }
  }

  /// Switching off ends the last part of an interval.
  func setCounting(_ isOn: Bool) throws(SystemError) {
    try state.withLock { state throws(SystemError) in
      if isOn { begin(&state) }
      for event in state.groups.joined().flatMap(\.events) { try isOn ? event.enable() : event.disable() }
      guard !isOn else { return }
      read(&state)
      state.start = nil
    }
  }

  var failedReadingCount: Int64 { state.withLock { $0.failedReadingCount + $0.system.failedReadingCount } }

  func takeRows() -> [CounterRow] { state.withLock { exchange(&$0.rows, with: []) } }

  func close() { state.withLock { ($0.isClosed, $0.groups) = (true, []) } }

  private func begin(_ state: inout State) {
    _ = state.system.advance()
    state.origin = .now
    state.start = state.origin
  }

  /// Ends the interval if it is due, and returns when to look again; nil once it is closed.
  private func tick() -> Nanoseconds? {
    state.withLock { state in
      guard let start = state.start else { return state.isClosed ? nil : .now + min(interval, .milliseconds(5)) }
      guard !state.isClosed else { return nil }
      // Readings keep to a grid, so that lateness does not add up.
      let origin = state.origin
      func next(after time: Nanoseconds) -> Nanoseconds {
        origin + Nanoseconds(((time - origin).count / interval.count + 1) * interval.count)
      }
      let now = Nanoseconds.now
      guard now >= next(after: start) else { return next(after: start) }
      read(&state)
      // With thousands of threads to read, the intervals grow, and the reader takes no more than a third of a CPU.
      let cost = .now - now
      return max(next(after: now), .now + cost + cost)
    }
  }

  private func read(_ state: inout State) {
    guard let start = state.start else { return }
    var readings = [[PerfEvent.Reading?]]()
    var time = Nanoseconds.zero
    // A reader that was held up does not know when it read, so it reads again.
    for _ in 0..<3 {
      let before = Nanoseconds.now
      readings = state.groups.map { $0.map(\.reading) }
      time = .now
      defer { state.lastCost = time - before }
      if time - before < .microseconds(100) + state.lastCost + state.lastCost { break }
    }
    state.failedReadingCount += Int64(readings.joined().count { $0 == nil })
    var row = CounterRow(times: start..<max(start, time))
    let system = state.system.advance()
    for (index, counter) in counters.enumerated() {
      switch counter {
      case .system(let counter): row.values.append(system[counter] ?? 0)
      case .event(let source):
        var sum = (count: Int64(0), enabled: Int64(0), missed: Int64(0))
        for case (let place, var reading?) in readings[index].enumerated() {
          if !source.event.isOnEveryCore { reading.running = reading.enabled }
          let part = state.groups[index][place].multiplexing.advance(to: reading)
          sum = (sum.count + part.count, sum.enabled + part.enabled, sum.missed + part.missed)
        }
        row.values.append(sum.count)
        row.details += [sum.enabled, sum.missed]
      }
    }
    state.rows.append(row)
    state.start = row.times.upperBound
  }
}
