import SharkModel
import SharkSystem

/// The text of a config, and where it is from.
package struct ConfigFile: Sendable {
  package let name: String
  /// Nil for one that is built in.
  package let path: String?
  package let bytes: [UInt8]

  /// The files of `Configs/`.
  package static let builtIn = builtInConfigs

  /// The specification of XDG_CONFIG_HOME says to ignore a relative one.
  package static var userFolder: String? {
    let home = Machine.environment("XDG_CONFIG_HOME").flatMap { $0.hasPrefix("/") ? $0 : nil }
    return (home ?? Machine.environment("HOME").map { $0 + "/.config" }).map { $0 + "/shark/configs" }
  }

  /// The user's own configs, each by its file's name without the extension.
  package static var ofUser: [(name: String, path: String)] {
    guard let folder = userFolder else { return [] }
    return Files.entries(in: folder).sorted(by: >).filter {
      !$0.hasPrefix(".") && !$0.hasSuffix("~") && FileStatus(path: folder + "/" + $0)?.isRegular == true
    }.map { file in
      let ending = [".json5", ".json"].first(where: file.lowercased().hasSuffix)
      return (String(file.dropLast(ending?.count ?? 0)), folder + "/" + file)
    }
  }

  package init(name: String, path: String?, bytes: [UInt8]) { (self.name, self.path, self.bytes) = (name, path, bytes) }

  /// A built-in name wins, so that it means the same everywhere; then a file in `folder`; then one of the user's own.
  package init(named name: String, in folder: String? = nil) throws(Failure) {
    if let bytes = Self.builtIn[name.lowercased()] {
      self.init(name: name.lowercased(), path: nil, bytes: bytes)
      return
    }
    let (near, own) = (folder.map { name.hasPrefix("/") ? name : $0 + "/" + name } ?? name, Self.ofUser)
    let ofUser =
      own.first { [$0.name, $0.path.baseName].contains(name) }
      ?? own.first { $0.name.lowercased() == name.lowercased() }
    // A program or a folder may well have the name of its config.
    let isNear = FileStatus(path: near).map { ofUser == nil || (!$0.isDirectory && $0.mode & 0o111 == 0) } == true
    guard let path = isNear ? near : FileStatus(path: near + ".json5") != nil ? near + ".json5" : ofUser?.path else {
      let names = Self.builtIn.keys.sorted() + own.map(\.name)
      throw Failure(
        "there is no config or file named '\(name)'." + suggestion(for: name, among: names),
        "The configs: " + names.joined(separator: ", "))
    }
    let file = try Files.openInput(path)
    let bytes = try attempt("read \(path)") { () throws(SystemError) in try file.read(upTo: Limits.configBytes + 1) }
    guard bytes.count <= Limits.configBytes else {
      throw Failure("\(path) is over 1 MiB, so it is not a config.", "Give a JSON5 file, or a built-in name.")
    }
    self.init(name: name.baseName, path: path, bytes: bytes)
  }
}
