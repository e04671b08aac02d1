import SharkModel
import SharkSystem

/// A performance monitoring unit, as sysfs describes it: Documentation/ABI/testing/sysfs-bus-event_source-devices-*.
struct MonitoringUnit {
  let name: String
  let type: UInt32
  private let folder: String

  init?(_ name: String, in devices: String) {
    (self.name, folder) = (name, devices + "/" + name)
    guard let type = Files.text(at: folder + "/type").flatMap({ UInt32($0.trimmed) }) else { return nil }
    self.type = type
  }

  private func text(_ file: String) -> String? { Files.text(at: folder + "/" + file)?.trimmed }

  /// Of a hybrid CPU: the cores of this kind.
  var cores: [Int]? { text("cpus").map(Machine.cpuList) }
  var isCore: Bool { name == "cpu" || cores != nil }
  /// Of a unit that a socket shares: the CPUs to read it on.
  var readers: [Int]? { isCore ? nil : text("cpumask").map(Machine.cpuList) }
  var eventNames: [String] { Files.entries(in: folder + "/events").filter { !$0.contains(".") }.sorted() }

  /// `terms` is what stands between the slashes: an event's name, or fields such as `event=0x3c,umask=1`, or both.
  func event(_ terms: String) throws(Failure) -> NamedEvent {
    var encoding = NamedEvent.Encoding(type: type, config: 0, cpus: cores ?? readers)
    var (scale, summary) = (String?.none, "")
    for term in terms.split(separator: ",").map(\.trimmed) {
      guard let known = eventNames.first(where: { $0.lowercased() == term.lowercased() }) else {
        try set(term, in: &encoding)
        continue
      }
      summary = text("events/" + known) ?? ""
      for part in summary.split(separator: ",") where !part.hasSuffix("=?") { try set(String(part), in: &encoding) }
      scale = text("events/\(known).scale").map { "\($0) \(text("events/\(known).unit") ?? "")".trimmed }
    }
    var event = NamedEvent("\(name)/\(terms)/", isCore ? .hardware : .device, [encoding], summary: summary)
    (event.isCPUWide, event.scale) = (readers != nil, scale)
    return event
  }

  private func set(_ term: String, in encoding: inout NamedEvent.Encoding) throws(Failure) {
    let parts = term.lowercased().split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(\.trimmed)
    let (words, fields) = (["config", "config1", "config2"], Files.entries(in: folder + "/format"))
    // A format is a word and its bits, lowest first: "config:0-7,32-35".
    let format = fields.contains(parts[0]) ? text("format/" + parts[0]) : parts[0] + ":0-63"
    guard let halves = format?.split(separator: ":").map(String.init), halves.count == 2,
      let word = words.firstIndex(of: halves[0])
    else {
      throw Failure(
        "\(name) has no event or field '\(parts[0])'." + suggestion(for: parts[0], among: eventNames + fields),
        "See: shark list events \(name)/")
    }
    let (typed, bits) = (parts.count == 1 ? "1" : parts[1], Machine.cpuList(halves[1]).filter { $0 < 64 })
    guard let value = typed.hasPrefix("0x") ? UInt64(typed.dropFirst(2), radix: 16) : UInt64(typed),
      value >> bits.count == 0
    else { throw Failure("'\(typed)' does not fit \(parts[0]).", "Give a number of at most \(bits.count) bits.") }
    for (index, bit) in bits.enumerated() {
      encoding.configs[word] = encoding.configs[word] & ~(1 << bit) | (value >> index & 1) << bit
    }
  }
}
