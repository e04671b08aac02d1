import SharkModel

extension Library {
  /// The top-level package that a Python file is part of, or else the module or the script that it is.
  /// `isPackage` says whether a folder has an `__init__.py`.
  package init(ofPythonFile file: String, isPackage: (String) -> Bool) {
    if file.hasPrefix(Self.frozenPrefix) {
      let name = String(file.dropFirst(Self.frozenPrefix.count).prefix { $0 != "." && $0 != ">" })
      self.init(name: name, path: Self.frozenPrefix + name + ">", kind: .python)
      return
    }
    let parts = file.split(separator: "/", omittingEmptySubsequences: false)
    func path(through index: Int) -> String { parts[...index].joined(separator: "/") }
    if let folder = parts.indices.dropLast().last(where: { Self.holdsInstalledModules(parts[...$0]) }) {
      let name = parts[folder + 1]
      let module = name.hasSuffix(".py") ? name.dropLast(".py".count) : name
      self.init(name: String(module), path: path(through: folder + 1), kind: .python)
      return
    }
    var top = parts.count - 1
    while file.hasPrefix("/") && top > 1 && isPackage(path(through: top - 1)) { top -= 1 }
    self.init(name: String(parts[top]), path: path(through: top), kind: .python)
  }

  /// Whether it is where packages are installed, or the standard library's folder, such as `lib/python3.11`.
  private static func holdsInstalledModules(_ folder: ArraySlice<Substring>) -> Bool {
    guard let name = folder.last else { return false }
    if name == "site-packages" || name == "dist-packages" { return true }
    return name.hasPrefix("python3.") && folder.dropLast().last?.hasPrefix("lib") == true
  }
}
