import SharkAnalysis
import SharkModel

extension Label {
  /// What the page knows of a row's subject. `symbol` is how a flag names it.
  package func pageValue(id: LabelID, isFunction: Bool) -> Value {
    let symbol = isFunction ? (function ?? name) + distinction : nil
    let short = title.utf8.count > 60 ? TextLayout.shorten(name: title, to: 90) : title
    return [
      "id": Value(id.rawValue), "name": .text(short.printable), "title": .text(String(title.prefix(2000)).printable),
      "symbol": Value(symbol),
      "library": Value(library?.name),
      "place": Value(file.isEmpty ? nil : (file.baseName + (line == 0 ? "" : ":\(line)")).printable),
    ]
  }
}

extension Labels {
  package func pageValue(_ id: LabelID) -> Value { self[id].pageValue(id: id, isFunction: !mergesRuns) }
}

extension Report {
  /// What the page shows above its views.
  package var pageHeader: Value {
    [
      "title": .text(header.subject.printable), "details": Value(header.details),
      "quality": Value(header.qualityLines(width: .max)),
      "advice": Value(header.advice.map(\.printable)), "selection": Value(header.selection.map(\.printable)),
      "unit": .text(column.unit.rawValue), "weight": .text(column.name), "total": .integer(total),
      "base": .integer(base),
    ]
  }

  package init(headerOf profile: Profile, notices: [String]) {
    self.init(
      view: "heavy", header: Header(profile, notices: notices, coversAll: profile.query.series == nil),
      column: profile.column, total: profile.total)
  }
}
