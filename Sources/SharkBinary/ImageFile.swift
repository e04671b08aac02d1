import CElfUtils
import SharkModel
import SharkSystem

/// An image that a process mapped, held open because it may be deleted or rebuilt a moment later.
package final class ImageFile: Sendable {
  private struct Segment: Sendable {
    let fileOffset: UInt64
    let size: UInt64
    let address: UInt64
    let sizeInMemory: UInt64
    let isCode: Bool
  }

  /// Why a file could not be had.
  package enum Obstacle: Sendable {
    case goneOrDenied
    /// A memfd of which the process holds no descriptor.
    case noPath
    /// Shark had too many files open to hold one more.
    case descriptorLimit
  }

  package let image: Image
  package let obstacle: Obstacle?
  /// Nil where the file could not be had. Its addresses are then file offsets, and its code stays unnamed.
  package let file: FileDescriptor?
  /// The root of the file system that the process saw, where its debug files are.
  package let root: FileDescriptor?
  private let segments: [Segment]
  /// Where `file` is a copy of a library from inside a larger file: that file, and the library's offset in it.
  private let container: (file: FileDescriptor, status: FileStatus, offset: UInt64)?

  /// How far before its mapped code a library's start is looked for.
  private static let mostBytesBeforeCode: UInt64 = 256 << 20
  private static let largestInnerLibrary: UInt64 = 1 << 30

  /// Nil where `file` is not ELF.
  package convenience init?(_ file: FileDescriptor, path: String, root: FileDescriptor? = nil) {
    self.init(file, path: path, root: root, container: nil)
  }

  /// A library that a process mapped straight from an archive, in which it starts on a page boundary.
  convenience init?(inside archive: FileDescriptor, mappedBy region: MappedRegion, path: String, root: FileDescriptor?)
  {
    // A JIT's two views of its code are shared mappings.
    guard !region.isShared, let status = try? archive.status(), region.fileOffset < status.size else { return nil }
    let lowest = region.fileOffset - min(region.fileOffset, Self.mostBytesBeforeCode)
    let offsets = stride(from: region.fileOffset, through: max(1, lowest), by: -Machine.pageSize)
    guard let offset = offsets.first(where: { (try? archive.read(upTo: 4, at: Int($0))) == Array("\u{7F}ELF".utf8) }),
      let size = Self.size(ofElfAt: offset, in: archive), let bytes = try? archive.read(upTo: size, at: Int(offset)),
      let copy = try? bytes.withUnsafeBytes({ try FileDescriptor(holding: $0) })
    else { return nil }
    self.init(copy, path: "\(path)!\(offset.hexadecimal).so", root: root, container: (archive, status, offset))
    guard holds(region) else { return nil }
  }

  /// Linkers put the section headers last. Without them, all the rest of the archive is taken.
  private static func size(ofElfAt offset: UInt64, in archive: FileDescriptor) -> Int? {
    guard let bytes = try? archive.read(upTo: MemoryLayout<Elf64_Ehdr>.size, at: Int(offset)),
      bytes.count == MemoryLayout<Elf64_Ehdr>.size
    else { return nil }
    let header = bytes.withUnsafeBytes { $0.loadUnaligned(as: Elf64_Ehdr.self) }
    let end = header.e_shoff &+ UInt64(header.e_shnum) * UInt64(header.e_shentsize)
    return Int(end == 0 ? largestInnerLibrary : min(end, largestInnerLibrary))
  }

  private init?(
    _ file: FileDescriptor, path: String, root: FileDescriptor?, container: (FileDescriptor, FileStatus, UInt64)?
  ) {
    guard let status = try? file.status(), let elf = ElfFile(file) else { return nil }
    let headers = elf.programHeaders
    // libc has an interpreter, like an executable; what only libraries have is `.so` in their names.
    var image = Image(
      path: path, kind: path == MappedRegion.vdsoPath ? .vdso : path.isSharedLibraryName ? .shared : .executable)
    image.buildID = elf.buildID
    image.architecture = elf.architecture
    image.size = status.size
    image.modified = status.modified
    segments = headers.filter { $0.p_type == PT_LOAD }.map {
      Segment(
        fileOffset: $0.p_offset, size: $0.p_filesz, address: $0.p_vaddr, sizeInMemory: $0.p_memsz,
        isCode: $0.p_flags & UInt32(PF_X) != 0)
    }
    self.container = container
    self.image = image
    self.file = file
    self.root = root
    obstacle = nil
  }

  package init(unreadable path: String, obstacle: Obstacle = .goneOrDenied) {
    image = Image(path: path, kind: path.isSharedLibraryName ? .shared : .unknown)
    self.obstacle = obstacle
    file = nil
    root = nil
    segments = []
    container = nil
  }

  /// The vDSO, which the kernel gives to every 64-bit process alike, so Shark's own copy serves.
  package static func vdso() -> ImageFile? {
    guard let region = LiveProcess.current.executableRegions.first(where: { $0.path == MappedRegion.vdsoPath }) else {
      return nil
    }
    let start = UInt(region.range.lowerBound.value)
    let end = UInt(region.range.upperBound.value)
    let bytes = UnsafeRawBufferPointer(start: UnsafeRawPointer(bitPattern: start), count: Int(end - start))
    return (try? FileDescriptor(holding: bytes)).flatMap { ImageFile($0, path: MappedRegion.vdsoPath) }
  }

  /// What to add to a runtime address in `region` to get its file address.
  package func bias(of region: MappedRegion, isCode: Bool = true) -> UInt64 {
    let shift = segment(in: region, isCode: isCode).map { $0.address &- $0.fileOffset } ?? 0
    return offset(of: region) &- region.range.lowerBound.value &+ shift
  }

  /// Whether the region maps any of it, and not something else in the same file.
  func holds(_ region: MappedRegion) -> Bool {
    segment(in: region, isCode: true) ?? segment(in: region, isCode: false) != nil
  }

  package func hasData(at address: FileAddress) -> Bool {
    segments.contains { !$0.isCode && address.value &- $0.address < $0.sizeInMemory }
  }

  /// Nil where the file has no bytes for that address.
  package func fileOffset(of address: FileAddress) -> UInt64? {
    segments.first { address.value &- $0.address < $0.size }.map { address.value &- $0.address &+ $0.fileOffset }
  }

  /// The file addresses of its code.
  package var codeRanges: [Range<UInt64>] {
    segments.filter(\.isCode).map { $0.address..<max($0.address, $0.address &+ $0.size) }
  }

  private func offset(of region: MappedRegion) -> UInt64 { region.fileOffset &- (container?.offset ?? 0) }

  /// A mapping starts at a page boundary, which may lie before its segment: lld does not align segments in the file.
  private func segment(in region: MappedRegion, isCode: Bool) -> Segment? {
    let start = offset(of: region)
    let length = region.range.upperBound.value - region.range.lowerBound.value
    return segments.first { $0.isCode == isCode && start < $0.fileOffset &+ $0.size && $0.fileOffset < start &+ length }
  }

  /// Up to `count` bytes of machine code.
  package func code(at address: FileAddress, count: Int) -> [UInt8] {
    guard let segment = segments.first(where: { $0.isCode && address.value &- $0.address < $0.size }),
      let position = Int(exactly: address.value &- segment.address &+ segment.fileOffset), position < image.size
    else { return [] }
    return (try? file?.read(upTo: count, at: position)) ?? []
  }

  /// Whether the file still holds what the process ran. `cp` overwrites a file in place.
  package var isUnchanged: Bool {
    if let container { return (try? container.file.status()) == container.status }
    guard let file, let status = try? file.status(), status.size == image.size else { return false }
    return status.modified == image.modified || (!image.buildID.isEmpty && ElfFile(file)?.buildID == image.buildID)
  }
}

extension String {
  fileprivate var isSharedLibraryName: Bool { hasSuffix(".so") || hasSuffix(".node") || baseName.contains(".so.") }
}
