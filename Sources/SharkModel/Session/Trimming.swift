extension Session {
  /// The part of a session in memory, of one run, from `start` on, with times that count from there. What the kernel accounted
  /// covers more than that part, so it becomes unknown.
  package func dropping(before start: Nanoseconds) -> Session {
    var part = self
    func moved(_ time: Nanoseconds?) -> Nanoseconds? { time.flatMap { $0 < start ? nil : $0 - start } }
    func ended(_ time: Nanoseconds?) -> Nanoseconds? { time.map { max(.zero, $0 - start) } }
    for (index, process) in processes.enumerated() {
      part.processes[index].start = moved(process.start)
      part.processes[index].end = ended(process.end)
      if moved(process.start) == nil { part.processes[index].cpuTime = nil }
    }
    for (index, thread) in threads.enumerated() {
      part.threads[index].start = moved(thread.start)
      part.threads[index].end = ended(thread.end)
      if moved(thread.start) == nil { part.threads[index].cpuTime = nil }
    }
    for index in series.indices { part.series[index].drop(before: start) }
    let run = runs[0]
    part.runs[0].date = run.date.map { $0 + start }
    part.runs[0].duration = ended(run.duration)
    (part.runs[0].cpuTime, part.runs[0].systemTime, part.runs[0].wallTime, part.runs[0].peakMemory) = (
      nil, nil, nil, nil
    )
    part.runs[0].eventCounts = [:]
    part.runs[0].marks = run.marks.filter { $0.end >= start }.map { $0.shifted(by: .zero - start) }
    return part
  }
}

extension Series {
  /// Whether an event belongs wholly to the time at which it began. Counts and sizes cannot be cut in proportion.
  package var goesByStart: Bool { isCounters || isAllocations }

  /// Keeps only `overlap` of an event's duration, and as much of its times. It still counts once.
  package mutating func shorten(row: Int, to overlap: Nanoseconds) {
    for column in columns.indices where columns[column].unit == .nanoseconds && !events.weights[column].isEmpty {
      events.weights[column][row] = events.weights[column][row].scaled(by: overlap.count, over: events.durations[row])
    }
    events.durations[row] = overlap.count
    if let cut = details.firstIndex(of: .cut), !events.details[cut].isEmpty { events.details[cut][row] = 1 }
  }

  /// Drops the events from before `start`, and has times count from there.
  package mutating func drop(before start: Nanoseconds) {
    let goesByStart = goesByStart
    func end(_ row: Int) -> Int64 { events.times[row] + (goesByStart ? 0 : events.duration(at: row)?.count ?? 0) }
    events = events.selecting(events.times.indices.filter { events.times[$0] >= start.count || end($0) > start.count })
    for row in events.times.indices {
      if events.times[row] < start.count { shorten(row: row, to: Nanoseconds(end(row)) - start) }
      events.times[row] = max(0, events.times[row] - start.count)
    }
  }
}

extension Int64 {
  /// Exactly `self * part / whole`, for a part that is no more than the whole.
  fileprivate func scaled(by part: Int64, over whole: Int64) -> Int64 {
    whole.dividingFullWidth(multipliedFullWidth(by: part)).quotient
  }
}
