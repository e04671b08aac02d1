import CLinux
import Glibc

/// A memory file of a target's, mapped for reading and writing. The target can scribble on it at any moment.
package final class SharedMemory {
  package let start: UnsafeMutableRawPointer
  private let size: Int

  /// Nil unless the file has this size, and is sealed so that it cannot shrink under its reader.
  package init?(_ file: FileDescriptor, size: Int) {
    guard shark_cannot_shrink(file.number) != 0, (try? file.status().size) == Int64(size),
      let start = mmap(nil, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number, 0), start != MAP_FAILED
    else { return nil }
    (self.start, self.size) = (start, size)
  }

  deinit { munmap(start, size) }
}
