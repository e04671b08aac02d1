import CLinux
import Glibc

package enum Heap {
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
