import SharkAnalysis
import SharkModel

extension Report {
  /// What `shark info` says about a session.
  package init(about session: Session, name: String, formatVersion: Int, byteCount: Int, notices: [String]) {
    let series = session.mainSeries
    self.init(
      view: "info", header: Header(session, series: series, notices: notices, coversAll: true),
      column: series.defaultColumn, total: series.total(of: series.defaultColumn))

    var facts = [("File", "\(name), \(WeightUnit.bytes.describe(Int64(byteCount))), format version \(formatVersion)")]
    for (index, run) in session.runs.enumerated() {
      facts += Self.facts(of: run, in: session).map {
        (
          session.runs.count > 1
            ? "Run \(index + 1): \($0.0 == "CPU" || $0.0 == "CPU time" ? $0.0 : $0.0.lowercased())" : $0.0, $0.1
        )
      }
    }
    facts += session.series.map { series in
      (
        "Series",
        "\(series.name): \((series.isCounters ? Int64(series.eventCount) : series.sampleCount).counting(series.noun))"
          + (series.period.map { ", one every \($0)" } ?? "")
      )
    }
    facts.append(
      (
        "Contents",
        [
          session.processes.count.counting("process", "processes"), session.threads.count.counting("thread"),
          Set(session.images).count.counting("image"),
        ].joined(separator: ", ")
      ))
    facts += session.notes.map { ("Note", $0) }
    let columns = [
      Column("name", "", .text) { [facts] in .text(facts[$0].0) },
      Column("value", "", .paragraph) { [facts] in .text(facts[$0].1) },
    ]
    sections = [
      Section(
        title: nil, weight: total,
        result: ViewResult { [count = facts.count] in Table(rowCount: count, columns: columns) })
    ]

    details = [
      ("samples", .integer(session.sampleCount)), ("format_version", Value(formatVersion)), ("bytes", Value(byteCount)),
      ("processes", Value(session.processes.count)), ("threads", Value(session.threads.count)),
      ("notes", Value(session.notes)),
      ("runs", .list(session.runs.map { Self.value(of: $0, in: session) })),
      (
        "series",
        .list(
          session.series.map {
            .object([
              ("name", .text($0.name)), ("samples", .integer($0.sampleCount)), ("period", Value($0.period?.amount)),
              ("weights", Value($0.columns.map(\.name))),
            ])
          })
      ),
      (
        "images",
        .list(
          Set(session.images).sorted { ($0.path, $0.modified) < ($1.path, $1.modified) }.map {
            .object([("path", .text($0.path)), ("build_id", Value($0.buildID.hexadecimal))])
          })
      ),
    ]
  }

  private static func facts(of run: Run, in session: Session) -> [(String, String)] {
    let host = run.host.exists ? session.hosts[run.host] : nil
    let settings = run.settings.sorted(by: <).map { "\($0.key) \($0.value)" }.joined(separator: ", ")
    let facts: [(String, String?)] = [
      (run.configName.isEmpty ? "Imported" : run.command.isEmpty ? "Target" : "Command", run.subject),
      ("Exit status", run.exitStatus.map(String.init)),
      ("Started", run.date?.isoDate), ("Duration", run.duration?.description),
      ("Label", run.label.isEmpty ? nil : run.label), ("Peak memory", run.peakMemory.map(WeightUnit.bytes.describe)),
      ("CPU time", run.cpuTime.map { "\($0)" + (run.systemTime.map { ", \($0) of it in the kernel" } ?? "") }),
      ("Config", run.configName.isEmpty ? nil : "\(run.configName) (\(settings))"),
      ("Report flags", run.reportDefaults.isEmpty ? nil : run.reportDefaults.shellCommand),
      ("Host", host?.name),
      ("Kernel", host.map { "Linux \($0.kernel)" + kernelNote(for: run) }),
      ("CPU", host.map { "\($0.cpuCount) × \($0.cpuModel), \($0.architecture.name)" }), ("Shark", run.sharkVersion),
    ]
    return facts.compactMap { name, value in value.map { (name, $0) } } + run.allWarnings.map { ("Warning", $0) }
      + run.marks.map { ("Mark", $0.advice) }
  }

  private static func kernelNote(for run: Run) -> String {
    if run.sampler == .ptrace { return ", whose time goes to the calling function" }
    return run.excludesKernel ? ", not sampled (that needs root)" : ""
  }

  private static func value(of run: Run, in session: Session) -> Value {
    let host = run.host.exists ? session.hosts[run.host] : nil
    return .object([
      ("subject", .text(run.subject)), ("command", Value(run.command)), ("exit_status", Value(run.exitStatus)),
      ("started", Value(run.date?.isoDate)),
      ("duration", Value(run.duration)), ("cpu_time", Value(run.cpuTime)), ("system_time", Value(run.systemTime)),
      ("config", Value(run.configName)),
      ("settings", .object(run.settings.sorted(by: <).map { ($0.key, .text($0.value)) })),
      ("kernel_sampled", host == nil ? .null : .boolean(!run.excludesKernel)),
      ("host", Value(host?.name)), ("kernel", Value(host?.kernel)), ("architecture", Value(host?.architecture.name)),
      ("cpu", Value(host?.cpuModel)),
      ("cpu_count", Value(host?.cpuCount)), ("shark_version", .text(run.sharkVersion)),
      ("warnings", Value(run.allWarnings)), ("label", Value(run.label)), ("wall_time", Value(run.wallTime)),
      ("peak_memory", Value(run.peakMemory)),
      (
        "marks",
        .list(
          run.marks.map {
            .object([
              ("name", .text($0.name)), ("detail", .text($0.detail)), ("start", Value($0.start)),
              ("end", Value($0.end)), ("tid", Value($0.tid)),
            ])
          })
      ),
    ])
  }
}
