import SharkAnalysis
import SharkModel
import SharkReport
import SharkSession
import SharkSymbols
import SharkSystem

/// A session as the commands use it: read, with the names that a killed recorder left out, and its warnings told.
struct OpenedSession {
  let path: String
  let file: SessionFile
  private(set) var notices: [String] = []

  /// With no `path`, it is the newest session in the folder. Of one that `isGrowing`, it is no news that it is unfinished.
  init(
    _ path: String?, search: SymbolSearch = SymbolSearch(), for use: SessionFile.Use = .whole, isGrowing: Bool = false
  ) throws(Failure) {
    self.path = try SessionFiles.path(given: path)
    var file = try InputFile.read(self.path, search: search, for: use)
    let hasPlaces = !search.places.isEmpty || search.sysroot != nil
    let outcome = SessionNamer(search).name(&file.session, isThorough: hasPlaces)
    for mismatch in outcome.mismatches { Console.warn(mismatch.failure.message, more: mismatch.failure.advice) }
    let missing = hasPlaces ? [] : outcome.unnamed.map(\.path)
    self.file = file
    if isGrowing { return }
    if let warning = file.warning { notices.append(warning) }
    if !missing.isEmpty {
      notices.append(
        "Some frames have no names: \(Set(missing).sorted().prefix(3).joined(separator: ", ")) changed since the recording, or cannot be found. Give the same build with --symbols DIR."
      )
    }
    for notice in notices { Console.warn(notice) }
  }

  var session: Session { file.session }

  /// With its notices as warnings.
  var detachedSession: Session {
    var copy = file.detachedSession
    copy.runs[0].warnings += notices.filter { $0 != file.warning }
    return copy
  }

  func information(withNotices: Bool) -> Report {
    Report(
      about: session, name: file.name, formatVersion: file.formatVersion, byteCount: file.byteCount,
      notices: withNotices ? notices : [])
  }

  static func merging(_ paths: [String], search: SymbolSearch = SymbolSearch()) throws(Failure) -> Session {
    let zstd = Zstandard()
    let shelf = EventShelf()
    var merger = SessionMerger { table throws(Failure) in try shelf.put(table, zstd: zstd) }
    for path in paths {
      let opened = try OpenedSession(path, search: search)
      let session = opened.detachedSession
      if paths.count == 1 { return session }
      do { try merger.add(session) } catch {
        throw error.about("cannot merge \(opened.file.name) with the sessions before it")
      }
    }
    return merger.session
  }
}
