import CLinux
import Glibc

package enum Heap {
  /// Keeps the memory of tables that are made and dropped many times a second, which would be faulted in anew each time.
  package static func prepareForChurn() {
    mallopt(M_MMAP_THRESHOLD, 16 << 20)
    mallopt(M_TRIM_THRESHOLD, 32 << 20)
  }
}
