import SharkAnalysis
import SharkModel
import SharkSystem

/// A config file: recording options, and the flags that a report starts from.
package struct Config: Sendable {
  package private(set) var recording = RecordingOptions()

  package static let defaultName = "time-profile"
  /// The files of `Configs/`.
  package static let builtIn: [String: [UInt8]] = [
    "time-profile": PackageResources.time_profile_json5, "system-trace": PackageResources.system_trace_json5,
    "all-thread-states": PackageResources.all_thread_states_json5,
  ]

  /// Keys that stand for flags of `report`. A list repeats its flag.
  private static let reportKeys = ["view": "view", "system-libraries": "system-library"]

  /// A built-in config by its name, or a file by its path.
  package init(named name: String) throws(Failure) {
    if let bytes = Self.builtIn[name.lowercased()] {
      try self.init(bytes, name: name.lowercased())
      return
    }
    guard FileStatus(path: name) != nil else {
      let guess = nearestNames(to: name, among: Self.builtIn.keys).first.map { " Did you mean '\($0)'?" } ?? ""
      throw Failure(
        "there is no config or file named '\(name)'.\(guess)",
        "The built-in configs: \(Self.builtIn.keys.sorted().joined(separator: ", "))")
    }
    let file = try Files.openInput(name)
    let bytes = try attempt("read \(name)") { () throws(SystemError) in try file.read(upTo: Limits.configBytes + 1) }
    guard bytes.count <= Limits.configBytes else {
      throw Failure("\(name) is over 1 MiB, so it is not a config.", "Give a JSON5 file, or a built-in name.")
    }
    try self.init(bytes, name: name)
  }

  package init(_ bytes: [UInt8], name: String) throws(Failure) {
    recording.configName = name.baseName
    do throws(Failure) {
      guard case .object(let entries) = try ConfigValue(json5: bytes) else {
        throw Failure("it is not an object.", "Put the keys between { and }.")
      }
      var seen: Set<String> = []
      for (key, value) in entries.sorted(by: { $0.key < $1.key }) {
        let known = try Self.known(
          key, among: ["description", "mining"] + Self.reportKeys.keys + RecordingOptions.table.map(\.name))
        guard seen.insert(known).inserted else {
          throw Failure("the key '\(known)' is given twice.", "Keep one of them.")
        }
        do throws(Failure) { try set(known, to: value) } catch { throw error.about("key '\(key)'") }
      }
    } catch {
      throw error.about("config \(name)")
    }
  }

  private mutating func set(_ key: String, to value: ConfigValue) throws(Failure) {
    if let option = RecordingOptions.table.first(where: { $0.name == key }) {
      try option.apply(&recording, try Self.text(of: value, isSwitch: option.placeholder == nil))
    } else if let flag = Self.reportKeys[key] {
      for item in Self.items(of: value) {
        recording.reportDefaults.append("--\(flag)=\(try Self.text(of: item, isSwitch: false))")
      }
    } else if key == "mining" {
      for item in Self.items(of: value) { recording.reportDefaults.append(try Self.miningFlag(item)) }
    } else {
      _ = try Self.text(of: value, isSwitch: false)
    }
  }

  /// A step is `"charge-system"` or `{ focus: "main" }`.
  private static func miningFlag(_ step: ConfigValue) throws(Failure) -> String {
    var (key, value) = ("", ConfigValue.boolean(true))
    if case .text(let name) = step {
      key = name
    } else if case .object(let entries) = step, entries.count == 1, let entry = entries.first {
      (key, value) = entry
    } else {
      throw Failure(
        "a step is a name, or an object with one key.", "For example: mining: [\"charge-system\", { focus: \"main\" }]")
    }
    let name = try known(key, among: Query.miningTable.map(\.name))
    let isSwitch = Query.miningTable.contains { $0.name == name && $0.placeholder == nil }
    return "--\(name)=\(try text(of: value, isSwitch: isSwitch))"
  }

  /// Letter case and the way that words are joined do not matter: `keepRunning` is `keep-running`.
  private static func known(_ key: String, among names: [String]) throws(Failure) -> String {
    func plain(_ name: String) -> String { name.lowercased().filter(\.isLetter) }
    if let name = names.first(where: { plain($0) == plain(key) }) { return name }
    let guess = nearestNames(to: key, among: names).first.map { " Did you mean '\($0)'?" } ?? ""
    throw Failure("unknown key '\(key)'.\(guess)", "The keys: \(names.sorted().joined(separator: ", "))")
  }

  private static func items(of value: ConfigValue) -> [ConfigValue] {
    if case .list(let items) = value { items } else { [value] }
  }

  private static func text(of value: ConfigValue, isSwitch: Bool) throws(Failure) -> String {
    switch value {
    case .boolean(let isOn) where isSwitch: return String(isOn)
    case .text(let text) where !isSwitch, .number(let text) where !isSwitch: return text
    default: throw Failure("it takes \(isSwitch ? "true or false" : "text or a number"), not \(value.kind).")
    }
  }
}
