import SharkCode
import SharkModel
import SharkReport
import SharkSession
import SharkSystem

enum SessionFiles {
  /// The `given` path, or else that of the newest session in the folder.
  static func path(given: String?) throws(Failure) -> String {
    if let given { return given }
    let dated = Files.entries(in: ".").filter { $0.hasSuffix(".shk") }.compactMap { name in
      FileStatus(path: name).flatMap { $0.isRegular ? ($0.modified, name) : nil }
    }
    guard let newest = dated.max(by: <) else {
      if FileStatus(path: "perf.data")?.isRegular == true { return "perf.data" }
      throw Failure(
        "there is no session (*.shk) in this folder.", "Name a file, or record one with: shark record -- COMMAND")
    }
    return newest.1
  }

  static func warnIfNamedLikeReport(_ path: String) {
    guard let format = Format.forFile(path) else { return }
    Console.warn(
      "\(path) will hold a session, and not \(format.name). For that, run: shark report SESSION -o FILE")
  }

  static func embed(_ parts: Set<Embedding>, inFileAt path: String, search: SymbolSearch) throws(Failure) {
    var session = try SessionFile(path: path).session
    for problem in session.embed(parts, search: search) { Console.warn(problem) }
    try write(session, to: try OutputFile(path))
  }

  static func write(_ session: Session, to file: OutputFile, commits: Bool = true) throws(Failure) {
    try file.refuseTerminal(for: "a session")
    try SessionWriter(file).write(whole: session)
    if commits { try file.commit() }
  }
}
