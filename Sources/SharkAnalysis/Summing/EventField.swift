import SharkModel

/// A column of a series as the user knows it: from JSON, SQL and `--by`. A new weight or detail is one with no more code.
package struct EventField: Sendable {
  package enum Kind: Sendable {
    /// Not added up, such as an ID or a result.
    case number
    case quantity(WeightUnit)
    /// A time since the start of the run.
    case instant
    /// Its values are places in this list, which has each text once.
    case text([String])
    /// Its values are recorded stacks.
    case stack
  }

  package let name: String
  package let kind: Kind
  package let key: EventKey

  fileprivate static let errorName = "error"

  package init(_ name: String, _ kind: Kind, _ key: EventKey) {
    self.name = name
    self.kind = kind
    self.key = key
  }

  /// A field whose text is given for each value of `key`, by that value.
  package init(_ name: String, texts: [String?], of key: EventKey) {
    var distinct = Interner<String>()
    let places = texts.map { $0.map { Int64(distinct.intern($0).rawValue) } ?? .unknown }
    self.init(name, .text(distinct.values), key.map(as: "field " + name) { places[Int($0)] })
  }

  /// A value in words.
  func describe(_ value: Int64) -> String {
    guard value != .unknown else { return (name == Self.errorName ? "no " : "unknown ") + name }
    switch kind {
    case .text(let texts): return texts[Int(value)]
    case .quantity(let unit): return "\(name) \(value)" + (unit == .nanoseconds ? " ns" : "")
    case .instant: return "\(name) \(value) ns"
    case .number, .stack: return "\(name) \(value)"
    }
  }
}

extension String {
  /// As JSON and SQL spell the name of a column or a series.
  package var fieldName: String { String(lowercased().map { $0.isLetter || $0.isNumber ? $0 : "_" }) }
}

extension Series {
  /// Of several with one name, only the first is listed.
  package func fields(in session: Session) -> [EventField] {
    var seen: Set<String> = []
    let times = [
      EventField("start", .instant, .start), EventField("duration", .quantity(.nanoseconds), .duration),
      EventField("cpu", .number, .cpu),
    ]
    let weights = columns.map { EventField($0.name.fieldName, .quantity($0.unit), .weight($0)) }
    let all = times + weights + detailFields(in: session) + taskFields(in: session)
    // The counters are of the whole target, whichever thread they are filed under.
    let foreign = isCounters ? Set(taskFields(in: session).map(\.name) + ["cpu"]).subtracting(["run"]) : []
    return all.filter { !foreign.contains($0.name) && seen.insert($0.name).inserted }
  }

  private func detailFields(in session: Session) -> [EventField] {
    var fields = details.map { detail in
      switch detail.kind {
      case .text: EventField(detail.name.fieldName, texts: session.texts, of: .detail(detail))
      case .number: EventField(detail.name.fieldName, .number, .detail(detail))
      case .stack: EventField(detail.name.fieldName, .stack, .detail(detail))
      }
    }
    if details.contains(.result) {
      let names = (0...SystemCall.largestError).map { SystemCall.errorName(-$0, of: "") }
      fields.append(EventField(EventField.errorName, texts: names, of: EventKey.error.map(as: "error number") { -$0 }))
    }
    if isAllocations { fields.append(EventField("runtime_buffer", .number, .runtimeBuffer)) }
    return fields
  }

  private func taskFields(in session: Session) -> [EventField] {
    func number(_ name: String, of value: (ThreadID) -> Int32?) -> EventField {
      let values = session.threads.ids.map { value($0).map(Int64.init) ?? .unknown }
      return EventField(name, .number, EventKey.thread.map(as: "field " + name) { values[Int($0)] })
    }
    return [
      number("run") { Int32(session.process(of: $0).run.index + 1) }, number("pid") { session.process(of: $0).pid },
      EventField("process", texts: session.threads.ids.map { session.process(of: $0).name }, of: .thread),
      number("tid") { session.threads[$0].tid }, EventField("thread", texts: session.threads.map(\.name), of: .thread),
      EventField("process_id", .number, .process), EventField("thread_id", .number, .thread),
    ]
  }
}
