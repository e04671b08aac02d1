import SharkAnalysis
import SharkModel

extension Report {
  /// One benchmark of a comparison, with its own report unless it has no result.
  struct Part {
    let result: BenchmarkResult
    let report: Report?
  }

  /// What `diff` and `bench` say. With several benchmarks, what a report has only once is that of the worst.
  package init(comparing results: [BenchmarkResult], notices: [String], format: Format, display: Display)
    throws(Failure)
  {
    let parts = try results.map { result throws(Failure) in
      let report = try result.comparison.map { comparison throws(Failure) in
        try Report(comparison, of: result, notices: results.count == 1 ? notices : [], format: format, display: display)
      }
      return Part(result: result, report: report)
    }
    let reported = parts.filter { $0.report != nil }
    guard let worst = reported.max(by: { $0.result.standing < $1.result.standing }), let report = worst.report else {
      throw Failure("no benchmark has a result.", advice: results.reasons)
    }
    self = report
    self.parts = parts
    details += [("benchmark", Value(worst.result.name)), ("gate", Self.gate(of: results))]
    details.append(("benchmarks", .list(parts.map(\.value))))
    self.notices = notices
    guard parts.count > 1 else { return }
    header.advice += notices
    guard format.medium == .program else { return }
    sections = reported.flatMap { part in
      (part.report?.sections ?? []).map { Section(title: part.result.name, weight: $0.weight, result: $0.result) }
    }
  }

  private init(
    _ comparison: Comparison, of result: BenchmarkResult, notices: [String], format: Format, display: Display
  )
    throws(Failure)
  {
    let summary = DiffSummary(comparison, of: result)
    var header = Header(comparison.profile, notices: notices + summary.cautions)
    let profile = comparison.profile
    let measure = "\(profile.series.name) by \(profile.column.name)"
    header.subject = (result.name.isEmpty ? "" : result.name + ": ") + "\(result.sides.before) → \(result.sides.after)"
    header.details =
      [summary.runCounts] + ([.timeSamples, .instructions].contains(profile.series.kind) ? [] : [measure])
    if comparison.pairing.session.runs.allSatisfy({ $0.sampler == .ptrace }) {
      header.details.append(Header.ptraceNote)
    }
    header.selection += summary.lines
    self.init(view: "diff", header: header, column: profile.column, total: Int64(comparison.whole.before.rounded()))
    details = [("series", .text(profile.series.name)), ("weight", .text(profile.column.name))] + summary.details

    let options = result.layout
    let room = display.height - header.height(at: display.width) - 6
    let context = ViewContext(
      options: options, medium: format.medium, base: total,
      minimumWeight: try options.minimumWeight?.weight(of: total, in: column.unit) ?? 0,
      lineBudget: format.medium == .reader && !options.hasLimits ? max(8, min(room, 20)) : nil, width: display.width)
    let table = DiffTable(comparison: comparison, context: context)
    let rows = ViewResult(.comparison(comparison)) { () throws(Failure) in
      try options.view == "tree" ? table.tree() : table.heavy()
    }
    sections = [Section(title: nil, weight: profile.total, result: rows)]
  }

  fileprivate static func gate(of results: [BenchmarkResult]) -> Value {
    guard results.isGated || results.allSatisfy({ $0.comparison == nil }) else { return .null }
    return [
      "passed": .boolean(results.standing <= .unsure), "reasons": Value(results.reasons),
      "unsure": .boolean(results.contains { $0.comparison?.isUnsure == true }),
    ]
  }

  /// A row for each benchmark.
  var overview: Table {
    func whole(_ title: String, _ text: @escaping (Change, WeightUnit) -> String) -> Column {
      Column(nil, title, .identifier) { [parts] row in
        .text(parts[row].result.comparison.map { text($0.whole, $0.profile.column.unit) } ?? "")
      }
    }
    let columns = [
      Column(nil, "Verdict", .text) { [parts] in .text(parts[$0].result.word) },
      whole("Before") { $1.describe(mean: $0.before) }, whole("After") { $1.describe(mean: $0.after) },
      whole("Change") { change, _ in change.before > 0 ? (change.amount / change.before).signedPercentage : "" },
      whole("± 95%") { change, _ in change.before > 0 ? (change.margin / change.before).percentage : "" },
      Column(nil, "Benchmark", .name) { [parts] in .name(parts[$0].result.name) },
    ]
    return Table(rowCount: parts.count, columns: columns)
  }
}

extension Report.Part {
  fileprivate var value: Value {
    let own: [(key: String, value: Value)] = [
      ("name", Value(result.name)), ("verdict", .text(result.word)), ("gate", Report.gate(of: [result])),
      ("unit", Value(report?.column.unit.rawValue)), ("quality", report?.header.qualityValue ?? .null),
    ]
    return .object(own + (report?.details ?? []))
  }
}

extension WeightUnit {
  /// A mean over runs, which for a count need not be whole.
  func describe(mean: Double, signed: Bool = false) -> String {
    let size =
      self == .count && abs(mean) < 100 && mean != mean.rounded()
      ? abs(mean).fixed(1) : describe(Int64(min(abs(mean), 4e18).rounded()))
    return (mean < 0 ? "-" : signed && mean > 0 ? "+" : "") + size
  }
}

extension Double {
  var signedPercentage: String { (self >= 0.0005 ? "+" : "") + (self * 100).fixed(1) + "%" }
}

extension Value {
  init(mean: Double) { self = .integer(Int64(Swift.max(-4e18, Swift.min(mean, 4e18)).rounded())) }
}
