import SharkModel

extension Format {
  static let markdown = Format(name: "markdown", extensions: ["md", "markdown"], medium: .reader) {
    report, display, output throws(Failure) in
    guard report.parts.isEmpty else { return try Comment(report: report, display: display).write(to: &output) }
    try output.line("## " + TextLayout.cut(report.header.title, to: 200).markdown)
    try report.writeBody(asMarkdownTo: &output, display: display)
  }
}

extension Report {
  /// All but its title.
  func writeBody(asMarkdownTo output: inout Output, display: Display) throws(Failure) {
    for paragraph in header.qualityLines(width: .max) + header.selection { try output.line("\n" + escaped(paragraph)) }
    for advice in header.advice { try output.line("\n> " + escaped(advice)) }
    for section in sections {
      let table = try section.result.makeTable()
      var times = Nanoseconds.zero..<Nanoseconds.zero
      if case .timeline(let range) = section.result.shape { times = range }
      if let heading = heading(of: section) { try output.line("\n### " + escaped(heading)) }
      for part in table.prefaces + [table] { try output.write(markdown: part, times: times, width: display.width) }
      for note in table.whenEmpty.map({ [$0] }) ?? table.footnotes { try output.line("\n" + escaped(note)) }
    }
    for note in footnotes + (advice.map { [$0] } ?? []) { try output.line("\n" + escaped(note)) }
  }
}

extension Output {
  /// `times` are those that its lanes cover.
  mutating func write(markdown table: Table, times: Range<Nanoseconds> = .zero ..< .zero, width: Int) throws(Failure) {
    func row(_ cells: [String]) -> String { "| " + cells.joined(separator: " | ") + " |" }
    let columns = table.shownColumns
    try line()
    try line(
      row(columns.map { $0.kind == .lane ? "\(times.lowerBound) to \(times.upperBound)" : escaped($0.title ?? "") }))
    try line(row(columns.map { $0.kind.isNumeric ? "--:" : "---" }))
    let shortened = ShortNames(
      columns.filter { $0.kind == .name }.flatMap { column in
        table.rows.map { (name: column.cell($0).described(as: .name), width: width) }
      })
    try table.forEachPage { page throws(Failure) in
      let columns = page.shownColumns
      for index in page.rows {
        try line(
          row(columns.map { cell($0.cell(index), kind: $0.kind, times: times, width: width, shortened: shortened) }))
      }
    }
  }
}

extension String {
  var markdown: String { escaped(self) }
}

private func cell(_ value: Value, kind: Column.Kind, times: Range<Nanoseconds>, width: Int, shortened: ShortNames)
  -> String
{
  var prefix = ""
  if case .lane(let lane) = value { return "`" + lane.strip(over: times, width: 40) + "`" }
  if case .name(_, let level, let mark) = value {
    prefix = String(repeating: "&ensp;", count: min(level, 30)) + (level > 30 ? "\\[\(level)\\] " : "") + mark
  }
  if kind == .code {
    return escaped(TextLayout.cut(value.described(as: kind), to: width)).replacing("  ", with: "&ensp;&ensp;")
  }
  if kind == .lines { return value.paragraphs.map { escaped(TextLayout.cut($0, to: width)) }.joined(separator: "<br>") }
  let text = kind == .paragraph ? value.paragraphs.joined(separator: " ") : value.described(as: kind)
  return prefix
    + escaped(
      kind == .name ? shortened(text, width: width) : kind == .text ? TextLayout.cut(text, to: width) : text
    )
}

/// An underscore between two letters or digits is never emphasis in CommonMark, so `spin_a` stays readable.
private func escaped(_ text: String) -> String {
  let scalars = Array(text.printable.unicodeScalars)
  var position = -1
  func isWord(_ index: Int) -> Bool {
    scalars.indices.contains(index) && (scalars[index].properties.isAlphabetic || ("0"..."9").contains(scalars[index]))
  }
  return text.printable.escaping { scalar in
    position += 1
    switch scalar {
    case "<": return "&lt;"
    case ">": return "&gt;"
    case "&": return "&amp;"
    case "_": return isWord(position - 1) && isWord(position + 1) ? nil : "\\_"
    case "\\", "`", "*", "[", "]", "|", "~", "$", "#": return "\\\(scalar)"
    default: return nil
    }
  }
}
