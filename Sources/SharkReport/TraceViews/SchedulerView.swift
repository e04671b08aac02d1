import SharkAnalysis
import SharkModel

extension View {
  static let scheduler = View(
    name: "scheduler", summary: "Of a trace: each thread's run intervals, why they ended and who woke it",
    groupsByItself: true, series: .running
  ) { profile, _, context throws(Failure) in
    try context.refuseGrouping(in: "scheduler")
    return ViewResult { () throws(Failure) in try SchedulerView(profile: profile, context: context).table() }
  }
}

private struct SchedulerView {
  /// Why an interval ended, and who ended the wait after it.
  private struct Ending: Hashable {
    let reason: String?
    let waker: String?
    let wakerTID: Int64?
  }

  /// All of a thread's intervals, or under that those with one ending.
  private struct Row {
    let thread: ThreadID
    let ending: Ending?
    let events: [Profile.Event]
    let lengths: Distribution
    let blocked: Int64
    let delays: Distribution
  }

  let profile: Profile
  let context: ViewContext

  private func row(_ events: [Profile.Event], ending: Ending?) -> Row {
    Row(
      thread: profile.thread(of: events[0]), ending: ending, events: events,
      lengths: Distribution(events.map(profile.weight(.time))),
      blocked: events.compactMap(profile.detail(.blocked)).reduce(0, &+),
      delays: Distribution(events.compactMap(profile.detail(.runnable))))
  }

  private func endings(of thread: Row) -> [Row] {
    let (reason, waker, tid) = (profile.text(.name), profile.text(.waker), profile.detail(.wakerTID))
    return Dictionary(grouping: thread.events) { Ending(reason: reason($0), waker: waker($0), wakerTID: tid($0)) }
      .map { row($1, ending: $0) }
      .sorted { ($1.blocked &+ $1.delays.sum, $0.events[0].row) < ($0.blocked &+ $0.delays.sum, $1.events[0].row) }
  }

  func table() throws(Failure) -> Table {
    let threads = profile.groups(by: .thread).map { row($0.events, ending: nil) }
    var top = try Table(rowCount: threads.count, columns: columns(for: threads)).arranged(
      for: context, noun: "thread", measure: { .integer(threads[$0].events.reduce(0) { $0 + $1.weight }) })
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
    let (priority, migrated) = (profile.detail(.priority), profile.detail(.migrated))
    func isWait(_ ending: Ending) -> Bool { ending.reason.flatMap(WaitCause.init(rawValue:)) != nil }
    func title(_ row: Row) -> Value {
      guard let ending = row.ending else { return .name(session.caption(of: row.thread)) }
      let waker = ending.waker.map { $0 + (ending.wakerTID.map { " (\($0))" } ?? "") } ?? "unknown"
      return .name((ending.reason ?? "still running") + (isWait(ending) ? ", woken by \(waker)" : ""), level: 1)
    }
    return [
      Column("depth", nil, .identifier) { Value(rows[$0].ending == nil ? 0 : 1) },
      Column("count", "Runs", .quantity(.count)) { Value(rows[$0].events.count) },
      time("time", "Time", \.lengths.sum), time("minimum", "Min", \.lengths.minimum),
      time("mean", "Mean", \.lengths.mean),
      time("maximum", "Max", \.lengths.maximum), time("blocked", "Blocked", \.blocked),
      time("runnable", "Runnable", \.delays.sum), time("longest_runnable", nil, \.delays.maximum),
      Column("migrations", "Migrations", .quantity(.count)) {
        rows[$0].ending == nil ? Value(rows[$0].events.count { migrated($0) == 1 }) : .null
      },
      Column("priority", "Prio", .identifier) {
        rows[$0].ending == nil ? Value(rows[$0].events.reversed().lazy.compactMap(priority).first) : .null
      },
      Column(nil, "Thread, and why it left the CPU", .text) { title(rows[$0]) },
      Column("reason", nil, .text) { Value(rows[$0].ending?.reason) },
      Column("waker", nil, .text) { Value(rows[$0].ending.flatMap { $0.waker ?? (isWait($0) ? "unknown" : nil) }) },
      Column("waker_tid", nil, .identifier) { Value(rows[$0].ending?.wakerTID) },
    ] + session.threadColumns { rows[$0].thread }.map { Column($0.key, nil, $0.kind, cell: $0.cell) }
  }
}
