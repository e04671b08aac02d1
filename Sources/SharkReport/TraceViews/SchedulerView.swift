import SharkAnalysis
import SharkModel

extension View {
  static let scheduler = View(
    name: "scheduler", summary: "Of a trace: each thread's run intervals, why they ended and who woke it",
    subject: .series(.running), traits: [.refusesGrouping]
  ) { profile, _, context throws(Failure) in
    return ViewResult { () throws(Failure) in try SchedulerView(profile: profile, context: context).table() }
  }
}

private struct SchedulerView {
  /// Why an interval ended, and who ended the wait after it.
  private struct Ending: Hashable {
    /// These two are texts of the session.
    let reason: Int64?
    let waker: Int64?
    let wakerTID: Int64?
  }

  private struct Place: Hashable {
    let thread: ThreadID
    let ending: Ending?
  }

  /// All of a thread's intervals, or under that those with one ending.
  private struct Row {
    let thread: ThreadID
    let ending: Ending?
    var weight: Int64 = 0
    var lengths = Extremes()
    var blocked: Int64 = 0
    var delays = Extremes()
    var migrations = 0
    /// The last that is known.
    var priority: Int64?
  }

  let profile: Profile
  let context: ViewContext

  private static let columns = ColumnChoice(
    weights: [.time], details: [.name, .waker, .wakerTID, .blocked, .runnable, .priority, .migrated])

  /// Each thread's row and those of its endings, in the order in which they first came.
  private func tally() throws(Failure) -> [Row] {
    var rows: [Row] = []
    var places: [Place: Int] = [:]
    try profile.stream().forEachBatch(of: Self.columns) { batch in
      let (reason, waker, tid) = (batch.detail(.name), batch.detail(.waker), batch.detail(.wakerTID))
      let (time, blocked, runnable) = (batch.weight(.time), batch.detail(.blocked), batch.detail(.runnable))
      let (priority, migrated) = (batch.detail(.priority), batch.detail(.migrated))
      for event in batch.events {
        let ending = Ending(reason: reason(event), waker: waker(event), wakerTID: tid(event))
        for place in [nil, ending].lazy.map({ Place(thread: batch.thread(of: event), ending: $0) }) {
          let index = places[place] ?? rows.count
          if index == rows.count {
            places[place] = index
            rows.append(Row(thread: place.thread, ending: place.ending))
          }
          rows[index].weight += event.weight
          rows[index].lengths.add(time(event))
          rows[index].blocked &+= blocked(event) ?? 0
          if let delay = runnable(event) { rows[index].delays.add(delay) }
          if migrated(event) == 1 { rows[index].migrations += 1 }
          rows[index].priority = priority(event) ?? rows[index].priority
        }
      }
    }
    return rows
  }

  func table() throws(Failure) -> Table {
    let all = try tally()
    let threads = all.filter { $0.ending == nil }.sorted { ($1.weight, $0.thread) < ($0.weight, $1.thread) }
    let byThread = Dictionary(grouping: all.filter { $0.ending != nil }, by: \.thread)
    func endings(of thread: Row) -> [Row] {
      (byThread[thread.thread] ?? []).sorted { $0.blocked &+ $0.delays.sum > $1.blocked &+ $1.delays.sum }
    }
    var top = try Table(rowCount: threads.count, columns: columns(for: threads)).arranged(
      for: context, noun: "thread", measure: { .integer(threads[$0].weight) })
    let chosen = context.lineBudget.map { top.rows.prefix(max(1, $0 / 3)) } ?? top.rows[...]
    if chosen.count < top.rows.count {
      top.footnotes = ["Not shown: \(Noun("thread").more(threads.count - chosen.count)). --top 0 shows all."]
    }
    let room =
      context.options.depth == 0
      ? 0 : context.lineBudget.map { $0 / max(1, chosen.count) - 1 } ?? context.options.top ?? .max
    let groups = chosen.map { (thread: threads[$0], endings: endings(of: threads[$0])) }
    let rows = groups.flatMap { [$0.thread] + $0.endings.prefix(room) }
    var table = Table(rowCount: rows.count, columns: columns(for: rows))
    table.footnotes = top.footnotes
    if room > 0 && groups.contains(where: { $0.endings.count > room }) {
      table.footnotes.append("Not shown: further reasons. --top 0 shows all.")
    }
    table.footnotes.append("Blocked and Runnable are the time until the next run. " + profile.session.wakeUpNote)
    return table
  }

  private func columns(for rows: [Row]) -> [Column] {
    let session = profile.session
    func time(_ key: String, _ title: String?, _ value: @escaping (Row) -> Int64?) -> Column {
      Column(key, title, .quantity(.nanoseconds)) { Value(value(rows[$0])) }
    }
    func reason(_ ending: Ending) -> String? { ending.reason.flatMap(session.text) }
    func waker(_ ending: Ending) -> String? { ending.waker.flatMap(session.text) }
    func isWait(_ ending: Ending) -> Bool { reason(ending).flatMap(WaitCause.init(rawValue:)) != nil }
    func title(_ row: Row) -> Value {
      guard let ending = row.ending else { return .name(session.caption(of: row.thread)) }
      let waker = waker(ending).map { $0 + (ending.wakerTID.map { " (\($0))" } ?? "") } ?? "unknown"
      return .name((reason(ending) ?? "still running") + (isWait(ending) ? ", woken by \(waker)" : ""), level: 1)
    }
    return [
      Column("depth", nil, .identifier) { Value(rows[$0].ending == nil ? 0 : 1) },
      Column("count", "Runs", .quantity(.count)) { Value(rows[$0].lengths.count) },
      time("time", "Time", \.lengths.sum), time("minimum", "Min", \.lengths.minimum),
      time("mean", "Mean", \.lengths.mean),
      time("maximum", "Max", \.lengths.maximum), time("blocked", "Blocked", \.blocked),
      time("runnable", "Runnable", \.delays.sum), time("longest_runnable", nil, \.delays.maximum),
      Column("migrations", "Migrations", .quantity(.count)) {
        rows[$0].ending == nil ? Value(rows[$0].migrations) : .null
      },
      Column("priority", "Prio", .identifier) {
        rows[$0].ending == nil ? Value(rows[$0].priority) : .null
      },
      Column(nil, "Thread, and why it left the CPU", .text) { title(rows[$0]) },
      Column("reason", nil, .text) { Value(rows[$0].ending.flatMap(reason)) },
      Column("waker", nil, .text) { Value(rows[$0].ending.flatMap { waker($0) ?? (isWait($0) ? "unknown" : nil) }) },
      Column("waker_tid", nil, .identifier) { Value(rows[$0].ending?.wakerTID) },
    ] + session.threadColumns { rows[$0].thread }.map { Column($0.key, nil, $0.kind, cell: $0.cell) }
  }
}
