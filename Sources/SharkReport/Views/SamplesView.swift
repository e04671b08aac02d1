import SharkAnalysis
import SharkModel

extension View {
  static let samples = View(
    name: "samples", summary: "The samples in time order, each with its stack", traits: [.listsEvents]
  ) { profile, labels, context in
    let view = SamplesView(profile, labels: labels ?? context.labels(for: profile))
    return ViewResult { () throws(Failure) in
      let streams = [try profile.stream()]
      let blank = view.page(of: OrderedEvents())
      let table = LongTable(blank: blank, rowCount: Int(profile.count(of: profile.events))) { visit throws(Failure) in
        try streams.forEachPage(of: ColumnChoice(times: true, cpus: true)) { events throws(Failure) in
          try visit(view.page(of: events))
        }
      }
      return try table.arranged(for: context, noun: "sample", weight: try blank.place(ofColumn: "weight"))
    }
  }
}

private struct SamplesView {
  private let profile: Profile
  private let labels: Labels
  private let isRecorded: Bool

  private static let longestLine = 50

  init(_ profile: Profile, labels: Labels) {
    self.profile = profile
    self.labels = labels
    isRecorded = profile.whole.stored.census.hasTimes || !profile.whole.events.times.isEmpty
  }

  func page(of page: OrderedEvents) -> Table {
    let session = profile.session
    let (threads, events, cpus) = (page.threads, page.events, page.values(of: .cpu))
    let times = page.values(of: .start).map { $0 == .unknown ? nil : Nanoseconds($0) }
    let names = StackTexts(of: profile, labels: labels)
    func leaf(_ row: Int) -> Label { labels[labels[site: profile.tree[events[row].stack].label]] }
    let columns = [
      Column("run", session.runs.count > 1 ? "Run" : nil, .identifier) {
        Value(session.process(of: threads[$0]).run.index + 1)
      },
      Column("start", nil, .instant) { Value(times[$0]) },
      Column(nil, isRecorded ? "At (ms)" : nil, .identifier) {
        Value(times[$0].map { (Double($0.count) / 1e6).fixed(3) })
      },
      Column("cpu", isRecorded ? "CPU" : nil, .identifier) { Value(cpus[$0] == .unknown ? nil : cpus[$0]) },
      Column("pid", nil, .identifier) { Value(session.process(of: threads[$0]).pid) },
      Column("process", nil, .text) { .text(session.process(of: threads[$0]).name) },
      Column("tid", isRecorded ? "TID" : nil, .identifier) { Value(session.threads[threads[$0]].tid) },
      Column("thread", isRecorded ? "Thread" : nil, .text) { .text(session.threads[threads[$0]].name) },
      Column("weight", isRecorded ? nil : profile.weightTitle, .quantity(profile.column.unit)) {
        .integer(events[$0].weight)
      },
      Column("name", nil, .text) { .text(leaf($0).name) },
      Column("library", nil, .text) { Value(leaf($0).library?.name) },
      Column("stack", nil, .text) { names.list(of: events[$0].stack) },
      Column(nil, "Stack", .text) { .text(line(of: events[$0].stack)) },
    ]
    return Table(rowCount: events.count, columns: columns)
  }

  private func line(of stack: StackID) -> String {
    let all = profile.names(of: stack, labels: labels)
    let shown = all.suffix(Self.longestLine).reversed().map { $0.withoutTemplateArguments(leaving: "<…>") }
    return shown.joined(separator: " ← ") + (all.count > Self.longestLine ? " ← …" : "")
  }
}
