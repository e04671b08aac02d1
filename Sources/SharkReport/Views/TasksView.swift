import SharkAnalysis
import SharkModel

extension View {
  static let tasks = View(
    name: "tasks", summary: "Each Swift task with its CPU time, its name and where it starts",
    traits: [.refusesGrouping, .readsStandardLibrary], needs: Needs(by: [.task], weights: [.time])
  ) { profile, _, context throws(Failure) in
    let session = profile.session
    let numbering = try TaskNumbering(of: profile.series, in: session)
    let groups = profile.groups(by: try Grouping.task.splitter(for: profile.series, in: session))
    let tasks = groups.map { numbering.task(numbered: $0.value) }
    let time = profile.weight(.time)
    func cpuTime(_ row: Int) -> Value { .integer(groups[row].events.reduce(0) { $0 + time($1) }) }
    func entry(_ row: Int) -> Value { Value(tasks[row].flatMap { _ in profile.entry(ofTaskWith: groups[row].events) }) }
    let columns =
      context.weightColumns(profile) { groups[$0].weight } + [
        Column("task", "Task", .identifier) { Value(tasks[$0].map { Int64($0.task.id) }) },
        Column("name", nil, .text) { Value(tasks[$0]?.task.name) },
        Column(nil, "Name", .text) { .text(tasks[$0].map { $0.task.name ?? "" } ?? groups[$0].title) },
        Column("pid", session.processes.count > 1 ? "PID" : nil, .identifier) {
          Value(tasks[$0].flatMap { session.processes[$0.process].pid })
        },
        Column("cpu_time", profile.column == .time ? nil : "CPU time", .quantity(.nanoseconds), cell: cpuTime),
        Column("entry", "Starts in", .name, cell: entry),
      ]
    return ViewResult { () throws(Failure) in
      var table = try Table(rowCount: groups.count, columns: columns).arranged(for: context, noun: "task")
      let names = tasks.compactMap { $0?.task.name }
      if Set(names).count < names.count {
        table.footnotes.append("Tasks share names. 'shark report --by task_name' has a section for each name.")
      }
      return table
    }
  }
}

extension Profile {
  /// The first of the program's own functions in the task's part of its heaviest stack that has one.
  fileprivate func entry(ofTaskWith events: [Event]) -> String? {
    events.sorted { $0.weight > $1.weight }.lazy.compactMap { event in
      let outwards = sequence(first: event.stack) { tree[$0].parent.exists ? tree[$0].parent : nil }
        .map { sites.function(at: tree[$0].label) }
      guard let start = outwards.firstIndex(where: { $0.kind == .marker }),
        [.task, .childTask].contains(outwards[start])
      else { return nil }
      return outwards[..<start].last { !$0.isSwiftPlumbing }?.name
    }.first
  }
}
