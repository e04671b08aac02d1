import SharkAdvice
import SharkAnalysis
import SharkModel

extension View {
  static let advice = View(
    name: "advice", summary: "What to try, by the weight that each could save",
    traits: [.refusesGrouping, .coversAllSeries, .givesWayToStacks, .readsStandardLibrary]
  ) {
    profile, _, context throws(Failure) in
    let advice = try Advice(
      profile, search: context.options.search, least: context.options.minimumWeight == nil ? 0.02 : 0)
    let rows = advice.findings
    func function(_ row: Int) -> Function? { rows[row].site.map { profile.sites.catalog.functions[$0.function] } }
    // What to try is said once for each rule.
    let firsts = Dictionary(rows.enumerated().map { ($1.rule.name, $0) }) { first, _ in first }
    let columns = [
      Column("rule", nil, .text) { .text(rows[$0].rule.name) },
      Column("function", nil, .text) { Value(function($0)?.name) },
      Column("library", nil, .text) { Value(function($0)?.library?.name) },
      Column("file", nil, .text) { Value(rows[$0].site.flatMap(profile.file)) },
      Column("line", nil, .identifier) { Value(rows[$0].site.flatMap { $0.line == 0 ? nil : $0.line }) },
      Column("share", "Share", .share) {
        .number(share(rows[$0].weight, of: advice.base))
      },
      Column("weight", advice.unit == .nanoseconds ? "Time" : profile.weightTitle, .quantity(advice.unit)) {
        .integer(rows[$0].weight)
      },
      Column("evidence", nil, .text) { .text(rows[$0].evidence) },
      Column("advice", nil, .text) { .text(rows[$0].rule.suggestion) },
      Column(nil, "Finding", .paragraph) {
        Value(
          [profile.heading(of: rows[$0]), rows[$0].evidence]
            + (firsts[rows[$0].rule.name] == $0 ? ["Try: " + rows[$0].rule.suggestion] : []))
      },
    ]
    var result = ViewResult { () throws(Failure) in
      var context = context
      context.lineBudget = context.lineBudget.map { max(3, $0 / 3) }
      var table = try Table(rowCount: rows.count, columns: columns).arranged(for: context, noun: "finding")
      if rows.isEmpty {
        table.whenEmpty =
          ([
            advice.obstacles.isEmpty
              ? "No rule has anything to say." : "Nothing was found, but the code rules could not read all the code."
          ] + advice.obstacles).joined(separator: " ")
      }
      table.footnotes += advice.obstacles
      if let name = table.rows.first.flatMap(function)?.name {
        table.footnotes.append("See the lines with: shark annotate FILE " + name.shellQuoted)
      }
      return table
    }
    result.details = [("base", .integer(advice.base)), ("obstacles", Value(advice.obstacles))]
    return result
  }
}

extension Profile {
  func file(of site: Site) -> String? { site.file.exists ? session.names.files[site.file] : nil }

  func heading(of finding: Finding) -> String {
    guard let site = finding.site else { return finding.rule.name }
    let line = file(of: site).flatMap { site.line == 0 ? nil : " (\($0.baseName):\(site.line))" } ?? ""
    return
      "\(finding.rule.name) in \(TextLayout.shorten(name: sites.catalog.functions[site.function].name, to: 80))\(line)"
  }

  /// The line that ends a default report, where a finding is worth one.
  func topAdvice(search: SymbolSearch) throws(Failure) -> String? {
    guard !series.isStatic, let top = try Advice(self, search: search, least: 0.05).findings.first else { return nil }
    return "Advice: \(heading(of: top)). \(top.evidence) See --view advice."
  }
}
