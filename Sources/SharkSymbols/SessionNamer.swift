import SharkBinary
import SharkModel

/// Gives a session names that its recording did not get.
package final class SessionNamer {
  /// A file that was offered for an image and is another build of it.
  package struct Mismatch {
    package let image: Image
    package let path: String
    package let buildID: [UInt8]
  }

  package struct Outcome {
    /// The images whose frames got better names, with the number of those frames.
    package var improved: [(image: Image, frames: Int)] = []
    /// The images that still have frames with no names, and whose debug information was not found.
    package var unnamed: [Image] = []
    package var mismatches: [Mismatch] = []
    package var downloadProblems: [String] = []
  }

  private let search: SymbolSearch
  private let server: DebugFileServer?
  private let finder: DebugFileFinder

  package static var downloadsAreOn: Bool { DebugFileServer.urls != nil }

  package init(_ search: SymbolSearch) {
    (self.search, server, finder) = (search, nil, DebugFileFinder(search))
  }

  /// It also downloads what it cannot find, where `DEBUGINFOD_URLS` is set.
  package init(_ search: SymbolSearch, downloadTime: Nanoseconds, progress: @escaping (String, Int, Int) -> Void)
    throws(Failure)
  {
    let server = try DebugFileServer(timeLimit: downloadTime, progress: progress)
    (self.search, self.server, finder) = (search, server, DebugFileFinder(search, server: server))
  }

  /// Names the frames that have no entry at all, as a killed recorder leaves them. With `isThorough` it also tries
  /// those that lack a name or a line. Only the same build of a binary is ever used.
  package func name(_ session: inout Session, isThorough: Bool) -> Outcome {
    var wanted: [Image: [FrameID]] = [:]
    var order: [Image] = []
    for frame in session.frames.ids where session.frames[frame].kind == .code {
      guard session.names[frame].isEmpty || (isThorough && Self.rank(session.names.name(of: frame).locations) < 4)
      else { continue }
      let image = session.images[session.frames[frame].image]
      if wanted[image] == nil { order.append(image) }
      wanted[image, default: []].append(frame)
    }

    var outcome = Outcome()
    for image in order {
      let namer = ImageNamer(image, binary: finder.binary(for: image), finder: finder)
      let frames = wanted[image] ?? []
      let better =
        !namer.hasFiles
        ? []
        : frames.map {
          FrameName(frame: $0, locations: namer.locations(at: session.frames[$0].address, as: session.frames[$0].role))
        }
        .filter { Self.rank($0.locations) > Self.rank(session.names.name(of: $0.frame).locations) }
      session.names.assign(better)
      if !better.isEmpty { outcome.improved.append((image, better.count)) }
      if !better.isEmpty && !namer.lacksSplitDwarf {
        for run in session.runs.indices { session.runs[run].warnings.removeAll { $0 == image.splitDwarfWarning } }
      }
      let ranks = frames.map { Self.rank(session.names.name(of: $0).locations) }
      if image.kind != .vdso && !namer.hasDebugInfo && ranks.contains(where: { $0 < (isThorough ? 2 : 1) }) {
        outcome.unnamed.append(image)
      }
      if better.isEmpty && namer.lacksSplitDwarf { outcome.unnamed.append(image) }
      guard better.isEmpty else { continue }
      outcome.mismatches += mismatches(for: image).filter { file in
        file.buildID.isEmpty || !session.images.contains { $0.buildID == file.buildID }
      }
    }
    outcome.downloadProblems = server?.problems ?? []
    return outcome
  }

  /// No entry, no name, a name, a name and a line, or with those the function's own entry in DWARF.
  private static func rank(_ locations: [SourceLocation]) -> Int {
    guard let innermost = locations.last else { return 0 }
    return !innermost.function.isNamed
      ? 1 : innermost.file.isEmpty ? 2 : locations[0].function.line == 0 && locations.count == 1 ? 3 : 4
  }

  /// The offered files that have the image's name, or that the user named one by one for a program, but not its build.
  private func mismatches(for image: Image) -> [Mismatch] {
    // Nothing is known of an image that could not be read.
    if image.size == 0 && image.buildID.isEmpty { return [] }
    if !image.buildID.isEmpty && finder.offered.contains(where: { $0.buildID == image.buildID }) { return [] }
    let name = image.path.baseName
    let inSysroot =
      search.sysroot.flatMap { root in
        ElfFile(path: root + image.path).map { [(path: root + image.path, buildID: $0.buildID)] }
      } ?? []
    let meant = finder.offered.filter {
      [name, name + ".debug", name + ".dbg"].contains($0.path.baseName)
        || (image.kind == .executable && search.places.contains($0.path))
    }
    return (meant + inSysroot).filter { $0.buildID != image.buildID }.map {
      Mismatch(image: image, path: $0.path, buildID: $0.buildID)
    }
  }
}

extension SessionNamer.Mismatch {
  package var failure: Failure {
    func describe(_ id: [UInt8]) -> String { id.isEmpty ? "none" : id.hexadecimal }
    return Failure(
      "\(path) is a different build from the \(image.path.baseName) that was recorded, so it is not used.",
      "Recorded build ID: \(describe(image.buildID))", "That file's:       \(describe(buildID))",
      "Give the unstripped binary or the debug file of the very build that ran.")
  }
}
