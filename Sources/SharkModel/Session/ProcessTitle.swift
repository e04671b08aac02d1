extension RecordedProcess {
  private static let sourceExtensions: Set<Substring> = [
    "c", "cc", "cpp", "cxx", "C", "m", "mm", "rs", "swift", "go", "java", "d", "f", "f90", "hs", "ml", "s", "S",
    "py", "js", "mjs", "rb", "pl", "php", "lua", "sh", "jar",
  ]
  /// What follows one of these is not the source, though it may look like one, as a `.d` file of dependencies does.
  private static let outputFlags: Set = ["-o", "-MD", "-MMD", "-MF", "-dependency-file", "-include"]
  private static let longestTitle = 60

  /// What the program wrote over its arguments, as in `postgres: checkpointer`. Nil where they are still arguments.
  package var ownTitle: String? {
    guard let first = arguments.first, first.has(" "), first.baseName != name else { return nil }
    let program = first.prefix { $0 != " " }
    let start: String = String(program).baseName + String(first.dropFirst(program.count))
    return ([start] + arguments.dropFirst()).joined(separator: " ").trimmed
  }

  /// The place among its arguments of the file that a compiler or an interpreter works on.
  private var sourceIndex: Int? {
    arguments.indices.dropFirst().first { index in
      let word = arguments[index]
      guard let dot = word.lastIndex(of: "."), !word.hasPrefix("-"), !word.has(" "),
        !Self.outputFlags.contains(arguments[index - 1])
      else { return false }
      return Self.sourceExtensions.contains(word[dot...].dropFirst())
    }
  }

  /// A few words that tell it from others of its name: its own title, or its name and its source file.
  package var title: String {
    let whole = ownTitle ?? sourceIndex.map { name + " " + arguments[$0].baseName } ?? name
    return whole.count <= Self.longestTitle || whole == name ? whole : whole.prefix(Self.longestTitle - 1) + "…"
  }

  /// All its arguments. Where its source file comes late among them, the title leads, so that a cut line still has it.
  package var commandLine: String {
    if let ownTitle { return ownTitle }
    let words = arguments.dropFirst().map(\.shellQuoted)
    let isLate = sourceIndex.map { words.prefix($0).joined().count > Self.longestTitle / 2 } ?? false
    return ([isLate ? title + ":" : name] + words).joined(separator: " ")
  }
}
