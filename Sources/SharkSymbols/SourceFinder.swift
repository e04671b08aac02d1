import SharkModel
import SharkSystem

/// Finds the source files that a session names: embedded in it, or on this machine.
package struct SourceFinder {
  private let session: Session
  private let search: SymbolSearch

  package init(_ session: Session, search: SymbolSearch) { (self.session, self.search) = (session, search) }

  /// `image` is what it was compiled into. Whoever built that chose `path`, so to be stored, a file that not everyone may
  /// read must belong to the owner of the image.
  package func source(at path: String, of image: Image?, toBeStored: Bool = false) -> SourceText? {
    let mapped = search.sourceMap.reversed().compactMap { pair -> String? in
      let old = pair[0].normalizedPath
      let isUnder = old == "/" || old.isEmpty ? path.hasPrefix("/") == (old == "/") : (path + "/").hasPrefix(old + "/")
      return isUnder ? (pair[1] + "/" + path.dropFirst(old.count)).normalizedPath : nil
    }
    if let embedded = session.sources.first(where: { $0.path == path }) { return embedded }
    for place in mapped + (search.sysroot.map { [$0 + path] } ?? []) + [path] {
      guard let file = try? FileDescriptor(regularFile: place), let status = try? file.status(),
        !toBeStored || place != path || status.mode & 0o004 != 0
          || status.owner == image.flatMap({ FileStatus(path: $0.path, followingLinks: false) })?.owner,
        status.size <= Limits.sourceBytes, let bytes = try? file.read(upTo: Limits.sourceBytes)
      else { continue }
      return SourceText(
        path: path, bytes: bytes, isStale: image.map { $0.modified > .zero && status.modified > $0.modified } ?? false)
    }
    return nil
  }
}

extension SourceText {
  /// Compilers end a line at LF, CRLF or CR.
  package var lines: [String] {
    let text = String(decoding: TextDecoding.utf8(from: bytes), as: UTF8.self)
    let lines = text.split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" || $0 == "\r" }
    return (lines.last == "" ? lines.dropLast() : lines[...]).map(String.init)
  }
}
