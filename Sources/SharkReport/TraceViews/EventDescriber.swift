import SharkAnalysis
import SharkModel

/// Says what the events of one series of a trace are, for a list or a tooltip.
package struct EventDescriber {
  package let profile: Profile
  package let kind: TraceSeries
  package let name: (Profile.Event) -> String?
  private let numbers: [DetailColumn: (Profile.Event) -> Int64?]

  package init(_ profile: Profile, kind: TraceSeries) {
    (self.profile, self.kind, name) = (profile, kind, profile.text(.name))
    numbers = Dictionary(profile.series.details.map { ($0, profile.detail($0)) }) { first, _ in first }
  }

  /// The series of `kinds` that the session has, with the profile's scope and steps.
  package static func all(_ kinds: [TraceSeries], like profile: Profile) throws(Failure) -> [EventDescriber] {
    try kinds.map { kind throws(Failure) in try profile.of(kind).map { EventDescriber($0, kind: kind) } }.compactMap {
      $0
    }
  }

  package func number(_ column: DetailColumn, of event: Profile.Event) -> Int64? { numbers[column]?(event) }
  func text(_ column: DetailColumn, of event: Profile.Event) -> String? {
    number(column, of: event).flatMap(profile.session.text)
  }

  /// The call as the host that recorded it defines it.
  private func systemCall(of event: Profile.Event) -> SystemCall {
    let name = name(event) ?? ""
    let table = profile.session.architecture(of: profile.thread(of: event)).systemCalls
    return table?.call(named: name) ?? SystemCall(unlisted: name)
  }

  /// A system call's arguments, or a signpost's values.
  func arguments(of event: Profile.Event) -> [Int64] {
    let count = kind == .syscalls ? systemCall(of: event).argumentCount : DetailColumn.values.count
    return (kind == .syscalls ? DetailColumn.arguments : DetailColumn.values).prefix(count).compactMap {
      number($0, of: event)
    }
  }

  func error(of event: Profile.Event) -> String? {
    number(.result, of: event).flatMap { SystemCall.errorName($0, of: name(event) ?? "") }
  }

  package func sentence(for event: Profile.Event) -> String {
    let name = name(event) ?? "unknown"
    func task(_ name: String, _ column: DetailColumn) -> String {
      name + (number(column, of: event).map { " (\($0))" } ?? "")
    }
    switch kind {
    case .syscalls:
      let call = systemCall(of: event)
      let values = arguments(of: event)
      let list = values.count < call.argumentCount ? "…" : call.describe(arguments: values).joined(separator: ", ")
      return "\(name)(\(list)) = \(number(.result, of: event).map(call.describe) ?? "?")"
    case .faults:
      return "\(name) fault" + (number(.address, of: event).map { " at \($0.hexadecimal)" } ?? "")
        + (text(.mapping, of: event).map { " in \($0)" } ?? "")
    case .waits:
      return "blocked (\(name))" + (text(.call, of: event).map { " in \($0)" } ?? "")
        + (text(.waker, of: event).map { ", woken by " + task($0, .wakerTID) } ?? "")
    case .running: return "running" + (self.name(event).map { ", until: \($0)" } ?? "")
    case .runnable: return "runnable (\(name))"
    case .wakeups: return "wakes " + task(name, .wokenTID)
    case .interrupts: return "interrupt: \(name)"
    case .threadStates: return name
    case .signposts:
      let (values, id) = (arguments(of: event), number(.identifier, of: event) ?? 0)
      return "signpost \(name)" + (id == 0 ? "" : " #\(UInt64(bitPattern: id))")
        + (values.isEmpty ? "" : " (\(values.map(String.init).joined(separator: ", ")))")
        + (number(.cut, of: event) == 1 ? ", cut short" : "")
    }
  }
}
