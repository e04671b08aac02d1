import SharkModel

extension Format {
  package static let json = Format(name: "json", extensions: ["json"], medium: .program) {
    report, _, output throws(Failure) in
    var tables: [Table] = []
    for section in report.sections { tables.append(try section.result.makeTable()) }
    let members: [(key: String, value: Value)] =
      [
        ("schema", .integer(1)), ("view", .text(report.view)), ("unit", .text(report.column.unit.rawValue)),
        ("total", .integer(report.total)),
      ]
      + [("subject", .text(report.header.subject)), ("quality", report.header.qualityValue)] + report.details
    try output.line("{")
    for (key, value) in members where key != "total" || !report.countsRows {
      output.add("  \"\(key)\": ")
      output.add(json: value)
      try output.line(",")
    }
    output.add("  \"rows\": [")
    var count = 0
    for (section, table) in zip(report.sections, tables) {
      let keys = table.dataColumns.map(\.key) + (section.title == nil ? [] : ["group"])
      let openings = keys.enumerated().map { index, key in
        Array((index == 0 ? "    {" : ", ").utf8) + Value.text(key).json + ": ".utf8
      }
      count += try output.write(table) { [count, title = section.title] page, firstRow, output throws(Failure) in
        let cells = page.dataColumns.map(\.column.cell) + [{ _ in title.map(Value.text) ?? .null }]
        for (index, row) in page.rows.enumerated() {
          try output.line(count + firstRow + index == 0 ? "" : ",")
          for (opening, cell) in zip(openings, cells) {
            output.bytes += opening
            output.add(json: cell(row))
          }
          output.add("}")
        }
      }
    }
    try output.line((count == 0 ? "]" : "\n  ]") + (report.countsRows ? ",\n  \"total\": \(count)" : "") + "\n}")
  }
}

extension Value {
  package var json: [UInt8] {
    var output = Output { _ in }
    output.add(json: self)
    return output.bytes
  }
}

extension Output {
  fileprivate mutating func add(json value: Value) {
    switch value {
    case .null, .lane: add("null")
    case .boolean: add(value.plainText)
    case .integer(let number): add(number)
    case .number(let number): add(number.isFinite ? String(number) : "null")
    case .text(let text), .name(let text, _, _): add(quoted: text)
    case .list(let items):
      add("[")
      for (index, item) in items.enumerated() {
        if index > 0 { add(", ") }
        add(json: item)
      }
      add("]")
    case .object(let members):
      add("{")
      for (index, member) in members.enumerated() {
        if index > 0 { add(", ") }
        add(quoted: member.key)
        add(": ")
        add(json: member.value)
      }
      add("}")
    }
  }

  /// It escapes more than JSON requires, because JSON gets printed on terminals too.
  private mutating func add(quoted text: String) {
    bytes.append(UInt8(ascii: "\""))
    if text.utf8.allSatisfy({ $0 >= 0x20 && $0 < 0x7F && $0 != UInt8(ascii: "\"") && $0 != UInt8(ascii: "\\") }) {
      add(text)
    } else {
      for scalar in text.unicodeScalars {
        if scalar == "\"" || scalar == "\\" { add("\\") }
        add(
          scalar.isControlCode
            ? "\\u" + [UInt8(scalar.value >> 8), UInt8(scalar.value & 0xFF)].hexadecimal : String(scalar))
      }
    }
    bytes.append(UInt8(ascii: "\""))
  }
}
