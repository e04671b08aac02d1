extension Session {
  /// The part of a session of one run from `start` on, with times that count from there. What the kernel accounted
  /// covers more than that part, so it becomes unknown.
  package func dropping(before start: Nanoseconds) -> Session {
    var part = self
    func moved(_ time: Nanoseconds?) -> Nanoseconds? { time.flatMap { $0 < start ? nil : $0 - start } }
    func ended(_ time: Nanoseconds?) -> Nanoseconds? { time.map { max(.zero, $0 - start) } }
    for (index, process) in processes.enumerated() {
      (part.processes[index].start, part.processes[index].end) = (moved(process.start), ended(process.end))
      if moved(process.start) == nil { part.processes[index].cpuTime = nil }
    }
    for (index, thread) in threads.enumerated() {
      (part.threads[index].start, part.threads[index].end) = (moved(thread.start), ended(thread.end))
      if moved(thread.start) == nil { part.threads[index].cpuTime = nil }
    }
    for (index, events) in series.map(\.events).enumerated() {
      part.series[index].events = events.selecting(events.times.indices.filter { events.times[$0] >= start.count })
      part.series[index].events.times = part.series[index].events.times.map { $0 - start.count }
    }
    let run = runs[0]
    (part.runs[0].date, part.runs[0].duration) = (run.date.map { $0 + start }, ended(run.duration))
    (part.runs[0].cpuTime, part.runs[0].systemTime, part.runs[0].wallTime, part.runs[0].peakMemory) = (
      nil, nil, nil, nil
    )
    part.runs[0].marks = run.marks.map { $0.shifted(by: .zero - start) }
    return part
  }
}
