import CLinux

extension MemoryCache {
  /// How far into the C library's control block of a thread its list of robust locks may be.
  private static let largestControlBlock: UInt64 = 1024

  /// The thread pointer of a thread that is not stopped, and so shows no registers. The kernel does tell where its list of
  /// robust locks is. glibc keeps that in the thread's control block, whose first and third words are its own address.
  package func threadPointer(of tid: Int32) -> UInt64? {
    let head = shark_robust_list(tid)
    guard head > Self.largestControlBlock else { return nil }
    var words: (UInt64, UInt64, UInt64) = (0, 0, 0)
    return stride(from: head, to: head - Self.largestControlBlock, by: -8).first { address in
      withUnsafeMutableBytes(of: &words) { copy(from: address, into: $0) } && words.0 == address && words.2 == address
    }
  }
}
