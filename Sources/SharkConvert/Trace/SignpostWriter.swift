import SharkModel

/// A point, or one end of an interval, that a program marked through `shark.h`, or that a static probe gave.
package struct Signpost: Sendable {
  package enum Kind: UInt8, Sendable {
    case point = 1
    case begin, end
  }

  package let kind: Kind
  package let name: String
  package let identifier: Int64
  package let values: [Int64]
  /// Of a tracepoint: the names of its values, and its fields that are text.
  package var fields: String?
  package var text: String?

  package init(_ kind: Kind, name: String, identifier: Int64, values: [Int64]) {
    self.kind = kind
    self.name = name
    self.identifier = identifier
    self.values = values
  }
}

/// Writes signposts. It pairs the ends of intervals within a process by name and ID, and with the ID 0 within a thread.
package final class SignpostWriter: SeriesWriter {
  private struct Key: Hashable {
    let process: ProcessID
    let thread: ThreadID
    let name: Int64
    let identifier: Int64
  }

  package let calls: ProbedCalls
  private let log: TraceLog
  private let tasks: TaskTable
  private let origin: Nanoseconds
  private let areEvents: Bool
  private var open: [Key: [(row: TraceRow, process: TrackedProcess)]] = [:]
  private var openCount = 0
  /// When each process with open intervals was last heard from.
  private var latest: [ProcessID: Nanoseconds] = [:]
  /// Signposts of threads that are not known, and intervals that began while too many were open.
  package private(set) var droppedCount: Int64 = 0

  /// Beside samples, signposts are only marks. `areEvents` counts them like the other events of a trace.
  package init(areEvents: Bool, in pipeline: Pipeline) {
    self.areEvents = areEvents
    log = TraceLog(series: [], countsTowardsLimit: areEvents, in: pipeline)
    calls = ProbedCalls(log: log, origin: pipeline.origin)
    tasks = pipeline.tasks.table
    origin = pipeline.origin
    pipeline.register(self)
  }

  var eventCount: Int { areEvents ? log.count : 0 }

  func flush(into update: inout SessionUpdate, at time: Nanoseconds) {
    log.flush(into: &update, open: openRows(at: time))
  }

  /// Returns the start of the interval that this ends.
  package func add(_ signpost: Signpost, of task: TaskID, at time: Nanoseconds) -> Nanoseconds? {
    guard let entry = tasks.liveOrJustEnded(task) else {
      droppedCount += 1
      return nil
    }
    let key = Key(
      process: entry.process.id, thread: signpost.identifier == 0 ? entry.thread.id : .absent,
      name: log.text(signpost.name), identifier: signpost.identifier)
    latest[key.process] = time
    var row = TraceRow(.signposts, key.name, thread: entry.thread.id, start: time)
    if signpost.kind == .end {
      // An interval that began before the recording has no known start.
      guard let begun = open[key]?.popLast() else { return nil }
      if open[key]?.isEmpty == true { open[key] = nil }
      row = begun.row
      openCount = openCount - 1
      row.end = time
      row.details[Slot.endTID] = Int64(entry.thread.task.tid)
    }
    if signpost.kind != .point { row.details[Slot.identifier] = signpost.identifier }
    for (index, value) in signpost.values.prefix(4).enumerated() { row.details[Slot.values + index] = value }
    if let fields = signpost.fields { row.details[Slot.fields] = log.text(fields) }
    if let text = signpost.text { row.details[Slot.textOfProbe] = log.argumentText(text) }
    if signpost.kind != .begin {
      log.add(row)
    } else if openCount < Limits.openSignposts {
      open[key, default: []].append((row, entry.process))
      openCount += 1
    } else {
      droppedCount += 1
    }
    return signpost.kind == .end ? row.start : nil
  }

  /// The intervals under way, as they stand at `time`. Those of a process that has ended are logged for good.
  private func openRows(at time: Nanoseconds) -> [TraceRow] {
    for (key, intervals) in open {
      guard let end = intervals[0].process.record.end else { continue }
      for interval in intervals { log.add(interval.row.cut(at: origin + end)) }
      open[key] = nil
      openCount = openCount - intervals.count
    }
    let busy = Set(open.keys.map(\.process))
    latest = latest.filter { busy.contains($0.key) }
    return (open.values.joined().map { $0.row.cut(at: time) } + calls.openRows(at: time)).sorted { $0.start < $1.start }
  }

  /// Ends the kept stretch here, so that what is under way counts from now in the next.
  func restart(at time: Nanoseconds) {
    for row in openRows(at: time) { log.add(row) }
    calls.restart(at: time)
    for key in open.keys {
      for index in open[key]?.indices ?? 0..<0 { open[key]?[index].row.restart(at: time) }
    }
  }

  /// After a loss, an end could be that of another interval than the one that is open. That one is known to have
  /// lasted only until the loss.
  package func abandonIntervals(of pid: Int32) {
    guard let process = tasks.processes[pid]?.id else { return }
    for (key, intervals) in open where key.process == process {
      for interval in intervals { log.add(interval.row.cut(at: latest[process] ?? interval.row.start)) }
      open[key] = nil
      openCount = openCount - intervals.count
    }
  }
}
