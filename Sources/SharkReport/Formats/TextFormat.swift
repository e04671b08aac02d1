import SharkModel

extension Format {
  package static let text = Format(name: "text", extensions: ["txt", "text", "log"], medium: .reader) {
    report, display, output throws(Failure) in
    func paragraph(_ text: String, _ style: Style = .plain, bullet: String = "") throws(Failure) {
      for (index, line) in TextLayout.wrap(text.printable, to: display.width - 2).enumerated() {
        try output.line(display.paint((index == 0 ? bullet : "  ") + line, style))
      }
    }
    let header = report.header
    let details = header.details.map { " · " + $0.printable }.joined()
    try output.line(
      display.paint(TextLayout.cut(header.subject.printable, to: max(20, display.width - details.columns)), .bold)
        + details)
    for line in header.qualityLines(width: display.width - 2) { try paragraph(line) }
    for advice in header.advice { try paragraph(advice, .warning, bullet: "! ") }
    for line in header.selection { try paragraph(line) }
    for section in report.sections {
      let table = try section.result.makeTable()
      if table.rows.isEmpty && table.whenEmpty == nil && header.quality?.samples == 0 { continue }
      try output.line()
      if let heading = report.heading(of: section) { try paragraph(heading, .bold) }
      if table.rows.isEmpty {
        try paragraph(
          table.whenEmpty
            ?? (section.weight == 0
              ? (report.header.selection.isEmpty
                ? "Nothing has any \(report.column.name)." : "Nothing is left after the scope and the mining steps.")
              : "No row reaches the limits that were given."))
        continue
      }
      for preface in table.prefaces {
        try TextTable(preface, shape: section.result.shape, display: display).write(to: &output)
        try output.line()
      }
      try TextTable(table, shape: section.result.shape, display: display).write(to: &output)
      guard report.showsFootnotes else { continue }
      if section.title == nil && !table.footnotes.isEmpty { try output.line() }
      for note in table.footnotes { try paragraph(note, .dim) }
    }
    for note in report.footnotes { try paragraph(note, .dim) }
    if let advice = report.advice { try paragraph(advice, .accent) }
  }
}

enum Style: String {
  case plain = ""
  case bold = "1"
  case dim = "2"
  case warning = "33"
  case accent = "36"
}

extension Display {
  func paint(_ text: String, _ style: Style) -> String {
    showsColor && style != .plain && !text.isEmpty ? "\u{1B}[\(style.rawValue)m\(text)\u{1B}[0m" : text
  }
}
