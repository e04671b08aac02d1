import SharkAnalysis
import SharkModel

extension Profile {
  /// The series of `kinds` that the session has, with the profile's scope and steps.
  package func profiles(of kinds: [TraceSeries]) throws(Failure) -> [Profile] {
    try kinds.map { kind throws(Failure) in try of(kind) }.compactMap { $0 }
  }
}

/// Says what a batch of a trace's events are, for a list or a tooltip.
package final class EventDescriber {
  package let profile: Profile
  package let kind: TraceSeries
  /// Those that each row of a long list reads. A series that lacks one has none.
  private let names: [Int64]
  private let results: [Int64]
  private let cuts: [Int64]
  private let arguments: [[Int64]]
  private let texts: [[Int64]]
  /// By thread and name.
  private var calls: [UInt64: SystemCall] = [:]

  /// What it reads of a batch.
  package static let columns = ColumnChoice.allDetails + ColumnChoice(times: true, cpus: true, durations: true)

  private static let usualSentenceBytes = 100

  package init(_ batch: Profile) {
    let series = batch.series
    profile = batch
    kind = series.traceKind ?? .threadStates
    names = series[.name] ?? []
    results = series[.result] ?? []
    cuts = series[.cut] ?? []
    arguments = (kind == .syscalls ? DetailColumn.arguments : DetailColumn.values).map { series[$0] ?? [] }
    texts = DetailColumn.texts.map { series[$0] ?? [] }
  }

  private func known(_ values: [Int64], _ event: Profile.Event) -> Int64? {
    values.isEmpty || values[Int(event.row)] == .unknown ? nil : values[Int(event.row)]
  }

  package func name(of event: Profile.Event) -> String? { known(names, event).flatMap { profile.session.text($0) } }
  func result(of event: Profile.Event) -> Int64? { known(results, event) }
  func isCut(_ event: Profile.Event) -> Bool { known(cuts, event) == 1 }

  private func number(_ column: DetailColumn, of event: Profile.Event) -> Int64? {
    known(profile.series[column] ?? [], event)
  }

  func text(_ column: DetailColumn, of event: Profile.Event) -> String? {
    number(column, of: event).flatMap { profile.session.text($0) }
  }

  /// The call as the host that recorded it defines it.
  private func systemCall(of event: Profile.Event) -> SystemCall {
    let thread = profile.thread(of: event)
    let key = IndexMap.key(thread.rawValue, UInt32(truncatingIfNeeded: known(names, event) ?? -1))
    if let call = calls[key] { return call }
    let name = name(of: event) ?? ""
    let call = profile.session.architecture(of: thread).systemCalls?.call(named: name) ?? SystemCall(unlisted: name)
    calls[key] = call
    return call
  }

  /// A system call's arguments, or a signpost's values.
  func arguments(of event: Profile.Event) -> [Int64] {
    let count = kind == .syscalls ? systemCall(of: event).argumentCount : DetailColumn.values.count
    var values: [Int64] = []
    values.reserveCapacity(count)
    for index in arguments.indices.prefix(count) {
      if let value = known(arguments[index], event) { values.append(value) }
    }
    return values
  }

  func error(of event: Profile.Event) -> String? {
    result(of: event).flatMap {
      $0 < 0 && kind == .syscalls ? SystemCall.errorName($0, of: name(of: event) ?? "") : nil
    }
  }

  package func sentence(for event: Profile.Event) -> String {
    let name = name(of: event) ?? "unknown"
    func task(_ name: String, _ column: DetailColumn) -> String {
      name + (number(column, of: event).map { " (\($0))" } ?? "")
    }
    func own(_ place: Int) -> String? { known(texts[place], event).flatMap { profile.session.text($0) } }
    switch kind {
    case .syscalls:
      let call = systemCall(of: event)
      let values = arguments(of: event)
      var sentence = name
      sentence.reserveCapacity(Self.usualSentenceBytes)
      sentence += "("
      if values.count < call.argumentCount {
        sentence += text(.file, of: event).map { "\"\($0)\", …" } ?? "…"
      } else {
        call.describe(arguments: values, name: own, onto: &sentence)
      }
      sentence += ") = "
      sentence += result(of: event).map { call.describe(result: $0, name: own) } ?? "?"
      return sentence
    case .faults:
      return "\(name) fault" + (number(.address, of: event).map { " at \($0.hexadecimal)" } ?? "")
        + (text(.mapping, of: event).map { " in \($0)" } ?? "")
    case .waits:
      return "blocked (\(name))" + (text(.call, of: event).map { " in \($0)" } ?? "")
        + (text(.file, of: event).map { " on \($0)" } ?? "")
        + (text(.waker, of: event).map { ", woken by " + task($0, .wakerTID) } ?? "")
    case .running: return "running" + (self.name(of: event).map { ", until: \($0)" } ?? "")
    case .runnable: return "runnable (\(name))"
    case .wakeups: return "wakes " + task(name, .wokenTID)
    case .interrupts: return "interrupt: \(name)"
    case .threadStates: return name
    case .signposts:
      let (values, id) = (values(ofSignpost: event) + [own(0)].compactMap { $0 }, number(.identifier, of: event) ?? 0)
      return "signpost \(name)" + (id == 0 ? "" : " #\(UInt64(bitPattern: id))")
        + (values.isEmpty ? "" : " (\(values.joined(separator: ", ")))")
        + (result(of: event).map { " = " + Self.describe(value: $0) } ?? "") + (isCut(event) ? ", cut short" : "")
    }
  }

  /// With their names, where it has those.
  private func values(ofSignpost event: Profile.Event) -> [String] {
    guard let fields = text(.fields, of: event)?.split(separator: " ") else {
      return arguments(of: event).map(Self.describe(value:))
    }
    return zip(fields, arguments).compactMap { field, values in known(values, event).map { "\(field)=\($0)" } }
  }

  /// Linux puts programs, their heaps and their stacks here: below 2^47 on x86-64, and above that on arm64.
  private static let usualAddresses: Range<Int64> = 0x5500_0000_0000..<0x1_0000_0000_0000

  private static func describe(value: Int64) -> String {
    usualAddresses.contains(value) ? value.hexadecimal : String(value)
  }
}
