import SharkModel
import SharkSession
import SharkSymbols
import SharkSystem

/// A session as the commands use it: read, with the names that a killed recorder left out, and its warnings told.
struct OpenedSession {
  let path: String
  let file: SessionFile
  private(set) var notices: [String] = []

  /// With no `path`, it is the newest session in the folder.
  init(_ path: String?, search: SymbolSearch = SymbolSearch()) throws(Failure) {
    self.path = try SessionFiles.path(given: path)
    var file = try SessionFile(path: self.path)
    let hasPlaces = search != SymbolSearch()
    let outcome = SessionNamer(search).name(&file.session, isThorough: hasPlaces)
    for mismatch in outcome.mismatches { Console.warn(mismatch.failure.message, more: mismatch.failure.advice) }
    let missing = hasPlaces ? [] : outcome.unnamed.map(\.path)
    self.file = file
    if let warning = file.warning { notices.append(warning) }
    if !missing.isEmpty {
      notices.append(
        "Some frames have no names: \(Set(missing).sorted().prefix(3).joined(separator: ", ")) changed since the recording, or cannot be found. Give the same build with --symbols DIR."
      )
    }
    for notice in notices { Console.warn(notice) }
  }

  var session: Session { file.session }
}

enum SessionFiles {
  /// The `given` path, or else that of the newest session in the folder.
  static func path(given: String?) throws(Failure) -> String {
    if let given { return given }
    let dated = Files.entries(in: ".").filter { $0.hasSuffix(".shk") }.compactMap { name in
      FileStatus(path: name).flatMap { $0.isRegular ? ($0.modified, name) : nil }
    }
    guard let newest = dated.max(by: <) else {
      throw Failure(
        "there is no session (*.shk) in this folder.", "Name a file, or record one with: shark record -- COMMAND")
    }
    return newest.1
  }

  /// One past the highest `session_NNN.shk` in the folder.
  static func nextName() -> String {
    let numbers = Files.entries(in: ".").compactMap {
      $0.hasPrefix("session_") && $0.hasSuffix(".shk") ? UInt32($0.dropFirst(8).dropLast(4)) : nil
    }
    let number = String(Int(numbers.max() ?? 0) + 1)
    return "session_" + String(repeating: "0", count: max(0, 3 - number.count)) + number + ".shk"
  }

  static func write(_ session: Session, to file: OutputFile, commits: Bool = true) throws(Failure) {
    try file.refuseTerminal(for: "a session")
    try SessionWriter(file).write(whole: session)
    if commits { try file.commit() }
  }
}
