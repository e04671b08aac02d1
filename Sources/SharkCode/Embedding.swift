import SharkModel
import SharkSymbols

extension Session {
  /// Stores the code or the source of the functions on its stacks, and returns what could not be found.
  package mutating func embed(_ parts: Set<Embedding>, search: SymbolSearch) -> [String] {
    let (codeFinder, sourceFinder) = (
      CodeFinder(self, search: search, withLines: true), SourceFinder(self, search: search)
    )
    var (paths, starts) = (Set(sources.map(\.path)), Set(code.map { "\($0.start.value) \($0.image.path)" }))
    var (problems, missing) = (Set<String>(), [String]())
    for id in frames.ids where frames[id].hasAddress {
      let image = frames[id].kind == .code ? images[frames[id].image] : nil
      for path in names.name(of: id).locations.map(\.file)
      where parts.contains(.source) && !path.isEmpty && paths.insert(path).inserted {
        if let source = sourceFinder.source(at: path, of: image, toBeStored: true) {
          sources.append(source)
        } else if !["/lib", "/usr/lib"].contains(where: (image?.path ?? "").hasPrefix) && !path.isRustLibrarySource
          && !path.hasSuffix(">") && !path.hasPrefix("node:")
        {
          missing.append(path)
        }
      }
      guard parts.contains(.code), let image else { continue }
      do {
        let found = try codeFinder.function(around: frames[id]).code
        if starts.insert("\(found.start.value) \(image.path)").inserted { code.append(found) }
      } catch { if !codeFinder.hasRead(image) { problems.insert(error.message) } }
    }
    let example = missing.first { $0.hasPrefix("/") } ?? missing.first
    return problems.sorted()
      + (example.map {
        ["\(missing.count.counting("source file")) could not be found, such as \($0); see --source-map."]
      } ?? [])
  }
}
