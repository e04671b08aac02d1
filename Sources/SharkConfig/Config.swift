import SharkAnalysis
import SharkModel
import SharkSystem

/// A config: recording options, and the flags that a report starts from. No key names a command.
package struct Config: Sendable {
  package private(set) var recording = RecordingOptions()
  package private(set) var summary = ""
  /// The flags of `record` that give the same recording.
  package private(set) var flags: [(name: String, value: String)] = []

  package static let defaultName = "time-profile"

  /// Keys that stand for flags of `report`. A list repeats its flag.
  private static let reportKeys = [
    "view", "system-library", "series", "weight", "where",
  ]
  private static let listKeys = [
    "event", "counters", "equation", "on-slow", "include", "probe", "system-library", "where", "mining",
  ]
  private static let plurals = [
    "events": "event", "equations": "equation", "systemlibraries": "system-library", "includes": "include",
    "probes": "probe",
  ]
  private static let example = "A config looks like: { interval: \"2ms\", duration: \"10s\" }"
  private static let longestChain = 16

  package init(named name: String) throws(Failure) { try self.init(try ConfigFile(named: name)) }

  package init(_ file: ConfigFile) throws(Failure) {
    try load(file, extendedBy: [])
    recording.configName = file.name
  }

  private mutating func load(_ file: ConfigFile, extendedBy others: [String]) throws(Failure) {
    let identity = file.path.flatMap(Files.resolved) ?? file.name
    do throws(Failure) {
      guard !others.contains(identity), others.count < Self.longestChain else {
        throw Failure("it extends itself, or ends a chain of over \(Self.longestChain).", "Remove an 'extends' key.")
      }
      for (key, typed, value) in try Self.entries(of: file) {
        do throws(Failure) {
          guard key == "extends" else {
            try set(key, to: value)
            continue
          }
          let base = try ConfigFile(named: try value.text(isSwitch: false), in: file.path?.directoryName)
          try load(base, extendedBy: others + [identity])
          summary = ""
        } catch { throw error.about("key '\(typed)'") }
      }
    } catch {
      throw error.about("config \(file.path ?? file.name)")
    }
  }

  /// With `extends` first, so that the others override it.
  private static func entries(of file: ConfigFile) throws(Failure) -> [(key: String, typed: String, value: ConfigValue)]
  {
    guard case .object(let members) = try ConfigValue(json5: file.bytes, example: example) else {
      throw Failure("it is not an object.", "Put the keys between { and }.")
    }
    let keys = ["extends", "description", "mining"] + reportKeys + RecordingOptions.table.map(\.name)
    var entries: [(key: String, typed: String, value: ConfigValue)] = []
    for (typed, value) in members.sorted(by: { $0.key < $1.key }) {
      let key = try Parse.key(plurals[typed.lowercased().filter(\.isLetter)] ?? typed, among: keys)
      let rival = ["period": "frequency", "frequency": "period"][key]
      if let other = entries.first(where: { $0.key == key || $0.key == rival }) {
        throw Failure("the keys '\(other.typed)' and '\(typed)' set the same thing.", "Keep one of them.")
      }
      entries.insert((key, typed, value), at: key == "extends" ? 0 : entries.count)
    }
    return entries
  }

  private mutating func set(_ key: String, to value: ConfigValue) throws(Failure) {
    var items = [value]
    if case .list(let list) = value, Self.listKeys.contains(key) { items = list }
    if case .list(let list) = value, key == "embed" {
      items = [
        .text(try list.map { item throws(Failure) in try item.text(isSwitch: false) }.joined(separator: ","))
      ]
    }
    if case .object(let members) = value, key == "equation" { items = try Self.equations(members) }
    recording.forgetList(named: key)
    if RecordingOptions.lists.contains(key) { flags.removeAll { $0.name == key } }
    for item in items {
      if case .number = item, Self.listKeys.contains(key) { throw Failure("it takes text or a list, not a number.") }
      if let option = RecordingOptions.table.first(where: { $0.name == key }) {
        flags.append((key, try item.text(isSwitch: option.placeholder == nil)))
        try option.apply(&recording, flags[flags.count - 1].value)
      } else if Self.reportKeys.contains(key) {
        recording.reportDefaults.append("--\(key)=\(try item.text(isSwitch: false))")
      } else if key == "mining" {
        recording.reportDefaults.append(try Self.miningFlag(item))
      } else {
        summary = try item.text(isSwitch: false)
      }
    }
  }

  /// An object's members have no order, so each equation is put after those that it uses.
  private static func equations(_ members: [String: ConfigValue]) throws(Failure) -> [ConfigValue] {
    var waiting: [Equation] = []
    for (name, value) in members.sorted(by: { $0.key < $1.key }) {
      try waiting.define(try Equation(parsing: "\(name)=\(try value.text(isSwitch: false))"))
    }
    var ordered: [ConfigValue] = []
    while !waiting.isEmpty {
      let names = Set(waiting.map { $0.name.quantityKey })
      let next = waiting.remove(
        at: waiting.firstIndex { names.isDisjoint(with: $0.formula.names.map(\.quantityKey)) } ?? 0)
      ordered.append(.text("\(next.name)=\(next.text)"))
    }
    return ordered
  }

  /// A step is `"charge-system"` or `{ focus: "main" }`.
  private static func miningFlag(_ step: ConfigValue) throws(Failure) -> String {
    var key = ""
    var value = ConfigValue.boolean(true)
    if case .text(let name) = step {
      key = name
    } else if case .object(let entries) = step, entries.count == 1, let entry = entries.first {
      (key, value) = entry
    } else {
      throw Failure(
        "a step is a name, or an object with one key.", "For example: mining: [\"charge-system\", { focus: \"main\" }]")
    }
    let name = try Parse.key(key, among: Query.miningTable.map(\.name))
    let isSwitch = Query.miningTable.contains { $0.name == name && $0.placeholder == nil }
    return "--\(name)=\(try value.text(isSwitch: isSwitch))"
  }
}

extension RecordingOptions {
  /// The built-in config that these flags start from, where none is named.
  package var impliedConfig: String {
    if measure.isStatic { return "static-analysis" }
    if measure.countsInstructions { return "instruction-count" }
    if measure.tracesPythonObjects { return "python-alloc-trace" }
    switch (measure.java, measure.tracing) {
    case (.time, _): return "java-time-profile"
    case (.allocations, _): return "java-alloc-trace"
    case (.calls, _): return "java-call-trace"
    case (_, .system): return "system-trace"
    case (_, .malloc): return "malloc-trace"
    case (_, .threadStates): return "all-thread-states"
    case (.none, .none):
      // A stalled or slow thread is often blocked, which a time profile would not show.
      let awaitsSlowness = keeping.triggers.stallLimit != nil || !keeping.triggers.slowLimits.isEmpty
      return awaitsSlowness && measure.events.isEmpty ? "all-thread-states" : Config.defaultName
    }
  }

  package static let lists = ["event", "counters", "include", "probe"]

  /// A list of events replaces the one that it overrides, and does not add to it.
  package mutating func forgetList(named name: String) {
    if name == "event" { measure.events = [] }
    if name == "counters" { measure.sampling.counters = [] }
    if name == "include" { measure.includedClasses = [] }
    if name == "probe" { measure.probes = [] }
  }
}
