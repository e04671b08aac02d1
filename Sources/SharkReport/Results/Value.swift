import SharkModel

/// A cell of a table, or a part of a report's JSON.
package enum Value: Sendable {
  case null
  case boolean(Bool)
  case integer(Int64)
  case number(Double)
  case text(String)
  case list([Value])
  case object([(key: String, value: Value)])
  /// A name at some level of a tree, after a mark such as an arrow.
  case name(String, level: Int = 0, mark: String = "")
  case lane(Lane)

  package init(_ number: (some BinaryInteger)?) { self = number.map { .integer(Int64($0)) } ?? .null }
  package init(_ number: Double?) { self = number.map(Value.number) ?? .null }
  package init(_ time: Nanoseconds?) { self.init(time?.count) }
  /// Empty text is unknown.
  package init(_ text: String?) { self = text.flatMap { $0.isEmpty ? nil : .text($0) } ?? .null }
  package init(_ texts: [String]) { self = .list(texts.map(Value.text)) }
}

extension Value: ExpressibleByDictionaryLiteral {
  package init(dictionaryLiteral members: (String, Value)...) { self = .object(members.map { ($0, $1) }) }
}

extension Value {
  /// The value with no formatting.
  var plainText: String {
    switch self {
    case .null, .lane, .object: ""
    case .boolean(let value): String(value)
    case .integer(let value): String(value)
    case .number(let value): String(value)
    case .text(let text), .name(let text, _, _): text
    case .list(let items): items.map(\.plainText).joined(separator: ";")
    }
  }

  /// A list's items, or else the value, each safe for a terminal.
  var paragraphs: [String] {
    if case .list(let items) = self { items.map(\.plainText.printable) } else { [plainText.printable] }
  }

  /// The value as a person reads it. It is safe for a terminal.
  func described(as kind: Column.Kind) -> String {
    switch (self, kind) {
    case (.integer(let value), .quantity(let unit)): unit.describe(value)
    case (.integer(let value), .instant): (Double(value) / 1e9).fixed(3) + " s"
    case (.number(let value), .share): value.percentage
    case (.number(let value), .quantity(let unit)) where unit != .count && abs(value) < 1e18:
      unit.describe(Int64(value.rounded()))
    case (.number(let value), _): value.readable
    default: plainText.printable
    }
  }
}
