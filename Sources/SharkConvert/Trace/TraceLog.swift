import SharkModel

/// One event of a trace, before it joins the columns of its series.
struct TraceRow {
  let kind: TraceSeries
  let thread: ThreadID
  var name: Int64
  var start: Nanoseconds
  /// Nil for a point in time, and where the end was not seen.
  var end: Nanoseconds?
  var cpu: Int32 = -1
  var stack = StackID.absent
  var cpuTime = Nanoseconds.zero
  var waitTime = Nanoseconds.zero
  var isCut = false
  /// The series' own details, by `Slot`.
  var details = InlineArray<7, Int64>(repeating: .unknown)

  init(_ kind: TraceSeries, _ name: Int64, thread: ThreadID, start: Nanoseconds) {
    (self.kind, self.name, self.thread, self.start) = (kind, name, thread, start)
  }

  /// The event as it stands at `time`, which an edge of the recording or a loss has cut it at.
  func cut(at time: Nanoseconds) -> TraceRow {
    var row = self
    (row.end, row.isCut) = (end ?? max(start, time), true)
    return row
  }

  /// Forgets the part before `time`.
  mutating func restart(at time: Nanoseconds) { (start, cpuTime, waitTime, isCut) = (time, .zero, .zero, true) }
}

/// Where each detail is in a row: the order in which `TraceSeries` lists them.
enum Slot {
  static let (result, arguments) = (0, 1)
  static let (address, mapping) = (0, 1)
  static let (waker, wakerTID, wakerStack, call) = (0, 1, 2, 3)
  static let (priority, migrated, blocked, runnable) = (2, 3, 4, 5)
  static let wokenTID = 0
  static let (identifier, endTID, values) = (0, 1, 2)
}

/// Collects the events of a trace, and the texts that they refer to, between two updates.
final class TraceLog {
  /// While it is false, events are dropped.
  var isKeeping = true
  var limit = Int.max
  private(set) var count = 0
  /// The events that were under way at the last flush.
  private(set) var openCount = 0
  private let origin: Nanoseconds
  private var rows: [TraceRow] = []
  private var texts = Interner<String>()
  private var flushedTextCount = 0
  private var seriesIDs: [TraceSeries: SeriesID] = [:]
  private var undescribed: [(id: SeriesID, value: Series)] = []
  private var seriesCount = 0

  /// `series` are described even if they stay empty, and come first. Others that turn up follow the recording's other series.
  init(origin: Nanoseconds, series: [TraceSeries], otherSeriesCount: Int) {
    self.origin = origin
    for kind in series { _ = id(of: kind) }
    seriesCount += otherSeriesCount
  }

  func text(_ text: String) -> Int64 {
    Int64((texts[text] ?? texts.intern(texts.values.count < Limits.traceTexts ? text : "[too many names]")).index)
  }

  func add(_ row: TraceRow) {
    guard isKeeping, count < limit else { return }
    rows.append(row)
    count += 1
  }

  /// `open` are the events that are still under way.
  func flush(into update: inout SessionUpdate, open: [TraceRow]) {
    update.events += tables(of: rows)
    update.openEvents = isKeeping && count < limit ? tables(of: open) : []
    openCount = update.openEvents.reduce(0) { $0 + $1.table.count }
    // Open events are replaced only by an update that has events, if none but an empty table.
    if update.events.isEmpty, let first = seriesIDs.min(by: { $0.value < $1.value }) {
      update.events = [(first.value, first.key.blank.events)]
    }
    update.series += undescribed
    update.texts = texts.values.ids.dropFirst(flushedTextCount).map { ($0, texts.values[$0]) }
    (undescribed, flushedTextCount) = ([], texts.values.count)
    rows.removeAll(keepingCapacity: true)
  }

  private func id(of kind: TraceSeries) -> SeriesID {
    if let known = seriesIDs[kind] { return known }
    let id = SeriesID(seriesCount)
    (seriesIDs[kind], seriesCount) = (id, seriesCount + 1)
    undescribed.append((id, kind.blank))
    return id
  }

  private func tables(of rows: [TraceRow]) -> [(series: SeriesID, table: EventTable)] {
    TraceSeries.allCases.compactMap { kind in
      let count = rows.count { $0.kind == kind }
      return count == 0 ? nil : (id(of: kind), table(of: kind, count: count, among: rows))
    }
  }

  private func table(of kind: TraceSeries, count: Int, among rows: [TraceRow]) -> EventTable {
    let series = kind.blank
    var table = series.events
    // One pass over the rows fills a matrix: time, duration, each possible weight, and then the details.
    let (weights, firstDetail) = ([WeightColumn.count, .cpuTime, .waitTime, .time], 6)
    var (cells, next) = ([Int64](repeating: 1, count: (firstDetail + series.details.count) * count), 0)
    for row in rows where row.kind == kind {
      table.threads.append(row.thread)
      table.stacks.append(row.stack)
      table.cpus.append(row.cpu)
      let duration = row.end.map { max(0, ($0 - row.start).count) }
      (cells[next], cells[count + next]) = (max(0, (row.start - origin).count), duration ?? -1)
      (cells[3 * count + next], cells[4 * count + next]) = (row.cpuTime.count, row.waitTime.count)
      // A timer's sample has no duration, but stands for some time.
      cells[5 * count + next] = duration ?? (row.cpuTime + row.waitTime).count
      (cells[firstDetail * count + next], cells[(firstDetail + 1) * count + next]) = (row.name, row.isCut ? 1 : 0)
      for index in 2..<series.details.count { cells[(firstDetail + index) * count + next] = row.details[index - 2] }
      next += 1
    }
    func column(_ index: Int) -> [Int64] { Array(cells[index * count..<(index + 1) * count]) }
    (table.times, table.durations) = (column(0), column(1))
    table.weights = series.columns.compactMap(weights.firstIndex).map { column(2 + $0) }
    table.details = series.details.indices.map { column(firstDetail + $0) }
    return table
  }
}
