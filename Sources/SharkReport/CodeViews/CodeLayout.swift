import SharkAnalysis
import SharkModel

/// Lays out the rows of one function, or of its two builds side by side.
struct CodeLayout {
  private let sides: [AnnotatedCode]
  /// The rows of each side that stand together.
  private var pairs: [[AnnotatedCode.Row?]] = []
  private var isAssembly: Bool { sides[0].isAssembly }
  private var unit: WeightUnit { sides[0].profile.column.unit }

  init(sides: [AnnotatedCode]) {
    self.sides = sides
    guard sides.count == 2 else {
      pairs = sides[0].rows.map { [$0] }
      return
    }
    // Two builds share their text, and not their line numbers or addresses.
    let keys = sides.map { side in
      side.rows.map { row in
        row.instruction.flatMap { $0.callee ?? ($0.jump == nil ? nil : String(row.text?.prefix { $0 != " " } ?? "")) }
          ?? row.text?.trimmed ?? "\(row.line ?? 0)"
      }
    }
    var (removed, inserted) = (Set<Int>(), Set<Int>())
    if keys[0].count + keys[1].count > 20_000 {
      (removed, inserted) = keys[0] == keys[1] ? ([], []) : (Set(keys[0].indices), Set(keys[1].indices))
    } else {
      for change in keys[1].difference(from: keys[0]) {
        if case .remove(let offset, _, _) = change { removed.insert(offset) }
        if case .insert(let offset, _, _) = change { inserted.insert(offset) }
      }
    }
    var (old, new) = (0, 0)
    while old < keys[0].count || new < keys[1].count {
      let takes = removed.contains(old) ? (true, false) : inserted.contains(new) ? (false, true) : (true, true)
      pairs.append([takes.0 ? sides[0].rows[old] : nil, takes.1 ? sides[1].rows[new] : nil])
      (old, new) = (old + (takes.0 ? 1 : 0), new + (takes.1 ? 1 : 0))
    }
  }

  /// The later side's row, where it has one.
  private func row(_ index: Int) -> AnnotatedCode.Row { pairs[index].compactMap { $0 }.last ?? AnnotatedCode.Row() }

  func dataTable() -> Table {
    func own(_ index: Int) -> AnnotatedCode.Row? { pairs[index][sides.count - 1] }
    var columns = [
      Column("file", nil, .text) { Value(row($0).file) }, Column("line", nil, .identifier) { Value(own($0)?.line) },
      Column("self", nil, .quantity(unit)) { Value(own($0)?.weights.own) },
      Column("total", nil, .quantity(unit)) { Value(own($0)?.weights.total) },
      Column("function", nil, .text) { Value(row($0).function) },
    ]
    if isAssembly {
      columns += [
        Column("address", nil, .text) { Value(own($0)?.instruction?.address.hexadecimal) },
        Column("encoding", nil, .text) { Value(row($0).instruction?.bytes.hexadecimal) },
        Column("instruction", nil, .text) { Value(row($0).text) },
        Column("callee", nil, .text) { Value(row($0).instruction?.callee) },
        Column("jump", nil, .text) { Value(row($0).instruction?.jump?.hexadecimal) },
        Column("loop_depth", nil, .identifier) { Value(row($0).instruction?.loopDepth) },
      ]
    } else {
      columns += [
        Column("depth", nil, .identifier) { Value(row($0).depth) },
        Column("source", nil, .text) { row($0).text.map(Value.text) ?? .null },
      ]
    }
    if sides.count == 2 {
      columns += [
        Column("before_line", nil, .identifier) { Value(pairs[$0][0]?.line) },
        Column("before_self", nil, .quantity(unit)) { Value(pairs[$0][0]?.weights.own) },
        Column("before_total", nil, .quantity(unit)) { Value(pairs[$0][0]?.weights.total) },
      ]
    }
    return Table(rowCount: pairs.count, columns: columns)
  }

  private enum Line {
    case row(Int)
    /// The source of the instructions that follow, or a note of what was folded.
    case note(String, line: UInt32?)
  }

  private func lines(folding: Bool) -> [Line] {
    let context = isAssembly ? 5 : 2
    let isWarm = pairs.map { $0.contains { $0?.weights.total ?? 0 > 0 } }
    let isShort = pairs.count <= (isAssembly ? 40 : 16) || !isWarm.contains(true)
    let isKept = pairs.indices.map {
      !folding || isShort || $0 == 0
        || isWarm[max(0, $0 - context)...].prefix(min($0, context) + context + 1).contains(true)
    }
    var (lines, index, lastLine) = ([Line](), 0, UInt32?.none)
    while index < pairs.count {
      let cold = isKept[index...].prefix { !$0 }.count
      if cold >= 4 {
        lines.append(.note("⋮ " + cold.counting(isAssembly ? "cold instruction" : "cold line"), line: nil))
        (index, lastLine) = (index + cold, nil)
        continue
      }
      if let source = row(index).instruction?.source, row(index).line != lastLine {
        lines.append(.note("; " + source.trimmed, line: row(index).line))
      }
      lines.append(.row(index))
      (lastLine, index) = (row(index).line, index + 1)
    }
    return lines
  }

  private func text(of row: AnnotatedCode.Row) -> String {
    if let instruction = row.instruction {
      let inlined = row.function.flatMap {
        $0 == sides[0].annotation.function.name || row.weights.total == 0
          ? nil : "  ; in " + $0.withoutTemplateArguments(leaving: "<…>")
      }
      return "  " + (row.text ?? "") + (instruction.callee.map { " <\($0)>" } ?? "") + (inlined ?? "")
    }
    let source = row.line == nil ? "(no line)" : row.text?.replacing("\t", with: "    ") ?? ""
    let isElsewhere = row.depth > 0 || row.file != self.row(0).file
    let place = "\(row.function?.withoutTemplateArguments(leaving: "<…>") ?? "") (\(row.file?.baseName ?? "")): "
    return isElsewhere ? String(repeating: "  ", count: row.depth + 1) + "↳ " + place + source.trimmed : source
  }

  func readerTable(_ options: AnnotateOptions) -> Table {
    let lines = lines(folding: options.foldsCold)
    let indexes = lines.map { if case .row(let index) = $0 { index } else { Int?.none } }
    func column(_ title: String, _ kind: Column.Kind, _ value: @escaping (Int) -> Value) -> Column {
      Column(nil, title, kind) { indexes[$0].map(value) ?? .null }
    }
    func weight(_ title: String, side: Int, isShare: Bool = false, _ part: @escaping (Annotation.Weights) -> Int64)
      -> Column
    {
      column(title, isShare ? .share : .quantity(unit)) {
        guard let weight = pairs[$0][side].map({ part($0.weights) }), weight > 0 else { return .null }
        return isShare ? .number(share(weight, of: sides[side].annotation.weights.total)) : .integer(weight)
      }
    }
    var columns =
      sides.count == 1
      ? [
        weight("Self", side: 0, \.own), weight("Total", side: 0, \.total),
        weight("Share", side: 0, isShare: true, \.total),
      ]
      : [
        weight("Self before", side: 0, \.own), weight("after", side: 1, \.own),
        weight("Total before", side: 0, \.total), weight("after", side: 1, \.total),
      ]
    columns.append(
      column("", .identifier) { index in
        let isHot = zip(pairs[index], sides).contains {
          $0.map { $0.weights.total > 0 && $0.depth == 0 } == true
            && $0?.weights.total ?? 0 >= $1.annotation.weights.total / 10
        }
        return .text(isHot ? TextTable.hotMark : "")
      })
    if sides.count == 2 {
      columns.append(column("", .identifier) { .text(pairs[$0][0] == nil ? "+" : pairs[$0][1] == nil ? "-" : "") })
    }
    if sides.contains(where: { $0.rows.contains { $0.line != nil } }) {
      columns.append(
        Column(nil, "Line", .identifier) {
          if case .note(_, let line) = lines[$0] { Value(line) } else { Value(indexes[$0].flatMap { row($0).line }) }
        })
    }
    if isAssembly {
      let shown = indexes.map { $0.flatMap { pairs[$0][sides.count - 1]?.instruction } }
      let places = Dictionary(
        shown.enumerated().compactMap { place, instruction in instruction.map { ($0.address, place) } }
      ) { first, _ in first }
      let margins = JumpArrows.margins(for: shown.map { $0?.jump.flatMap { places[$0] } })
      columns += [
        column("Address", .identifier) { Value(row($0).instruction?.address.hexadecimal) },
        column("Loop", .identifier) { Value(row($0).instruction.flatMap { $0.loopDepth == 0 ? nil : $0.loopDepth }) },
        Column(nil, "", .identifier) { .text(margins[$0]) },
      ]
    }
    columns.append(
      Column(nil, isAssembly ? "Instruction" : "Source", .code) {
        if case .note(let note, _) = lines[$0] {
          .text(note)
        } else {
          .text(indexes[$0].map { text(of: row($0)) } ?? "")
        }
      })
    var table = Table(rowCount: lines.count, columns: columns)
    let isFolded = indexes.compactMap { $0 }.count < pairs.count
    table.footnotes = [
      "\(TextTable.hotMark) is a tenth or more of the function's total. "
        + (isAssembly
          ? "Loop is the number of loops that an instruction is in."
          : options.opensInlined
            ? "↳ is inlined."
            : sides[0].profile.session.runs.contains { $0.java != .none }
              ? "" : "--inlined opens what was inlined, and --asm shows the instructions.")
        + (isFolded ? " --unfold shows what is cold." : "")
    ]
    if isAssembly && sides[0].profile.series.isSampled && sides[0].profile.series.period != .everyEvent {
      table.footnotes.append(
        "A timer's sample usually lands just after the slow instruction, so look at the one before.")
    }
    return table
  }
}
