import SharkModel

extension Format {
  static let csv = Format(name: "csv", extensions: ["csv"], medium: .program) { report, _, output throws(Failure) in
    for (index, section) in report.sections.enumerated() {
      let table = try section.result.makeTable()
      let group = section.title.map { [Value.text($0)] } ?? []
      let keys = table.dataColumns.map(\.key) + group.map { _ in "group" }
      if index == 0 { try output.record(count: keys.count) { .text(keys[$0]) } }
      try output.write(table) { page, _, output throws(Failure) in
        let cells = page.dataColumns.map(\.column.cell) + group.map { title in { _ in title } }
        for row in page.rows { try output.record(count: cells.count) { cells[$0](row) } }
      }
    }
  }
}

extension Output {
  fileprivate mutating func record(count: Int, field: (Int) -> Value) throws(Failure) {
    for index in 0..<count {
      if index > 0 { bytes.append(UInt8(ascii: ",")) }
      add(field: field(index))
    }
    try line()
  }

  /// Quoted as RFC 4180 has it. Text that a spreadsheet would take for a formula gets an apostrophe before it.
  private mutating func add(field value: Value) {
    switch value {
    case .null: return
    case .integer(let number): return add(number)
    case .number, .boolean: return add(value.plainText)
    default: break
    }
    let start = bytes.count
    add(plain: value)
    let (needsEscapes, needsQuotes) = bytes.withUnsafeBufferPointer { Self.needs(of: $0[start...]) }
    if needsEscapes {
      bytes.removeLast(bytes.count - start)
      add(value.plainText.printable.escaping { $0 == "\"" ? "\"\"" : nil })
    }
    let first = bytes.withUnsafeBufferPointer { $0[start...].first { $0 != UInt8(ascii: " ") } }
    if let first, Self.startsFormula(first) { bytes.insert(UInt8(ascii: "'"), at: start) }
    guard needsQuotes else { return }
    bytes.insert(UInt8(ascii: "\""), at: start)
    bytes.append(UInt8(ascii: "\""))
  }

  /// It has no branches, so that the compiler can test many bytes at once.
  private static func needs(of text: Slice<UnsafeBufferPointer<UInt8>>) -> (escapes: Bool, quotes: Bool) {
    func bit(_ condition: Bool) -> UInt8 { condition ? 1 : 0 }
    var escapes: UInt8 = 0
    var quotes: UInt8 = 0
    for byte in UnsafeBufferPointer(rebasing: text) {
      let isQuote = bit(byte == UInt8(ascii: "\""))
      escapes |= isQuote | bit(byte < 0x20) | bit(byte >= 0x7F)
      // Some spreadsheets split at semicolons, which would start a new cell in the middle of a name.
      quotes |= isQuote | bit(byte == UInt8(ascii: ",")) | bit(byte == UInt8(ascii: ";"))
    }
    return (escapes != 0, quotes != 0)
  }

  private static func startsFormula(_ byte: UInt8) -> Bool {
    byte == UInt8(ascii: "=") || byte == UInt8(ascii: "+") || byte == UInt8(ascii: "-") || byte == UInt8(ascii: "@")
  }

  /// The value's `plainText`, without making a string of it.
  private mutating func add(plain value: Value) {
    switch value {
    case .text(let text): add(text)
    case .integer(let number): add(number)
    case .list(let items):
      for (index, item) in items.enumerated() {
        if index > 0 { bytes.append(UInt8(ascii: ";")) }
        add(plain: item)
      }
    default: add(value.plainText)
    }
  }
}
