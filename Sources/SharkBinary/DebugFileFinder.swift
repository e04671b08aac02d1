import CElfUtils
import SharkModel
import SharkSystem

/// Finds the files that belong to an image: by build ID or `.gnu_debuglink`, and never by name alone.
package final class DebugFileFinder {
  private let search: SymbolSearch
  private let server: DebugFileServer?
  private lazy var sysroot = search.sysroot.flatMap { try? FileDescriptor(path: $0) }

  package init(_ search: SymbolSearch, server: DebugFileServer? = nil) {
    self.search = search
    self.server = server
  }

  /// The ELF files in the places that the user named.
  package private(set) lazy var offered: [(path: String, buildID: [UInt8])] = {
    var found: [(path: String, buildID: [UInt8])] = []
    var pending = search.places.map { (path: $0, isNamedByUser: true) }
    while let (path, isNamedByUser) = pending.popLast() {
      // A link to a folder could lead in a circle.
      if FileStatus(path: path, followingLinks: isNamedByUser)?.isDirectory == true {
        pending += Files.entries(in: path).sorted(by: >).map { (path + "/" + $0, false) }
      } else if let elf = ElfFile(path: path) {
        found.append((path, elf.buildID))
      }
    }
    return found
  }()

  /// The file that `image` describes, if this machine has the same build of it.
  package func binary(for image: Image) -> ImageFile? {
    if image.kind == .vdso { return ImageFile.vdso().flatMap { $0.image.isSameBuild(as: image) ? $0 : nil } }
    let places =
      [(image.path, sysroot), (image.path, nil)] + offered.filter { $0.buildID == image.buildID }.map { ($0.path, nil) }
    let files = places.lazy.compactMap { path, root in
      (try? FileDescriptor(regularFile: path, root: root)).flatMap { ImageFile($0, path: image.path, root: root) }
    }
    // A debug file has the same build ID, and no code.
    let matching = files.filter { $0.image.isSameBuild(as: image) }
    return matching.first { $0.file.flatMap(ElfFile.init)?.section(named: ".text") != nil } ?? matching.first
  }

  /// The best separate file for `image`: one with DWARF, else one with a symbol table.
  /// `binary` is the image's own file, where that is at hand.
  package func debugFile(for image: Image, binary: ImageFile?, elf: ElfFile?) -> ElfFile? {
    var withSymbols: ElfFile?
    var checksum: UInt32 = 0
    let link = elf.flatMap { dwelf_elf_gnu_debuglink($0.handle, &checksum) }.map { String(cString: $0).baseName }
    for (path, root) in candidates(for: image, link: link, root: binary?.root) {
      guard let candidate = ElfFile(path: path, root: root) else { continue }
      let isMatch =
        image.buildID.isEmpty
        ? link != nil && Self.checksum(of: candidate.file) == checksum : candidate.buildID == image.buildID
      guard isMatch else { continue }
      if candidate.hasDebugSection("info") { return candidate }
      if withSymbols == nil && (candidate.section(named: ".symtab") != nil || candidate.hasDebugSection("frame")) {
        withSymbols = candidate
      }
    }
    return image.kind == .vdso ? withSymbols : download(image.buildID, for: image.path.baseName) ?? withSymbols
  }

  /// The package of an image's split DWARF. It has no build ID; each unit in it has an ID of its own, which libdw checks.
  package func dwarfPackage(for image: Image, binary: ImageFile?, debugFile: ElfFile?) -> ElfFile? {
    let debugPath = debugFile.flatMap { Files.linkTarget(of: "/proc/self/fd/\($0.file.number)") }
    let paths = ([image.path] + (debugPath.map { [$0, $0.replacing(".debug", with: "")] } ?? [])).map { $0 + ".dwp" }
    let named = offered.filter { $0.path.baseName == paths[0].baseName }.map { ($0.path, FileDescriptor?.none) }
    let roots = [sysroot, binary?.root].filter { $0 != nil } + [nil]
    let places = named + roots.flatMap { root in paths.map { ($0, root) } }
    return places.lazy.compactMap { ElfFile(path: $0, root: $1) }.first
  }

  /// The file of entries that `dwz` found in common among several debug files.
  package func sharedFile(at path: String, buildID: [UInt8], root binary: ImageFile?) -> ElfFile? {
    var image = Image(path: path, kind: .unknown)
    image.buildID = buildID
    let places = candidates(for: image, link: path.hasPrefix("/") ? path.baseName : nil, root: binary?.root)
    let found = places.lazy.compactMap { ElfFile(path: $0, root: $1) }.first { $0.buildID == buildID }
    return found ?? download(buildID, for: path.baseName)
  }

  private func download(_ buildID: [UInt8], for name: String) -> ElfFile? {
    server?.download(buildID: buildID, for: name).flatMap { ElfFile(path: $0) }.flatMap {
      $0.buildID == buildID ? $0 : nil
    }
  }

  private func candidates(for image: Image, link: String?, root: FileDescriptor?) -> [(String, FileDescriptor?)] {
    var paths: [String] = []
    let hexadecimal = image.buildID.hexadecimal
    if !hexadecimal.isEmpty {
      paths.append("/usr/lib/debug/.build-id/\(hexadecimal.prefix(2))/\(hexadecimal.dropFirst(2)).debug")
    }
    let folder = image.path.directoryName
    if let link { paths += ["\(folder)/\(link)", "\(folder)/.debug/\(link)", "/usr/lib/debug\(folder)/\(link)"] }
    let roots = [sysroot, root].filter { $0 != nil } + [nil]
    let named = offered.filter { image.buildID.isEmpty ? $0.path.baseName == link : $0.buildID == image.buildID }
    let inSysroot = sysroot.map { [(image.path, Optional($0))] } ?? []
    let cached = hexadecimal.isEmpty ? [] : DebugFileServer.cachedPaths(buildID: hexadecimal)
    return named.map { ($0.path, nil) } + inSysroot + roots.flatMap { root in paths.map { ($0, root) } }
      + cached.map { ($0, nil) }
  }

  private static func checksum(of file: FileDescriptor) -> UInt32? {
    var (sum, offset) = (UInt32(0), 0)
    while let block = try? file.read(upTo: 4 << 20, at: offset) {
      if block.isEmpty { return sum }
      sum = Compression.checksum(block, after: sum)
      offset += block.count
    }
    return nil
  }
}
