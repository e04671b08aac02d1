import SharkModel

/// Lays a table out in columns that fit the display. Numbers are never shortened; names and text share what is left.
struct TextTable {
  private let table: Table
  private let columns: [Column]
  private let display: Display
  private var times = Nanoseconds.zero..<Nanoseconds.zero
  private var widths: [Int] = []
  private var shortened = ShortNames()
  private var stacks = ShortStacks()
  /// Columns of indentation for each level, and the most that any row gets. Deeper rows give their level as a number.
  private var indent = (step: 2, most: 0)

  private static let gap = "  "
  /// A cell with just this marks its row as hot.
  static let hotMark = "▶"

  init(_ table: Table, shape: ViewResult.Shape, display: Display) throws(Failure) {
    (self.table, self.display, columns) = (table, display, table.shownColumns)
    if case .timeline(let range) = shape { times = range }
    var deepest = 0
    for column in columns where column.kind == .name || column.kind == .text {
      for row in table.rows { if case .name(_, let level, _) = column.cell(row) { deepest = max(deepest, level) } }
    }
    indent.most = min(display.width / 4, 120)
    indent.step = deepest * 2 > indent.most ? 1 : 2

    var needed = columns.map { $0.kind == .lane ? min(display.width, 200) : $0.title?.columns ?? 0 }
    try table.forEachPage { [self] page in
      for (index, column) in page.shownColumns.enumerated() where column.kind != .lane {
        needed[index] = page.rows.reduce(needed[index]) {
          max($0, text(column.cell($1), in: column, width: .max).columns)
        }
      }
    }
    widths = needed
    // The widest flexible column gives way first. A name keeps more room than a lane, and that more than other text.
    let flexible = columns.indices.filter { !columns[$0].kind.isNumeric }
    func strain(_ index: Int) -> Int {
      widths[index] <= 8 ? 0 : widths[index] * (columns[index].kind == .text ? 3 : columns[index].kind == .lane ? 2 : 1)
    }
    for index in flexible { widths[index] = min(widths[index], display.width) }
    var excess = widths.reduce(0, +) + Self.gap.count * (columns.count - 1) - display.width
    while excess > 0, let widest = flexible.max(by: { strain($0) < strain($1) }), strain(widest) > 0 {
      widths[widest] -= 1
      excess -= 1
    }
    let names = columns.indices.filter { columns[$0].kind == .name }.flatMap { index in
      table.rows.map { row in
        let value = columns[index].cell(row)
        return (name: value.described(as: .name), width: room(after: prefix(of: value), in: widths[index]))
      }.filter { $0.name.columns > $0.width }
    }
    shortened = ShortNames(names)
    if let last = columns.last, last.kind == .lines {
      let width = widths[columns.count - 1]
      stacks = ShortStacks(table.rows.flatMap { last.cell($0).paragraphs }.map { ($0, width) })
    }
  }

  func write(to output: inout Output) throws(Failure) {
    if columns.contains(where: { $0.title != "" }) {
      let titles = columns.indices.map {
        columns[$0].kind == .lane ? axis(width: widths[$0]) : TextLayout.cut(columns[$0].title ?? "", to: widths[$0])
      }
      try output.line(display.paint(join(titles) { $1 }, .bold))
    }
    try table.forEachPage { page throws(Failure) in try write(page.rows, of: page.shownColumns, to: &output) }
  }

  private func write(_ rows: [Int], of columns: [Column], to output: inout Output) throws(Failure) {
    for row in rows {
      let values = columns.map { $0.cell(row) }
      var cells = columns.indices.map { text(values[$0], in: columns[$0], width: widths[$0]) }
      let isSecondary = values.contains { if case .name(_, _, let mark) = $0 { mark == "← " } else { false } }
      let isHot = values.contains { if case .text(Self.hotMark) = $0 { true } else { false } }
      // A fix is a command to paste, so it is never broken.
      let lines =
        columns.last?.kind == .paragraph
        ? values[cells.count - 1].paragraphs.flatMap {
          $0.hasPrefix("→ ") ? [$0] : TextLayout.wrap($0, to: widths[cells.count - 1])
        }
        : columns.last?.kind == .lines
          ? values[cells.count - 1].paragraphs.map { stacks($0, width: widths[cells.count - 1]) }
          : [cells[cells.count - 1]]
      for line in lines {
        cells[cells.count - 1] = line
        try output.line(
          join(cells) {
            display.paint(
              $1,
              isSecondary
                ? .dim : isHot ? .warning : columns[$0].kind == .lane || columns[$0].key == "library" ? .accent : .plain
            )
          })
        cells = cells.map { _ in "" }
      }
    }
  }

  private func join(_ cells: [String], paint: (Int, String) -> String) -> String {
    let last = cells.lastIndex { !$0.isEmpty } ?? 0
    return (0...last).map { index in
      let padding = String(repeating: " ", count: max(0, widths[index] - cells[index].columns))
      return columns[index].kind.isNumeric
        ? padding + paint(index, cells[index]) : paint(index, cells[index]) + (index == last ? "" : padding)
    }.joined(separator: Self.gap)
  }

  private func text(_ value: Value, in column: Column, width: Int) -> String {
    if case .lane(let lane) = value { return lane.strip(over: times, width: width) }
    let prefix = prefix(of: value)
    let whole = value.described(as: column.kind)
    switch column.kind {
    case .name: return prefix + shortened(whole, width: room(after: prefix, in: width))
    // The end of a path says the most.
    case .text where whole.hasPrefix("/") && !whole.contains(" "):
      return prefix + TextLayout.shorten(name: whole, to: room(after: prefix, in: width))
    case .text, .code: return prefix + TextLayout.cut(whole, to: room(after: prefix, in: width))
    default: return prefix + whole
    }
  }

  /// The indentation and the mark of a name in a tree.
  private func prefix(of value: Value) -> String {
    guard case .name(_, let level, let mark) = value else { return "" }
    let number = level * indent.step > indent.most ? "[\(level)] " : ""
    return String(repeating: " ", count: max(0, min(level * indent.step, indent.most) - number.count)) + number + mark
  }

  private func room(after prefix: String, in width: Int) -> Int { max(8, width - prefix.columns) }

  private func axis(width: Int) -> String {
    let (start, end) = (times.lowerBound.description, times.upperBound.description)
    return start + String(repeating: " ", count: max(1, width - start.columns - end.columns)) + end
  }
}

extension Lane {
  /// The lane as block characters, whose height is the share of each cell's time that it was active.
  func strip(over times: Range<Nanoseconds>, width: Int) -> String {
    let scale = Double(width) / Double(max(1, (times.upperBound - times.lowerBound).count))
    var levels = [Double](repeating: 0, count: width)
    for mark in marks where mark.times.lowerBound < times.upperBound && mark.times.upperBound >= times.lowerBound {
      let start = max(0, Double((mark.times.lowerBound - times.lowerBound).count) * scale)
      let end = min(Double(width), max(start + 0.001, Double((mark.times.upperBound - times.lowerBound).count) * scale))
      for cell in min(Int(start), width)..<Int(end.rounded(.up)) {
        levels[cell] += (min(end, Double(cell + 1)) - max(start, Double(cell))) * mark.activity
      }
    }
    let blocks = Array("▁▂▃▄▅▆▇█")
    return String(levels.map { $0 <= 0 ? "·" : blocks[Int(max(1, min($0 * 8, 8).rounded())) - 1] })
  }
}
