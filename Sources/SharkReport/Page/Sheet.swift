import SharkModel

/// A report's table, for a page that shows a few of its rows at a time. Rows with a depth fold under those above.
package final class Sheet {
  package let report: Report
  private var table: Table
  private var columns: [Column] { table.shownColumns }
  /// Where the whole is too long to hold: `table` is then its rows from `offset` on.
  private let long: LongTable?
  private var offset = 0
  /// Each top-level row with those under it, as places in `table.rows`.
  private var groups: [Range<Int>] = []
  private var sortedBy: Int?
  private var searched = ""
  private var depths: ((Int) -> Value)?

  /// A longer table is read again for each stretch of it that is shown.
  private static let mostHeldRows = 200_000
  private static let stretchRows = LongTable.mostCopiedRows

  package init(_ report: Report) throws(Failure) {
    guard let section = report.sections.first else { throw Failure("this view has no table.") }
    self.report = report
    table = try section.result.makeTable()
    let given = table.long
    let isShort = given?.rowCount ?? .max <= Self.mostHeldRows
    if let given { table = try given.rows(0..<(isShort ? Self.mostHeldRows : Self.stretchRows)) }
    long = isShort || table.rows.count < Self.stretchRows ? nil : given
    depths = table.columns.first { $0.key == "depth" && $0.title == nil }?.cell
    arrange()
  }

  private func depth(_ place: Int) -> Int {
    if case .integer(let depth) = depths?(table.rows[place]) { Int(depth) } else { 0 }
  }

  private var isInOwnOrder: Bool { sortedBy == nil && searched.isEmpty }

  private func isFound(_ row: Int, in columns: [Column]) -> Bool {
    columns.contains { !$0.kind.isNumeric && $0.cell(row).plainText.lowercased().has(searched.lowercased()) }
  }

  /// Reads the stretch of a long table that has `wanted`. Of a sort or a search, only the first stretch is shown.
  private func read(_ long: LongTable, around wanted: Range<Int>) throws(Failure) {
    let shown = long.blank.columns.indices.filter { long.blank.columns[$0].title != nil }
    let found = searched.isEmpty ? long : long.filtered { [self] in isFound($1, in: $0.shownColumns) }
    offset =
      isInOwnOrder && long.rowCount != nil ? max(0, wanted.lowerBound - (Self.stretchRows - wanted.count) / 2) : 0
    table = try found.rows(
      offset..<offset + Self.stretchRows, sortedBy: sortedBy.flatMap { shown.indices.contains($0) ? shown[$0] : nil })
    groups = table.rows.indices.map { $0..<$0 + 1 }
  }

  private func arrange() {
    let starts = table.rows.indices.filter { $0 == 0 || depth($0) == 0 }
    let columns = columns
    groups = zip(starts, starts.dropFirst() + [table.rows.count]).map { $0..<$1 }.filter { group in
      searched.isEmpty || table.rows[group].contains { isFound($0, in: columns) }
    }
    guard let index = sortedBy, columns.indices.contains(index) else { return }
    let keys = groups.map { columns[index].sortKey(of: table.rows[$0.lowerBound]) }
    groups = groups.indices.sorted { keys[$0] < keys[$1] }.map { [groups] in groups[$0] }
  }

  /// `isOpen` says by its ID whether a row shows those under it.
  package func window(_ wanted: Range<Int>, sortedBy column: Int?, search: String, isOpen: (Int) -> Bool)
    throws(Failure)
    -> Value
  {
    let isRearranged = column != sortedBy || search != searched
    searched = search
    sortedBy = column
    if let long {
      let isHeld =
        wanted.lowerBound >= offset && min(wanted.upperBound, long.rowCount ?? 0) <= offset + table.rows.count
      if isRearranged || (isInOwnOrder && !isHeld) { try read(long, around: wanted) }
    } else if isRearranged {
      arrange()
    }
    let columns = columns
    var visible: [Int] = []
    for group in groups {
      var deepest = 0
      for place in group where place == group.lowerBound || depth(place) <= deepest {
        visible.append(place)
        guard group.count > 1 else { break }
        deepest = depth(place) + (isOpen(place) ? 1 : 0)
      }
    }
    let rows = visible[(wanted.lowerBound - offset..<wanted.upperBound - offset).clamped(to: visible.indices)].map {
      place -> Value in
      let row = table.rows[place]
      return [
        "id": Value(offset + place), "depth": Value(depth(place)),
        "opens": .boolean(place + 1 < table.rows.count && depth(place + 1) > depth(place)),
        "cells": .list(columns.map { Self.shown($0.cell(row), as: $0.kind) }),
        "data": .object(table.dataColumns.filter { !$0.key.hasSuffix("stack") }.map { ($0.key, $0.column.cell(row)) }),
      ]
    }
    let prefaces = table.prefaces.map { part -> Value in
      let shown = part.shownColumns.filter { $0.kind != .lane }
      return [
        "columns": Self.headings(shown),
        "rows": .list(part.rows.map { row in .list(shown.map { Self.shown($0.cell(row), as: $0.kind) }) }),
      ]
    }
    let count = isInOwnOrder ? long?.rowCount ?? visible.count : visible.count
    let isCut = long != nil && count == Self.stretchRows
    return [
      "header": report.pageHeader, "columns": Self.headings(columns), "count": Value(count),
      "rows": .list(rows),
      "folding": Value(folding), "prefaces": .list(prefaces), "empty": Value(table.whenEmpty),
      // A footnote that offers a flag is for the command line.
      "notes": Value(
        table.footnotes.filter { !$0.has("--") && !$0.has("shark ") }
          + (isCut ? ["These are the first \(count.grouped) rows."] : [])),
    ]
  }

  /// The column that shows how rows nest, if any do.
  private var folding: Int? {
    guard let nested = groups.first(where: { $0.count > 1 }) else { return nil }
    return columns.firstIndex { if case .name = $0.cell(table.rows[nested.lowerBound + 1]) { true } else { false } }
      ?? columns.firstIndex { !$0.kind.isNumeric }
  }

  /// Of a view that was made for a picture.
  package var lanes: Value {
    let column = table.columns.first { $0.kind == .lane }
    return [
      "lanes": .list(table.rows.prefix(100).compactMap { row in column.map { Self.shown($0.cell(row), as: .lane) } })
    ]
  }

  private static func headings(_ columns: [Column]) -> Value {
    .list(
      columns.map {
        let kind = $0.kind == .lane ? "lane" : $0.kind.isNumeric ? "number" : "text"
        return ["title": .text($0.title ?? ""), "kind": .text(kind)]
      })
  }

  private static func shown(_ value: Value, as kind: Column.Kind) -> Value {
    switch value {
    case .lane(let lane):
      let marks = lane.marks.prefix(2000).map { mark -> Value in
        [
          "from": Value(mark.times.lowerBound), "to": Value(mark.times.upperBound), "height": .number(mark.height),
          "text": .text(mark.tooltip.printable),
        ]
      }
      return ["title": .text(lane.title.printable), "marks": .list(marks)]
    case .list: return .text(value.paragraphs.joined(separator: " · "))
    case .name(let name, _, let mark): return .text(mark + TextLayout.shorten(name: name, to: 120).printable)
    default: return .text(String(value.described(as: kind).prefix(2000)))
    }
  }
}
