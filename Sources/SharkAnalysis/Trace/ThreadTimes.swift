import SharkModel

/// Where one thread's time went, within the scope.
package struct ThreadTimes: Sendable {
  package let thread: ThreadID
  /// The part of its life that the trace covers.
  package var lifetime: Int64 = 0
  package var running: Int64 = 0
  package var syscalls: Int64 = 0
  package var faults: Int64 = 0
  package var interrupts: Int64 = 0
  package var runnable: Int64 = 0
  package var blocked: Int64 = 0
  /// The part of `blocked` of which an unknown part was spent waiting for a CPU.
  package var unsplit: Int64 = 0

  /// Time on a CPU that is in no system call, fault or interrupt.
  package var user: Int64 { max(0, running - syscalls - faults - interrupts) }
  /// Time in a pause of the recording, or in a gap.
  package var unknown: Int64 { max(0, lifetime - running - runnable - blocked) }
}

extension Profile {
  /// The times of each thread in scope, and how long each CPU was idle where the trace covers whole CPUs.
  package func threadTimes(of threads: [ThreadID]) throws(Failure) -> (threads: [ThreadTimes], idle: [Int: Int64]) {
    var all = session.threads.ids.map { ThreadTimes(thread: $0) }
    var idle: [Int: Int64] = [:]
    let parts: [(TraceSeries, WritableKeyPath<ThreadTimes, Int64>, WeightColumn)] = [
      (.running, \.running, .cpuTime), (.syscalls, \.syscalls, .cpuTime), (.faults, \.faults, .cpuTime),
      (.interrupts, \.interrupts, .cpuTime), (.runnable, \.runnable, .time), (.waits, \.blocked, .time),
    ]
    let hasIdleThreads = session.threads.contains { $0.tid == 0 }
    for (kind, part, column) in parts {
      let needs = Needs(by: hasIdleThreads ? [.thread, .cpu] : [.thread], weights: [column])
      guard let profile = try of(kind, needs: needs) else { continue }
      let weight = profile.weight(column)
      let cpu = hasIdleThreads ? profile.value(of: .cpu) : { _ in nil }
      var sums = all.map { _ in Int64(0) }
      for event in profile.events {
        let thread = profile.thread(of: event)
        sums[thread.index] += weight(event)
        guard session.threads[thread].tid == 0, let cpu = cpu(event).map(Int.init) else { continue }
        idle[cpu, default: 0] += kind == .running ? weight(event) : -weight(event)
      }
      for index in all.indices { all[index][keyPath: part] = sums[index] }
    }
    if let waits = try of(.waits, needs: Needs(by: [.thread, .detail(.unsplit)], weights: [.time])) {
      let (isUnsplit, time) = (waits.detail(.unsplit), waits.weight(.time))
      for event in waits.events where isUnsplit(event) == 1 {
        all[waits.thread(of: event).index].unsplit += time(event)
      }
    }
    let starts = traceStarts
    let shown = threads.filter { session.threads[$0].tid != 0 }.map { id in
      let (thread, run) = (session.threads[id], session.process(of: id).run)
      let start = max(thread.start ?? .zero, starts[run.index])
      let end = min(thread.end ?? .never, session.runs[run].duration ?? start)
      var times = all[id.index]
      times.lifetime = selector.parts(of: start..<max(start, end), on: id).reduce(0) { $0 + $1.length.count }
      return times
    }
    return (shown.filter { $0.lifetime > 0 }, idle.mapValues { max(0, $0) })
  }

  /// For each run, when its events came on.
  private var traceStarts: [Nanoseconds] {
    var starts = session.runs.map { _ in Nanoseconds.never }
    let runs = session.runOfThread
    for entry in [session[.running], session[.runnable], session[.waits]].compactMap({ $0?.census.threads }).joined() {
      starts[runs[entry.thread.index]] = min(starts[runs[entry.thread.index]], Nanoseconds(entry.firstTime))
    }
    return starts
  }
}
