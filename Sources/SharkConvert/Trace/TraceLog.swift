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
  var details = InlineArray<12, Int64>(repeating: .unknown)

  init(_ kind: TraceSeries, _ name: Int64, thread: ThreadID, start: Nanoseconds) {
    self.kind = kind
    self.name = name
    self.thread = thread
    self.start = start
  }

  /// The event as it stands at `time`, which an edge of the recording or a loss has cut it at.
  func cut(at time: Nanoseconds) -> TraceRow {
    var row = self
    row.end = end ?? max(start, time)
    row.isCut = true
    return row
  }

  /// Forgets the part before `time`.
  mutating func restart(at time: Nanoseconds) {
    start = time
    cpuTime = .zero
    waitTime = .zero
    isCut = true
  }
}

extension StackID {
  var detail: Int64 { exists ? Int64(index) : .unknown }
}

/// Where each detail is in a row: the order in which `TraceSeries` lists them.
enum Slot {
  static let (result, arguments, file, texts) = (0, 1, 7, 8)
  static let (address, mapping) = (0, 1)
  static let (waker, wakerTID, wakerStack, call) = (0, 1, 2, 3)
  static let (fileOfWait, kernelStack, unsplit) = (4, 5, 6)
  static let (priority, migrated, blocked, runnable) = (2, 3, 4, 5)
  static let wokenTID = 0
  static let (identifier, endTID, values) = (0, 1, 2)
  static let (resultOfProbe, fields, textOfProbe) = (6, 7, 8)
}

/// Collects the events of a trace's series between two updates.
final class TraceLog {
  /// With those that were under way at the last flush.
  var count: Int { endedCount + openCount }
  private var endedCount = 0
  private var openCount = 0
  private let origin: Nanoseconds
  private let admission: Admission
  private let catalog: SeriesCatalog
  private let countsTowardsLimit: Bool
  private var rows: [TraceRow] = []
  private var seriesIDs: [TraceSeries: SeriesID] = [:]

  /// `series` are declared even if they stay empty. Any other is declared with its first event.
  init(series: [TraceSeries], countsTowardsLimit: Bool, in pipeline: Pipeline) {
    self.countsTowardsLimit = countsTowardsLimit
    origin = pipeline.origin
    admission = pipeline.admission
    catalog = pipeline.catalog
    for kind in series { _ = id(of: kind) }
  }

  func text(_ text: String) -> Int64 { catalog.text(text) }
  func argumentText(_ text: String) -> Int64 { catalog.argumentText(text) }
  func spelling(of text: Int64) -> String? { catalog.spelling(of: text) }

  func add(_ row: TraceRow) {
    guard admission.isOpen else { return }
    rows.append(row)
    endedCount += 1
    if countsTowardsLimit { admission.spend(1) }
  }

  /// `open` are the events that are still under way.
  func flush(into update: inout SessionUpdate, open: [TraceRow]) {
    let kept = admission.isOpen ? open : []
    update.events += tables(of: rows)
    update.openEvents += tables(of: kept)
    openCount = kept.count
    rows.removeAll(keepingCapacity: true)
  }

  private func id(of kind: TraceSeries) -> SeriesID {
    if let known = seriesIDs[kind] { return known }
    let id = catalog.declare(kind.blank)
    seriesIDs[kind] = id
    return id
  }

  private func tables(of rows: [TraceRow]) -> [(series: SeriesID, table: EventTable)] {
    TraceSeries.allCases.compactMap { kind in
      let count = rows.count { $0.kind == kind }
      return count == 0 ? nil : (id(of: kind), table(of: kind, count: count, among: rows))
    }
  }

  /// The rows are large, so one pass over them fills a matrix with every column that the series may have.
  private func table(of kind: TraceSeries, count: Int, among rows: [TraceRow]) -> EventTable {
    enum Cell: Int { case start, duration, count, cpuTime, waitTime, time, name, isCut, firstSlot }
    let series = kind.blank
    let slotCount = series.details.count - [Cell.name, .isCut].count
    var table = series.events
    var cells = [Int64](repeating: 1, count: (Cell.firstSlot.rawValue + slotCount) * count)
    for row in rows where row.kind == kind {
      let line = table.threads.count
      table.threads.append(row.thread)
      table.stacks.append(row.stack)
      table.cpus.append(row.cpu)
      let duration = row.end.map { max(0, ($0 - row.start).count) }
      cells[Cell.start.rawValue * count + line] = max(0, (row.start - origin).count)
      cells[Cell.duration.rawValue * count + line] = duration ?? -1
      cells[Cell.cpuTime.rawValue * count + line] = row.cpuTime.count
      cells[Cell.waitTime.rawValue * count + line] = row.waitTime.count
      // A timer's sample has no duration, but stands for some time.
      cells[Cell.time.rawValue * count + line] = duration ?? (row.cpuTime + row.waitTime).count
      cells[Cell.name.rawValue * count + line] = row.name
      cells[Cell.isCut.rawValue * count + line] = row.isCut ? 1 : 0
      for slot in 0..<slotCount { cells[(Cell.firstSlot.rawValue + slot) * count + line] = row.details[slot] }
    }
    func column(_ cell: Cell, plus slot: Int = 0) -> [Int64] {
      Array(cells.dropFirst((cell.rawValue + slot) * count).prefix(count))
    }
    let weights: [WeightColumn: Cell] = [.count: .count, .cpuTime: .cpuTime, .waitTime: .waitTime, .time: .time]
    table.times = column(.start)
    table.durations = column(.duration)
    table.weights = series.columns.compactMap { weights[$0] }.map { column($0) }
    table.details = [column(.name), column(.isCut)] + (0..<slotCount).map { column(.firstSlot, plus: $0) }
    return table
  }
}
