import SharkModel
import SharkSystem

/// A file of named benchmarks. Beside its own few keys, each key is a flag of `bench`.
package struct SuiteFile {
  /// A key that stands for a flag.
  package struct Flag {
    package let name: String
    package let value: String
    /// The file and the line, for an error.
    package let place: String

    package var key: String { name == "budget" ? "budgets" : name }
  }

  /// How one side of a benchmark is run.
  package struct Side: Sendable {
    package var command = ""
    package var prepare: String?
    package var surroundings = ChildProcess.Surroundings()

    package init(command: String = "") { self.command = command }
  }

  package struct Entry {
    package fileprivate(set) var name = ""
    package fileprivate(set) var sides = [Side(), Side()]
    package fileprivate(set) var flags: [Flag] = []
  }

  private typealias Member = (key: String, value: ConfigValue, path: [String])

  /// Those at the top of the file, for all its benchmarks.
  package private(set) var flags: [Flag] = []
  package private(set) var entries: [Entry] = []

  private let path: String
  private let folder: String
  private let lines: [[String]: Int]
  /// The flags that may be keys, each with whether it is a switch.
  private let known: [String: Bool]

  private static let sideNames = ["before", "after"]
  private static let sideKeys = ["command", "folder", "environment", "prepare"]
  private static let example =
    "A suite looks like: { benchmarks: [{ name: \"parse\", before: \"old/app\", after: \"new/app\" }] }"

  package init(path: String, flags known: [String: Bool]) throws(Failure) {
    let file = try Files.openInput(path)
    let bytes = try attempt("read \(path)") { () throws(SystemError) in try file.read(upTo: Limits.configBytes + 1) }
    guard bytes.count <= Limits.configBytes else {
      throw Failure("\(path) is over 1 MiB, so it is not a suite.", Self.example)
    }
    self.path = path
    self.known = known
    folder = Files.resolved(path.directoryName) ?? path.directoryName
    let top: ConfigValue
    do { top = try ConfigValue(json5: bytes, example: Self.example) } catch { throw error.about(path) }
    lines = ConfigProofreader(String(decoding: TextDecoding.utf8(from: bytes), as: UTF8.self)).lines

    var shared = Entry()
    for index in shared.sides.indices { shared.sides[index].surroundings.folder = folder }
    let own = try read(top, at: [], into: &shared, ownKey: "benchmarks")
    flags = exchange(&shared.flags, with: [])
    guard let own, case .list(let items) = own.value, !items.isEmpty else {
      throw Failure("\(place(own?.path ?? [])): it needs a list of 'benchmarks'.", Self.example)
    }
    for (index, item) in items.enumerated() {
      entries.append(try entry(from: item, at: own.path + [String(index)], startingWith: shared))
    }
  }

  private func entry(from value: ConfigValue, at path: [String], startingWith shared: Entry) throws(Failure) -> Entry {
    var entry = shared
    guard let name = try read(value, at: path, into: &entry, ownKey: "name") else {
      throw Failure("\(place(path)): this benchmark has no 'name'.", Self.example)
    }
    entry.name = try text(of: name)
    guard !entries.contains(where: { $0.name.lowercased() == entry.name.lowercased() }) else {
      throw Failure(
        "\(place(name.path)): there is already a benchmark named '\(entry.name)'.", "Give each a name of its own.")
    }
    for (side, title) in zip(entry.sides, Self.sideNames) where side.command.isEmpty {
      throw Failure(
        "\(place(path)): '\(entry.name)' has no command for '\(title)'.",
        "Give 'before' and 'after', or one 'command' for both.")
    }
    return entry
  }

  /// Returns the member with the key that only this level of the file has.
  private func read(_ value: ConfigValue, at path: [String], into entry: inout Entry, ownKey: String) throws(Failure)
    -> Member?
  {
    let members = try members(
      of: value, at: path, among: [ownKey, "budgets"] + Self.sideNames + Self.sideKeys + known.keys)
    if case let limits = members.filter({ ["threshold", "fail-above"].contains($0.key) }), limits.count > 1 {
      throw Failure("\(place(limits[1].path)): 'threshold' and 'fail-above' set the same thing.", "Keep one of them.")
    }
    for member in members where Self.sideKeys.contains(member.key) {
      for index in entry.sides.indices { try set(member, of: &entry.sides[index]) }
    }
    for member in members {
      if let index = Self.sideNames.firstIndex(of: member.key) {
        let parts =
          if case .text = member.value { [("command", member.value, member.path)] } else {
            try self.members(of: member.value, at: member.path, among: Self.sideKeys)
          }
        for part in parts { try set(part, of: &entry.sides[index]) }
      } else if member.key == "budgets" {
        for budget in try self.members(of: member.value, at: member.path, among: nil) {
          entry.flags.append(
            Flag(name: "budget", value: "\(budget.key)=\(try text(of: budget))", place: place(budget.path)))
        }
      } else if let isSwitch = known[member.key], !Self.sideKeys.contains(member.key) {
        var items = [member.value]
        if case .list(let list) = member.value { items = list }
        for item in items {
          let value = try text(of: (member.key, item, member.path), isSwitch: isSwitch)
          entry.flags.append(
            Flag(name: member.key, value: member.key == "config" ? configPath(value) : value, place: place(member.path))
          )
        }
      }
    }
    return members.first { $0.key == ownKey }
  }

  private func set(_ member: Member, of side: inout Side) throws(Failure) {
    switch member.key {
    case "command": side.command = try text(of: member)
    case "prepare": side.prepare = try text(of: member)
    case "folder":
      let given = try text(of: member)
      side.surroundings.folder = given.hasPrefix("/") ? given : folder + "/" + given
    default:
      for variable in try members(of: member.value, at: member.path, among: nil) {
        guard !variable.key.isEmpty, !variable.key.contains("=") else {
          throw Failure("\(place(variable.path)): '\(variable.key)' is not the name of a variable.")
        }
        side.surroundings.environment[variable.key] = try text(of: variable, mayBeEmpty: true)
      }
    }
  }

  /// In the order of the file, since that of mining steps matters. With no `keys`, any will do.
  private func members(of value: ConfigValue, at path: [String], among keys: [String]?) throws(Failure) -> [Member] {
    guard case .object(let found) = value else {
      throw Failure("\(place(path)): this must be an object, between { and }, and not \(value.kind).", Self.example)
    }
    var members: [Member] = []
    for (typed, value) in found.sorted(by: {
      (lines[path + [$0.key]] ?? 0, $0.key) < (lines[path + [$1.key]] ?? 0, $1.key)
    }) {
      do throws(Failure) {
        let key = try keys.map { keys throws(Failure) in try Parse.key(typed, among: Array(Set(keys))) } ?? typed
        guard !members.contains(where: { $0.key == key }) else {
          throw Failure("the key '\(key)' was given already.", "Keep one.")
        }
        members.append((key, value, path + [typed]))
      } catch { throw error.about(place(path + [typed])) }
    }
    return members
  }

  private func text(of member: Member, isSwitch: Bool = false, mayBeEmpty: Bool = false) throws(Failure) -> String {
    do throws(Failure) {
      let text = try member.value.text(isSwitch: isSwitch)
      guard mayBeEmpty || !text.trimmed.isEmpty else { throw Failure("it is empty.") }
      return text
    } catch { throw error.about("\(place(member.path)): key '\(member.key)'") }
  }

  /// A config's file is looked for beside the suite's.
  private func configPath(_ name: String) -> String { (try? ConfigFile(named: name, in: folder))?.path ?? name }

  private func place(_ keys: [String]) -> String { path + (lines[keys].map { ", line \($0)" } ?? "") }
}
