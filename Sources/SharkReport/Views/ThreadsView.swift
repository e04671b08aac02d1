import SharkAnalysis
import SharkModel

extension View {
  static let threads = View(
    name: "threads", summary: "Each thread with its weight, times and CPU time", traits: [.refusesGrouping],
    needs: Needs(by: [.thread])
  ) { profile, _, context throws(Failure) in
    let session = profile.session
    var sums = session.threads.map { _ in Int64(0) }
    for event in profile.events { sums[profile.thread(of: event).index] += event.weight }
    let weights = sums
    let ids = try profile.threadsInScope().sorted { (weights[$1.index], $0) < (weights[$0.index], $1) }
    let columns =
      context.weightColumns(profile) { weights[ids[$0].index] } + [
        Column("tid", "TID", .identifier) { Value(session.threads[ids[$0]].tid) },
        Column("name", "Thread", .text) { .text(session.threads[ids[$0]].name) },
        Column("pid", "PID", .identifier) { Value(session.process(of: ids[$0]).pid) },
        Column("process", nil, .text) { .text(session.process(of: ids[$0]).name) },
        Column(nil, "Process", .text) { .text(session.process(of: ids[$0]).title) },
        Column("run", session.runs.count > 1 ? "Run" : nil, .identifier) {
          Value(session.process(of: ids[$0]).run.index + 1)
        },
        Column("start", "Start", .instant) { Value(session.threads[ids[$0]].start) },
        Column("end", "End", .instant) { Value(session.threads[ids[$0]].end) },
        Column("cpu_time", "CPU time", .quantity(.nanoseconds)) { Value(session.threads[ids[$0]].cpuTime) },
      ]
    return ViewResult { () throws(Failure) in
      try Table(rowCount: ids.count, columns: columns).arranged(for: context, noun: "thread")
    }
  }
}
