import CElfUtils
import SharkModel
import SharkSystem

/// An image that a process mapped, held open because it may be deleted or rebuilt a moment later.
package final class ImageFile: Sendable {
  private struct Segment: Sendable {
    let fileOffset: UInt64
    let size: UInt64
    let address: UInt64
  }

  /// Why a file could not be had.
  package enum Obstacle: Sendable {
    case goneOrDenied
    /// Shark had too many files open to hold one more.
    case descriptorLimit
  }

  package let image: Image
  package let obstacle: Obstacle?
  /// Nil where the file could not be had. Its addresses are then file offsets, and its code stays unnamed.
  package let file: FileDescriptor?
  /// The root of the file system that the process saw, where its debug files are.
  let root: FileDescriptor?
  private let segments: [Segment]

  /// Nil where `file` is not ELF.
  package init?(_ file: FileDescriptor, path: String, root: FileDescriptor? = nil) {
    guard let status = try? file.status(), let elf = ElfFile(file) else { return nil }
    let headers = elf.programHeaders
    // libc has an interpreter, like an executable; what only libraries have is `.so` in their names.
    var image = Image(
      path: path, kind: path == MappedRegion.vdsoPath ? .vdso : path.isSharedLibraryName ? .shared : .executable)
    image.buildID = elf.buildID
    image.architecture = elf.architecture
    image.size = status.size
    image.modified = status.modified
    segments = headers.filter { $0.p_type == PT_LOAD && $0.p_flags & UInt32(PF_X) != 0 }.map {
      Segment(fileOffset: $0.p_offset, size: $0.p_filesz, address: $0.p_vaddr)
    }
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
  package func bias(of region: MappedRegion) -> UInt64 {
    let length = region.range.upperBound.value - region.range.lowerBound.value
    // A mapping starts at a page boundary, which may lie before its segment: lld does not align segments in the file.
    let segment = segments.first {
      region.fileOffset < $0.fileOffset &+ $0.size && $0.fileOffset < region.fileOffset &+ length
    }
    return region.fileOffset &- region.range.lowerBound.value &+ (segment.map { $0.address &- $0.fileOffset } ?? 0)
  }

  /// Up to `count` bytes of machine code.
  package func code(at address: FileAddress, count: Int) -> [UInt8] {
    guard let segment = segments.first(where: { address.value &- $0.address < $0.size }),
      let position = Int(exactly: address.value &- segment.address &+ segment.fileOffset), position < image.size
    else { return [] }
    return (try? file?.read(upTo: count, at: position)) ?? []
  }

  /// Whether the file still holds what the process ran. `cp` overwrites a file in place.
  package var isUnchanged: Bool {
    guard let file, let status = try? file.status(), status.size == image.size else { return false }
    return status.modified == image.modified || (!image.buildID.isEmpty && ElfFile(file)?.buildID == image.buildID)
  }
}

extension String {
  fileprivate var isSharedLibraryName: Bool { hasSuffix(".so") || hasSuffix(".node") || baseName.contains(".so.") }
}
