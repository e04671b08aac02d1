import SharkModel
import SharkSystem

/// Opens the very file that a process mapped, wherever that process sees it and whatever has happened to its path.
package final class ImageOpener {
  private struct Key: Hashable {
    let device: UInt64
    let inode: UInt64
    let path: String
    /// Of the mapping, for a library that lies inside a larger file.
    var offset: UInt64?
  }

  private struct Entry {
    var binary: ImageFile
    var lastUse: Int
  }

  private var entries: [Key: Entry] = [:]
  private var useCount = 0
  /// The roots of recent processes, the latest last. One of them may still reach the files of a process that is gone.
  private var roots: [(status: FileStatus, folder: FileDescriptor)] = []
  private lazy var vdso = ImageFile.vdso()
  private let vsyscall = ImageFile(unreadable: "[vsyscall]")

  private static let entryLimit = 256
  private static let mostDescriptors = 1024
  private static let rootLimit = 16
  /// Descriptors that no image may take. Without them, Shark could neither read `/proc` nor write a file.
  private static let reservedDescriptors = 24

  package init() {}

  /// Nil where the region is not backed by an ELF file. `mappedAt` is nil for a mapping older than the recording.
  package func image(of region: MappedRegion, inThread tid: Int32, mappedAt: Nanoseconds?) -> ImageFile? {
    // Every process has this legacy page, which is neither a file nor JIT code.
    if region.path == "[vsyscall]" { return vsyscall }
    // The vDSO of a 32-bit process is another file.
    if region.path == MappedRegion.vdsoPath {
      return region.range.lowerBound.value >> 32 == 0 ? ImageFile(unreadable: region.path) : vdso
    }
    guard region.inode != 0, region.path.hasPrefix("/"), !region.path.hasPrefix("//") else { return nil }
    let path = region.path.withoutDeletedMark
    var key = Key(device: region.device, inode: region.inode, path: path)
    let innerKey = Key(device: region.device, inode: region.inode, path: path, offset: region.fileOffset)
    useCount += 1
    // While Shark holds a file open, no other file can have its inode number.
    for key in [innerKey, key] {
      guard let known = entries[key]?.binary, known.isUnchanged, known.holds(region) else { continue }
      entries[key]?.lastUse = useCount
      return known
    }
    guard hasRoom else { return unreadable(key, obstacle: .descriptorLimit) }
    let process = LiveProcess(tid)
    let root = root(of: process)
    guard let (file, status) = open(region, at: path, in: process, root: root) else {
      // The loader maps a library privately, and a JIT shares its memfd with a writable view.
      if path.hasPrefix("/memfd:") && !region.isShared { return unreadable(key, obstacle: .noPath) }
      return ["/memfd:", "/dev/", "/SYSV", "/anon_hugepage"].contains(where: path.hasPrefix)
        && !path.hasPrefix("/dev/shm/") ? nil : unreadable(key)
    }
    var found = ImageFile(file, path: path, root: root)
    if found?.holds(region) != true, let inner = ImageFile(inside: file, mappedBy: region, path: path, root: root) {
      found = inner
      key = innerKey
    }
    guard let binary = found else { return nil }
    // A file that was written after it was mapped is no longer what ran. A date in the future says nothing.
    let age = Nanoseconds.since1970 - status.modified
    if let mappedAt, age > .zero, age < .now - mappedAt { return unreadable(key) }
    remember(binary, as: key)
    return binary
  }

  /// The kernel gives out the lowest free number, so a high one means that few are left.
  private var hasRoom: Bool {
    func isBelowReserve() -> Bool {
      guard let probe = try? FileDescriptor(handleOf: "/") else { return false }
      return Int(probe.number) + Self.reservedDescriptors < Machine.limit(of: .openFiles)
    }
    if isBelowReserve() { return true }
    // This closes the files that only this cache still holds.
    for key in Array(entries.keys) where entries[key]?.binary.file != nil && isHeldOnlyHere(key) { entries[key] = nil }
    return isBelowReserve()
  }

  private func isHeldOnlyHere(_ key: Key) -> Bool {
    guard let index = entries.index(forKey: key) else { return false }
    return isKnownUniquelyReferenced(&entries.values[index].binary)
  }

  private func unreadable(_ key: Key, obstacle: ImageFile.Obstacle = .goneOrDenied) -> ImageFile {
    if let known = entries[key]?.binary, known.obstacle == obstacle { return known }
    let binary = ImageFile(unreadable: key.path, obstacle: obstacle)
    remember(binary, as: key)
    return binary
  }

  private func remember(_ binary: ImageFile, as key: Key) {
    entries[key] = Entry(binary: binary, lastUse: useCount)
    guard entries.count > Self.entryLimit else { return }
    for key in Array(entries.keys) where (entries[key]?.lastUse ?? 0) < useCount - Self.entryLimit / 2 {
      entries[key] = nil
    }
  }

  private func open(_ region: MappedRegion, at path: String, in process: LiveProcess, root: FileDescriptor?) -> (
    FileDescriptor, FileStatus
  )? {
    let range =
      "\(String(region.range.lowerBound.value, radix: 16))-\(String(region.range.upperBound.value, radix: 16))"
    // Under btrfs and overlayfs, `stat` gives another device than a mapping has. So the device is compared only for
    // paths outside the process's own view, where an equal inode number could be chance.
    let ownView: [(String, FileDescriptor?)] =
      (root.map { [(path, $0)] } ?? []) + [("\(process.path)/map_files/\(range)", nil), (process.path + "/exe", nil)]
      + descriptors(of: process, onTheFileOf: region).map { ($0, nil) }
    let otherViews: [(String, FileDescriptor?)] = [(path, nil)] + roots.reversed().map { (path, $0.folder) }
    for (position, (path, root)) in (ownView + otherViews).enumerated() {
      guard let file = try? FileDescriptor(regularFile: path, root: root), let status = try? file.status(),
        status.inode == region.inode
      else { continue }
      let generation = region.inodeGeneration == 0 ? nil : file.inodeGeneration
      if let generation, generation != UInt32(truncatingIfNeeded: region.inodeGeneration) { continue }
      if position < ownView.count || generation != nil || status.device == region.device
        || status.hasVirtualDevice && root != nil
      {
        return (file, status)
      }
    }
    return nil
  }

  /// `map_files` is for root alone. Anyone else reaches a memfd or a deleted file only through a descriptor of it.
  private func descriptors(of process: LiveProcess, onTheFileOf region: MappedRegion) -> [String] {
    guard region.path != region.path.withoutDeletedMark, !Machine.isRoot else { return [] }
    let folder = process.path + "/fd/"
    return Files.entries(in: folder).prefix(Self.mostDescriptors).map { folder + $0 }.filter {
      Files.linkTarget(of: $0) == region.path
    }
  }

  private func root(of process: LiveProcess) -> FileDescriptor? {
    guard let folder = process.root, let status = try? folder.status() else { return nil }
    // Processes in different mount namespaces can share a root folder and still see different files below it.
    roots.removeAll { $0.status.isSameFile(as: status) }
    roots = roots.suffix(Self.rootLimit - 1) + [(status, folder)]
    return folder
  }
}
