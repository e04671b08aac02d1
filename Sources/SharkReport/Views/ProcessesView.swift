import SharkAnalysis
import SharkModel

extension View {
  package static let processes = View(
    name: "processes", summary: "The process tree, with arguments, times and a timeline", traits: [.refusesGrouping],
    needs: Needs(by: [.process])
  ) { profile, _, context throws(Failure) in
    let view = try ProcessesView(profile: profile, context: context)
    return ViewResult(.timeline(view.times), makeTable: view.table)
  }
}

private struct ProcessesView {
  let profile: Profile
  let context: ViewContext
  let times: Range<Nanoseconds>
  /// The processes in scope, each after its parent.
  private var rows: [(id: ProcessID, depth: Int)] = []
  private var weights: [Int64]
  /// With those of all descendants, so that `--min-weight` keeps the ancestors of what it keeps.
  private var subtreeWeights: [Int64]
  private var deeperCount = 0

  init(profile: Profile, context: ViewContext) throws(Failure) {
    (self.profile, self.context, times) = (profile, context, profile.times)
    let session = profile.session
    weights = session.processes.map { _ in 0 }
    let processes = profile.values(of: .process)
    for event in profile.events { weights[Int(processes[Int(event.row)])] += event.weight }
    subtreeWeights = weights
    for id in session.processes.ids.reversed() where session.processes[id].parent.exists {
      subtreeWeights[session.processes[id].parent.index] += subtreeWeights[id.index]
    }

    var isListed = session.processes.map { _ in false }
    for thread in try profile.threadsInScope() { isListed[session.threads[thread].process.index] = true }
    var children: [ProcessID: [ProcessID]] = [:]
    for id in session.processes.ids where isListed[id.index] {
      let parent = session.processes[id].parent
      children[parent.exists && isListed[parent.index] ? parent : .absent, default: []].append(id)
    }
    var pending = (children[.absent] ?? []).reversed().map { (id: $0, depth: 0) }
    while let row = pending.popLast() {
      rows.append(row)
      if row.depth < context.options.depth ?? .max {
        pending += (children[row.id] ?? []).reversed().map { ($0, row.depth + 1) }
      }
    }
    deeperCount = isListed.count { $0 } - rows.count
  }

  private func process(_ row: Int) -> RecordedProcess { profile.session.processes[rows[row].id] }

  /// The part of the process's life that the run saw.
  private func life(_ row: Int) -> Range<Nanoseconds> {
    let start = process(row).start ?? .zero
    return start..<max(start, process(row).end ?? profile.session.runs[process(row).run].duration ?? times.upperBound)
  }

  private func commandLine(_ row: Int) -> String { process(row).commandLine }

  func table() throws(Failure) -> Table {
    let session = profile.session
    let isTree = context.options.sort == nil
    let columns =
      [
        Column("depth", nil, .identifier) { Value(rows[$0].depth) },
        Column("name", nil, .text) { .text(process($0).name) },
        Column("pid", "PID", .identifier) { Value(process($0).pid) },
        Column("parent_pid", nil, .identifier) {
          Value(process($0).parent.exists ? session.processes[process($0).parent].pid : nil)
        },
        Column("run", session.runs.count > 1 ? "Run" : nil, .identifier) {
          Value(process($0).pid == nil && session.runs.count > 1 ? nil : process($0).run.index + 1)
        },
        Column("host", nil, .text) { row in
          let host = session.runs[process(row).run].host
          return Value(host.exists ? session.hosts[host].name : nil)
        },
        Column("start", "Start", .instant) { Value(process($0).start) },
        Column("end", "End", .instant) { Value(process($0).end) },
        Column("cpu_time", "CPU time", .quantity(.nanoseconds)) { Value(process($0).cpuTime) },
        Column(nil, "Share", .share) { .number(share(weights[rows[$0].id.index], of: context.base)) },
        Column("weight", nil, .quantity(profile.column.unit)) { .integer(weights[rows[$0].id.index]) },
        Column("arguments", nil, .text) { Value(process($0).arguments) },
        Column("title", nil, .text) { .text(process($0).title) },
        Column(nil, "Process", .text) { .name(commandLine($0), level: isTree ? rows[$0].depth : 0) },
      ] + (times.isEmpty ? [] : [Column(nil, "", .lane, cell: lane)])
    var table = try Table(rowCount: rows.count, columns: columns).arranged(
      for: context, noun: "process", measure: { .integer(subtreeWeights[rows[$0].id.index]) }, choose: longest)
    if deeperCount > 0 { table.footnotes.append("Not shown: \(Noun("process").more(deeperCount)) below --depth.") }
    if table.rows.contains(where: { process($0).start == nil || process($0).end == nil || process($0).cpuTime == nil })
    {
      table.footnotes.append("An empty cell is unknown, or outside the recording.")
    }
    return table
  }

  private func lane(_ row: Int) -> Value {
    let (life, process) = (life(row), process(row))
    let tooltip =
      "\(commandLine(row).prefix(400)) · \(life.upperBound - life.lowerBound)"
      + (process.cpuTime.map { " · \($0) CPU" } ?? "")
    let mark = Lane.Mark(times: life, colorKey: process.name, tooltip: tooltip)
    return .lane(Lane(title: commandLine(row), level: rows[row].depth, marks: [mark]))
  }

  /// The processes that lived longest, with their ancestors, in tree order.
  private func longest(_ candidates: [Int], count: Int) -> [Int] {
    var lengths: [ProcessID: Nanoseconds] = [:]
    for row in rows.indices.reversed() {
      let length = max(lengths[rows[row].id] ?? .zero, life(row).upperBound - life(row).lowerBound)
      lengths[rows[row].id] = length
      lengths[process(row).parent] = max(lengths[process(row).parent] ?? .zero, length)
    }
    return candidates.sorted { (lengths[rows[$1].id] ?? .zero, $0) < (lengths[rows[$0].id] ?? .zero, $1) }.prefix(count)
      .sorted()
  }
}
