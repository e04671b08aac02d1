import SharkAnalysis
import SharkModel

extension Report {
  /// What `diff` and `bench` say. `names` are what the two sides are called.
  package init(
    _ comparison: Comparison, names: (before: String, after: String), _ options: ViewOptions, format: Format,
    display: Display, notices: [String]
  ) throws(Failure) {
    let summary = DiffSummary(comparison)
    var header = Header(comparison.profile, notices: notices + summary.cautions)
    let profile = comparison.profile
    let measure = "\(profile.series.name) by \(profile.column.name)"
    header.subject = "\(names.before) → \(names.after)"
    header.details = [summary.runCounts] + (profile.series.kind == .timeSamples ? [] : [measure])
    header.selection += summary.lines
    self.init(
      view: "diff", header: header, column: comparison.profile.column, total: Int64(comparison.whole.before.rounded()))
    details = [("series", .text(profile.series.name)), ("weight", .text(profile.column.name))] + summary.details

    let room = display.height - header.height(at: display.width) - 6
    let context = ViewContext(
      options: options, medium: format.medium, base: total,
      minimumWeight: try options.minimumWeight?.weight(of: total, in: column.unit) ?? 0,
      lineBudget: format.medium == .reader && !options.hasLimits ? max(8, min(room, 20)) : nil, width: display.width)
    let table = DiffTable(comparison: comparison, context: context)
    let result = ViewResult(.comparison(comparison)) { () throws(Failure) in
      try options.view == "tree" ? table.tree() : table.heavy()
    }
    sections = [Section(title: nil, weight: comparison.profile.total, result: result)]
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
