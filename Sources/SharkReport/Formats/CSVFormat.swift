import SharkModel

extension Format {
  static let csv = Format(name: "csv", extensions: ["csv"], medium: .program) { report, _, output throws(Failure) in
    for (index, section) in report.sections.enumerated() {
      let table = try section.result.makeTable()
      let (columns, group) = (table.dataColumns, section.title.map { [csvField(.text($0))] } ?? [])
      if index == 0 {
        try output.line((columns.map { csvField(.text($0.key)) } + group.map { _ in "group" }).joined(separator: ","))
      }
      for row in table.rows {
        try output.line((columns.map { csvField($0.column.cell(row)) } + group).joined(separator: ","))
      }
    }
  }
}

/// Quoted as RFC 4180 has it. Text that a spreadsheet would take for a formula gets an apostrophe before it.
private func csvField(_ value: Value) -> String {
  var text = value.plainText.printable
  if case .integer = value { return text }
  if case .number = value { return text }
  if let first = text.unicodeScalars.first(where: { $0 != " " }), "=+-@".unicodeScalars.contains(first) {
    text = "'" + text
  }
  // Some spreadsheets split at semicolons, which would start a new cell in the middle of a name.
  guard text.utf8.contains(where: { ",\";".utf8.contains($0) }) else { return text }
  return "\"" + text.escaping { $0 == "\"" ? "\"\"" : nil } + "\""
}
