import CLinux
import Glibc
import SharkSystem

/// A part of a family's memory file, mapped for reading and writing. The program can scribble on it at any moment.
final class SharedPages {
  let start: UnsafeMutableRawPointer
  private let size: Int

  /// The file must reach that far, and be sealed against shrinking.
  init(_ file: FileDescriptor, offset: Int, size: Int) throws(SystemError) {
    guard let start = mmap(nil, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number, offset), start != MAP_FAILED
    else { throw SystemError("mmap") }
    self.start = start
    self.size = size
  }

  deinit { munmap(start, size) }

  /// The place of a field, where the pages start with a `Header`.
  func field<Header, Value>(_ path: KeyPath<Header, Value>) -> UnsafeMutableRawPointer {
    start + (MemoryLayout.offset(of: path) ?? 0)
  }

  /// Frees the memory although the file lives on. It then reads as zeros.
  func discard() { madvise(start, size, MADV_REMOVE) }
}
