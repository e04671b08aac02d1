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

extension Session {
  /// Stores the code or the source of the functions on its stacks, and returns what could not be found.
  package mutating func embed(_ parts: Set<Embedding>, search: SymbolSearch) -> [String] {
    let (codeFinder, sourceFinder) = (
      CodeFinder(self, search: search, withLines: true), SourceFinder(self, search: search)
    )
    var (paths, starts) = (Set(sources.map(\.path)), Set(code.map { "\($0.start.value) \($0.image.path)" }))
    var (problems, missing) = (Set<String>(), [String]())
    for id in frames.ids where frames[id].kind == .code {
      let image = images[frames[id].image]
      for path in names.name(of: id).locations.map(\.file)
      where parts.contains(.source) && !path.isEmpty && paths.insert(path).inserted {
        if let source = sourceFinder.source(at: path, of: image, toBeStored: true) {
          sources.append(source)
        } else if !["/lib", "/usr/lib"].contains(where: image.path.hasPrefix) && !path.hasPrefix("/rustc/")
          && !path.hasSuffix(">")
        {
          missing.append(path)
        }
      }
      guard parts.contains(.code) else { continue }
      do {
        let found = try codeFinder.function(around: frames[id]).code
        if starts.insert("\(found.start.value) \(image.path)").inserted { code.append(found) }
      } catch { if !error.message.hasPrefix("no symbol") { problems.insert(error.message) } }
    }
    let example = missing.first { $0.hasPrefix("/") } ?? missing.first
    return problems.sorted()
      + (example.map {
        ["\(missing.count.counting("source file")) could not be found, such as \($0); see --source-map."]
      } ?? [])
  }
}
