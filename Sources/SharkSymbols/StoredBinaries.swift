import SharkBinary
import SharkModel
import SharkSystem

/// Finds the binaries that another tool's file names: by build ID, and only where it has none by name.
package final class StoredBinaries {
  private let search: SymbolSearch
  private let finder: DebugFileFinder
  /// When the profile was written. A binary that is newer was not the one that ran.
  private let modified: Nanoseconds?
  private var known: [[[UInt8]]: ImageFile] = [:]
  private var byName: Set<String> = []
  private var otherBuilds: Set<String> = []
  /// Where perf keeps a copy of each binary that it sampled.
  private let cache = Machine.environment("PERF_BUILDID_DIR") ?? (Machine.environment("HOME") ?? "") + "/.debug"

  package init(_ search: SymbolSearch, modified: Nanoseconds?) {
    (self.search, finder, self.modified) = (search, DebugFileFinder(search), modified)
  }

  /// Older versions of perf fill a short ID up with zeros.
  private static func isSame(_ id: [UInt8], asStored stored: [UInt8]) -> Bool {
    !id.isEmpty && stored.starts(with: id) && stored.dropFirst(id.count).allSatisfy { $0 == 0 }
  }

  private func cached(_ id: [UInt8], _ name: String) -> [String] {
    id.isEmpty
      ? []
      : ["/" + name, ""].map { "\(cache)/.build-id/\(id.hexadecimal.prefix(2))/\(id.hexadecimal.dropFirst(2))\($0)" }
  }

  /// The folder of a process's perf map. `isHere` says that the process ran on this machine.
  package func jitHome(of pid: Int32, isHere: Bool) -> JITHome? {
    let folder = (search.places + (isHere ? ["/tmp"] : [])).first { FileStatus(path: "\($0)/perf-\(pid).map") != nil }
    return folder.flatMap { JITHome(pid: pid, in: $0) }
  }

  /// The jitdump that a mapping announces. `isSameFile` says that the file at its own path is still that one.
  package func jitDump(announcedBy region: MappedRegion, isSameFile: Bool) -> FileDescriptor? {
    let path = region.path.withoutDeletedMark
    let places =
      search.places.map { $0 + "/" + path.baseName } + (search.sysroot.map { [$0 + path] } ?? [])
      + (isSameFile ? [path] : [])
    return places.lazy.compactMap { try? FileDescriptor(regularFile: $0) }.first
  }

  /// What names the code of a mapping, and what to add to its addresses for that.
  package func namer(for region: MappedRegion, mayBeLocal: Bool = false) -> (
    image: Image, bias: UInt64, namer: ImageNamer
  ) {
    let binary = binary(region.path, buildID: region.buildID, mayBeLocal: mayBeLocal)
    return (binary.image, binary.bias(of: region), ImageNamer(binary.image, binary: binary, finder: finder))
  }

  /// `mayBeLocal` says that, with no build ID to go by, the file at its own path may be the one that ran.
  package func binary(_ path: String, buildID: [UInt8], mayBeLocal: Bool) -> ImageFile {
    let key = [Array(path.utf8), buildID, mayBeLocal ? [1] : []]
    let found = known[key] ?? find(path, buildID: buildID, mayBeLocal: mayBeLocal) ?? ImageFile(unreadable: path)
    known[key] = found
    return found
  }

  private func find(_ path: String, buildID: [UInt8], mayBeLocal: Bool) -> ImageFile? {
    func open(_ place: String) -> ImageFile? {
      guard let file = try? FileDescriptor(regularFile: place), ElfFile(file)?.section(named: ".text") != nil else {
        return nil
      }
      return ImageFile(file, path: path)
    }
    let named =
      (search.sysroot.map { [$0 + path] } ?? []) + finder.offered.map(\.path).filter { $0.baseName == path.baseName }
    if path == MappedRegion.vdsoPath, let own = ImageFile.vdso(),
      buildID.isEmpty ? mayBeLocal : Self.isSame(own.image.buildID, asStored: buildID)
    {
      return own
    }
    guard buildID.isEmpty else {
      let places =
        finder.offered.filter { Self.isSame($0.buildID, asStored: buildID) }.map(\.path) + named + [path]
        + cached(buildID, path.hasPrefix("[") ? "vdso" : "elf")
      let candidates = places.lazy.compactMap(open)
      if let same = candidates.first(where: { Self.isSame($0.image.buildID, asStored: buildID) }) { return same }
      if candidates.first != nil { otherBuilds.insert(path) }
      return nil
    }
    if let given = named.lazy.compactMap(open).first {
      byName.insert(path)
      return given
    }
    guard mayBeLocal, let local = open(path) else { return nil }
    guard local.image.modified > modified ?? .never else { return local }
    otherBuilds.insert(path)
    return nil
  }

  /// `region` is the kernel's mapping, whose path ends with a symbol and whose offset is that symbol's address.
  package func kernel(_ region: MappedRegion?, buildID id: [UInt8], isHere: Bool) -> FrameNamer.StoredKernel {
    let isRunning = id.isEmpty ? isHere : Files.bytes(at: "/sys/kernel/notes")?.firstRange(of: id) != nil
    let places = search.places.map { $0 + "/kallsyms" } + cached(id, "kallsyms") + (isRunning ? ["/proc/kallsyms"] : [])
    let start = region?.fileOffset ?? 0
    return FrameNamer.StoredKernel(
      symbols: places.first { FileStatus(path: $0)?.isRegular == true },
      anchor: String(region?.path.dropFirst("[kernel.kallsyms]".count) ?? ""),
      code: start..<max(start, min(region?.range.upperBound.value ?? 0, start &+ 1 << 28)))
  }

  /// Only of the images that have frames.
  package func warnings(for images: [Image]) -> [String] {
    func list(_ paths: [String]) -> String? {
      let names = Set(paths.map(\.baseName)).sorted()
      return names.isEmpty
        ? nil : names.prefix(4).joined(separator: ", ") + (names.count > 4 ? " and \(names.count - 4) more" : "")
    }
    let (missing, again) = (images.filter { $0.size == 0 }.map(\.path), "Import it again with --symbols DIR.")
    return [
      list(missing.filter(otherBuilds.contains)).map {
        "This machine has a different build of \($0), which is not used. " + again
      },
      list(missing.filter { !otherBuilds.contains($0) }).map { "Not found, and so without names: \($0). " + again },
      list(images.map(\.path).filter(byName.contains)).map {
        "The file has no build ID for \($0), which was matched by name. Another build would give wrong names."
      },
    ].compactMap { $0 }
  }
}
