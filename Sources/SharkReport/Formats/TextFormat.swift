import SharkModel

extension Format {
  package static let text = Format(name: "text", extensions: ["txt", "text", "log"], medium: .reader) {
    report, display, output throws(Failure) in
    guard report.parts.count > 1 else { return try report.write(asTextTo: &output, display: display) }
    try report.writeBenchmarks(asTextTo: &output, display: display)
  }
}

extension Report {
  /// The reports of those with something to show, and last, where a terminal leaves it in sight, the overview.
  fileprivate func writeBenchmarks(asTextTo output: inout Output, display: Display) throws(Failure) {
    for part in parts where !part.isQuiet {
      try part.report?.write(asTextTo: &output, display: display)
      if case .failure(let failure) = part.result.outcome {
        for line in ["\(part.result.name): \(failure.message)"] + failure.advice {
          try output.paragraph(line, .warning, on: display)
        }
      }
      try output.line()
    }
    try TextTable(overview, shape: .table, display: display).write(to: &output)
    let results = parts.map(\.result)
    var notes = notices + parts.filter(\.isQuiet).flatMap { part in part.warnings.map { "\(part.result.name): \($0)" } }
    if results.contains(where: { $0.comparison?.profile.countsInstructions == true }) {
      notes.append("Counts of instructions are not time. They show nothing of the kernel, of waiting, or of caches.")
    }
    if results.isGated || !notes.isEmpty { try output.line() }
    for note in notes { try output.paragraph(note, .warning, bullet: "! ", on: display) }
    guard results.isGated else { return }
    let word = results.hasFailure ? "FAILED" : "not decided"
    let verdict = results.reasons.isEmpty ? "passed" : "\(word): " + results.headline
    try output.paragraph("Gate: " + verdict, .bold, on: display)
  }

  func write(asTextTo output: inout Output, display: Display) throws(Failure) {
    func paragraph(_ text: String, _ style: Style = .plain, bullet: String = "") throws(Failure) {
      try output.paragraph(text, style, bullet: bullet, on: display)
    }
    let details = header.details.map { " · " + $0.printable }.joined()
    try output.line(
      display.paint(TextLayout.cut(header.subject.printable, to: max(20, display.width - details.columns)), .bold)
        + details)
    for line in header.qualityLines(width: display.width - 2) { try paragraph(line) }
    for advice in header.advice { try paragraph(advice, .warning, bullet: "! ") }
    for line in header.selection { try paragraph(line) }
    for section in sections {
      let table = try section.result.makeTable()
      if table.isEmpty && table.whenEmpty == nil && header.quality?.samples == 0 { continue }
      try output.line()
      if let heading = heading(of: section) { try paragraph(heading, .bold) }
      if table.isEmpty {
        try paragraph(
          table.whenEmpty
            ?? (section.weight == 0
              ? (header.selection.isEmpty
                ? "Nothing has any \(column.name)." : "Nothing is left after the scope and the mining steps.")
              : "No row reaches the limits that were given."))
        continue
      }
      for preface in table.prefaces {
        try TextTable(preface, shape: section.result.shape, display: display).write(to: &output)
        try output.line()
      }
      try TextTable(table, shape: section.result.shape, display: display).write(to: &output)
      guard showsFootnotes else { continue }
      if section.title == nil && !table.footnotes.isEmpty { try output.line() }
      for note in table.footnotes { try paragraph(note, .dim) }
    }
    for note in footnotes { try paragraph(note, .dim) }
    if let advice = advice { try paragraph(advice, .accent) }
  }
}

extension Output {
  fileprivate mutating func paragraph(_ text: String, _ style: Style, bullet: String = "", on display: Display)
    throws(Failure)
  {
    for (index, part) in TextLayout.wrap(text.printable, to: display.width - 2).enumerated() {
      try line(display.paint((index == 0 ? bullet : "  ") + part, style))
    }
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
