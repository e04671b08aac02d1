import SharkAnalysis
import SharkModel

extension View {
  static let samples = View(name: "samples", summary: "The samples in time order, each with its stack") {
    profile, labels, context in
    let (labels, session) = (labels ?? context.labels(for: profile), profile.session)
    let events = profile.events.map {
      (key: (session.process(of: profile.thread(of: $0)).run, profile.time(of: $0) ?? .zero), event: $0)
    }
    .sorted { $0.key < $1.key }.map(\.event)
    func thread(_ row: Int) -> ThreadID { profile.thread(of: events[row]) }
    func leaf(_ row: Int) -> Label { labels[labels[site: profile.tree[events[row].stack].label]] }
    func stack(_ row: Int) -> [String] { profile.names(of: events[row].stack, labels: labels) }
    let isRecorded = !profile.series.events.times.isEmpty
    let columns = [
      Column("run", session.runs.count > 1 ? "Run" : nil, .identifier) {
        Value(session.process(of: thread($0)).run.index + 1)
      },
      Column("start", nil, .instant) { Value(profile.time(of: events[$0])) },
      Column(nil, isRecorded ? "At (ms)" : nil, .identifier) {
        Value(profile.time(of: events[$0]).map { (Double($0.count) / 1e6).fixed(3) })
      },
      Column("cpu", isRecorded ? "CPU" : nil, .identifier) { Value(profile.cpu(of: events[$0])) },
      Column("pid", nil, .identifier) { Value(session.process(of: thread($0)).pid) },
      Column("process", nil, .text) { .text(session.process(of: thread($0)).name) },
      Column("tid", isRecorded ? "TID" : nil, .identifier) { Value(session.threads[thread($0)].tid) },
      Column("thread", isRecorded ? "Thread" : nil, .text) { .text(session.threads[thread($0)].name) },
      Column("weight", isRecorded ? nil : profile.weightTitle, .quantity(profile.column.unit)) {
        .integer(events[$0].weight)
      },
      Column("name", nil, .text) { .text(leaf($0).name) },
      Column("library", nil, .text) { Value(leaf($0).library?.name) },
      Column("stack", nil, .text) { Value(stack($0)) },
      Column(nil, "Stack", .text) { row in
        let names = stack(row)
        return .text(
          names.suffix(50).reversed().map { $0.withoutTemplateArguments(leaving: "<…>") }.joined(separator: " ← ")
            + (names.count > 50 ? " ← …" : ""))
      },
    ]
    return ViewResult { () throws(Failure) in
      try Table(rowCount: events.count, columns: columns).arranged(for: context, noun: "sample")
    }
  }
}
