import CElfUtils
import SharkModel
import SharkSystem

/// The DWARF in an ELF file, through libdw. It takes the handle for itself.
package final class DwarfFile {
  package let handle: OpaquePointer
  private let elf: ElfFile
  private var shared: DwarfFile?
  private let redirection: SkeletonRedirection?
  /// The strings of a shared file that holds nothing else, which libdw refuses to open.
  package private(set) var sharedStrings: [UInt8] = []

  /// Loads only the `.debug_` sections whose names end in one of `parts`.
  /// `package` is the `.dwp` file with its split units.
  package init?(_ file: FileDescriptor, parts: Set<String>, package: ElfFile? = nil) {
    guard let elf = ElfFile(file) else { return nil }
    redirection = package.flatMap(DwarfPackage.init).flatMap { SkeletonRedirection(of: elf, to: $0) }
    for section in elf.sections {
      let part = section.name.split(separator: "debug_", maxSplits: 1)
      guard part.count == 2, part[0] == "." || part[0] == ".z" else { continue }
      if parts.contains(String(part[1])) { elf.expandIfZstandard(section) } else { elf.hide(section) }
    }
    guard let handle = dwarf_begin_elf(elf.handle, DWARF_C_READ, nil) else { return nil }
    (self.handle, self.elf) = (handle, elf)
  }

  deinit { dwarf_end(handle) }

  /// Call it just before libdw is first asked for the split unit of a skeleton.
  package func prepareSplitUnit(of skeleton: Dwarf_Die) { redirection?.prepare(skeleton) }

  /// Gives libdw the file that `dwz` moved shared entries into. By itself it looks only in this machine's usual places.
  package func loadSharedEntries(parts: Set<String>, find: (_ path: String, _ buildID: [UInt8]) -> ElfFile?) {
    var (path, buildID): (UnsafePointer<CChar>?, UnsafeRawPointer?)
    let length = dwelf_dwarf_gnu_debugaltlink(handle, &path, &buildID)
    guard length > 0, let name = path.map(String.init(cString:)) else { return }
    // A relative path counts from the folder of the file that holds it.
    let folder = name.hasPrefix("/") ? nil : Files.linkTarget(of: "/proc/self/fd/\(elf.file.number)")?.directoryName
    let whole = folder.map { "\($0)/\(name)".normalizedPath } ?? name
    guard let found = find(whole, Array(UnsafeRawBufferPointer(start: buildID, count: length))) else { return }
    shared = DwarfFile(found.file, parts: parts)
    if let shared {
      dwarf_setalt(handle, shared.handle)
    } else {
      sharedStrings = Array(found.expandedBytes(ofSection: ".debug_str"))
    }
  }
}
