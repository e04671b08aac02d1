import SharkAnalysis
import SharkModel

extension Label {
  /// What the page knows of a row's subject. `symbol` is how a flag names it.
  package func pageValue(id: LabelID, isFunction: Bool, shortened: ShortNames = ShortNames()) -> Value {
    let symbol = isFunction ? (function ?? name) + distinction : nil
    let short = shortened(title, width: PageLabels.width)
    return [
      "id": Value(id.rawValue), "name": .text(short.printable), "title": .text(String(title.prefix(2000)).printable),
      "symbol": Value(symbol),
      "library": Value(library?.name),
      "place": Value(file.isEmpty ? nil : (file.baseName + (line == 0 ? "" : ":\(line)")).printable),
    ]
  }
}

/// Describes labels to the page, where no two may look alike.
package struct PageLabels {
  private let labels: Labels
  private let shortened: ShortNames

  fileprivate static let width = 90

  package init(_ labels: Labels) {
    self.labels = labels
    shortened = ShortNames(labels.all.lazy.map { ($0.title, Self.width) })
  }

  package func value(of id: LabelID) -> Value {
    labels[id].pageValue(id: id, isFunction: !labels.mergesRuns, shortened: shortened)
  }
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
    header.details += profile.query.steps.compactMap(\.noteOnOwnCode)
    if case let bytes = profile.blocksSetAside.bytes, bytes > 0 {
      header.details.append("\(WeightUnit.bytes.describe(bytes)) of runtime buffers set aside")
    }
  }
}
