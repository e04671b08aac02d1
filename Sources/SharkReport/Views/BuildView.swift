import SharkAnalysis
import SharkModel

extension View {
  static let build = View(
    name: "build", summary: "Of a process tree: the CPUs in use over time, and the critical path",
    traits: [.refusesGrouping, .coversAllSeries, .choosesItsWeights]
  ) { profile, _, context throws(Failure) in
    guard let parallelism = try Parallelism(profile) else {
      throw Failure(
        "the build view needs one run of a time profile or a trace, with its times.",
        "Record the whole build in one command: shark record -- make")
    }
    let view = BuildView(session: profile.session, parallelism: parallelism, context: context)
    var result = ViewResult(.timeline(parallelism.times), makeTable: view.table)
    let slices = parallelism.levels.indices.map { index -> Value in
      ["start": Value(parallelism.times(ofSlice: index).lowerBound), "cpus": .number(parallelism.levels[index])]
    }
    result.details = [
      ("mean_parallelism", Value(parallelism.mean(over: [parallelism.times]))),
      ("serial_time", Value(parallelism.serialTime)), ("idle_time", Value(parallelism.idleTime)),
      ("parallelism", .list(slices)),
    ]
    return result
  }
}

private struct BuildView {
  /// With no process, it is the whole run.
  private typealias Row = (process: RecordedProcess?, times: [Range<Nanoseconds>])

  private let parallelism: Parallelism
  private let context: ViewContext
  private let cpuCount: Int?
  private let rows: [Row]

  init(session: Session, parallelism: Parallelism, context: ViewContext) {
    self.parallelism = parallelism
    self.context = context
    cpuCount = session.cpuCount
    let steps = CriticalPath(of: session.processes, during: parallelism.times).steps
    let path: [Row] = Dictionary(grouping: steps, by: \.process).map { (session.processes[$0], $1.map(\.times)) }
      .sorted { $0.1[0].lowerBound < $1.1[0].lowerBound }
    rows = (context.medium == .program ? [] : [(nil, [parallelism.times])]) + path
  }

  private func length(_ row: Int) -> Int64 { rows[row].times.reduce(0) { $0 + ($1.upperBound - $1.lowerBound).count } }
  private func title(_ row: Int) -> String { rows[row].process?.commandLine ?? "CPUs in use" }

  private func lane(_ row: Int) -> Value {
    guard let process = rows[row].process else {
      let most = max(Double(cpuCount ?? 1), parallelism.levels.max() ?? 1)
      let marks = parallelism.levels.enumerated().map { index, level in
        Lane.Mark(
          times: parallelism.times(ofSlice: index), activity: level / most, height: level / most, colorKey: title(row),
          tooltip: "\(level.fixed(1)) CPUs")
      }
      return .lane(Lane(title: title(row), marks: marks, isChart: true))
    }
    let tooltip = "\(title(row).prefix(400)) · \(Nanoseconds(length(row))) on the critical path"
    return .lane(
      Lane(
        title: title(row), marks: rows[row].times.map { Lane.Mark(times: $0, colorKey: process.name, tooltip: tooltip) }
      ))
  }

  private func longest(_ rows: [Int], count: Int) -> [Int] {
    rows.sorted { (length($1), $0) < (length($0), $1) }.prefix(count).sorted()
  }

  func table() throws(Failure) -> Table {
    let whole = parallelism.length.count
    let columns = [
      Column("name", nil, .text) { Value(rows[$0].process?.name) },
      Column("pid", "PID", .identifier) { Value(rows[$0].process?.pid) },
      Column("start", "Start", .instant) { Value(rows[$0].times[0].lowerBound) },
      Column("weight", "Time", .quantity(.nanoseconds)) { .integer(length($0)) },
      Column(nil, "Share", .share) { .number(share(length($0), of: whole)) },
      Column("parallelism", nil, .number) { Value(parallelism.mean(over: rows[$0].times)) },
      Column(nil, "CPUs", .identifier) { Value(parallelism.mean(over: rows[$0].times)?.fixed(1)) },
      Column("arguments", nil, .text) { Value(rows[$0].process?.arguments ?? []) },
      Column(nil, "Critical path", .text) { .name(title($0)) }, Column(nil, "", .lane, cell: lane),
    ]
    var table = try Table(rowCount: rows.count, columns: columns).arranged(
      for: context, noun: "process", choose: longest)
    let (serial, idle) = (share(parallelism.serialTime.count, of: whole), share(parallelism.idleTime.count, of: whole))
    table.footnotes += [
      "About one CPU\(cpuCount.map { " of \($0)" } ?? "") was in use for \(serial.percentage) of the time, and none for \(idle.percentage).",
      "The path is inferred from starts and ends: a process is taken to wait for the child that ends last.",
    ]
    return table
  }
}
