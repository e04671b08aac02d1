import SharkModel
import SharkSystem

/// The description of a series as a file has it, before its kind is trusted.
struct StoredSeries {
  fileprivate enum Field {
    static let id = 1
    static let name = 2
    static let period = 3
    static let column = 4
    static let detail = 5
    static let kind = 6
    static let periodUnit = 7
  }

  private var id = Int.max
  private(set) var name = ""
  private(set) var columns: [WeightColumn] = []
  private(set) var details: [DetailColumn] = []
  private var periodAmount: Int64?
  /// Release 1.0.0 stored neither of these.
  private var kindName: String?
  private var periodUnitName: String?

  init(_ entry: MessageField) throws(MalformedData) {
    var reader = entry.contents
    while let field = try reader.field() { try decode(field) }
  }

  private mutating func decode(_ field: MessageField) throws(MalformedData) {
    switch field.number {
    case Field.id: id = try field.integer()
    case Field.name: name = field.text
    case Field.period: periodAmount = try field.amount()
    case Field.column:
      let (name, unitName) = try field.pair()
      guard let unit = WeightUnit(rawValue: unitName.text) else { throw MalformedData("a weight has an unknown unit") }
      columns.append(WeightColumn(name: name, unit: unit))
    case Field.detail:
      let (name, kind) = try field.pair()
      details.append(DetailColumn(name, DetailColumn.Kind(rawValue: try kind.integer()) ?? .number))
    case Field.kind: kindName = field.text
    case Field.periodUnit: periodUnitName = field.text
    default: break
    }
  }

  /// The series that follows `earlier` in its session. It is plain unless it is all that its kind promises.
  func series(after earlier: [Series]) throws(MalformedData) -> Series {
    // A series is described once: describing it again would drop its events.
    guard id == earlier.count, !columns.isEmpty else { throw MalformedData("a description refers to nothing") }
    let isTrusted = hasColumns(of: kind) && isUnique(among: earlier)
    return Series(name: name, kind: isTrusted ? kind : .plain, period: period, columns: columns, details: details)
  }

  private var kind: Series.Kind {
    guard let kindName else { return OlderFiles.kind(of: self) }
    return Series.Kind.all.first { $0.storedName == kindName } ?? .plain
  }

  /// Nil also for a unit of a later release.
  private var period: Period? {
    let unit = if let periodUnitName { WeightUnit(rawValue: periodUnitName) } else { OlderFiles.periodUnit(of: self) }
    guard let periodAmount, let unit else { return nil }
    return Period(periodAmount, unit)
  }

  private func hasColumns(of kind: Series.Kind) -> Bool {
    func has(_ model: Series) -> Bool { model.columns.allSatisfy(columns.contains) }
    switch kind {
    // The text of `perf script` may lack the periods, and so the times.
    case .timeSamples: return columns.contains(.count)
    case .overflows: return columns.contains(.count) && columns.contains { $0 == .events(in: $0.unit) }
    case .allocations, .mappings: return has(.allocations)
    case .objects: return has(.objects) && details.contains(.name)
    case .releases, .unmappings: return has(.releases)
    case .calls: return has(.calls)
    case .trace(let series): return has(series.blank)
    case .findings: return has(.findings)
    case .functions: return has(.functions)
    case .instructions: return has(.instructions)
    case .counters, .plain: return true
    }
  }

  /// Views find a series by its kind and queries by its name, and both must lead to the same one. Only sampled events
  /// share a kind.
  private func isUnique(among earlier: [Series]) -> Bool {
    let kind = kind
    return !earlier.contains { $0.name == name || ($0.kind == kind && kind != .overflows) }
  }
}

extension Series: DescriptionEntry {
  func encode(to message: inout MessageWriter) {
    message.put(StoredSeries.Field.name, text: name)
    message.put(StoredSeries.Field.period, signed: period?.amount)
    for column in columns {
      message.putMessage(StoredSeries.Field.column) {
        $0.putItem(1, column.name.utf8)
        $0.putItem(2, column.unit.rawValue.utf8)
      }
    }
    for detail in details {
      message.putMessage(StoredSeries.Field.detail) {
        $0.putItem(1, detail.name.utf8)
        $0.put(2, unsigned: detail.kind.rawValue)
      }
    }
    message.put(StoredSeries.Field.kind, text: kind.storedName)
    message.put(StoredSeries.Field.periodUnit, text: period?.unit.rawValue ?? "")
  }
}

extension Series.Kind {
  fileprivate static let all: [Self] =
    [.timeSamples, .overflows, .counters, .allocations, .objects, .releases, .calls, .findings, .functions, .plain]
    + [.instructions, .mappings, .unmappings] + TraceSeries.allCases.map(Self.trace)

  fileprivate var storedName: String {
    switch self {
    case .timeSamples: "time-samples"
    case .overflows: "overflows"
    case .counters: "counters"
    case .allocations: "allocations"
    case .objects: "objects"
    case .releases: "releases"
    case .mappings: "mappings"
    case .unmappings: "unmappings"
    case .calls: "calls"
    case .trace(let series): series.rawValue
    case .findings: "findings"
    case .functions: "functions"
    case .instructions: "instructions"
    case .plain: "plain"
    }
  }
}
