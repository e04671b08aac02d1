import CLinux
import Glibc

package enum Heap {
  /// Keeps the memory of tables that are made and dropped many times a second, which would be faulted in anew each time.
  package static func prepareForChurn() {
    mallopt(M_MMAP_THRESHOLD, 16 << 20)
    mallopt(M_TRIM_THRESHOLD, 32 << 20)
  }

  /// Readies the heap for about `size` bytes of large tables. By default each gets fresh small pages from the kernel,
  /// and faulting those in takes longer than filling them; here they reuse one region of huge pages.
  package static func prepareForBulkWork(size: Int) {
    mallopt(M_MMAP_MAX, 0)
    mallopt(M_TRIM_THRESHOLD, -1)
    guard let block = malloc(size) else { return }
    let start = block.alignedUp(toMultipleOf: Machine.pageSize)
    madvise(start, size - (start - block), MADV_HUGEPAGE)
    free(block)
  }
}

extension UnsafeMutableRawPointer {
  fileprivate func alignedUp(toMultipleOf size: Int) -> Self { self + (size - Int(bitPattern: self) % size) % size }
}
