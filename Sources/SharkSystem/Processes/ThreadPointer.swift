import CLinux

extension MemoryCache {
  /// The thread pointer of a thread that is not stopped, and so shows no registers. The kernel does tell where its list of
  /// robust locks is, and glibc keeps that in its record of the thread.
  package func threadPointer(of tid: Int32) -> UInt64? {
    let head = shark_robust_list(tid)
    guard head > Self.largestThreadRecord else { return nil }
    return threadPointer(near: head)
  }

  private static let largestThreadRecord: UInt64 = 4096

  private func threeWords(at address: UInt64) -> (UInt64, UInt64, UInt64)? {
    var words: (UInt64, UInt64, UInt64) = (0, 0, 0)
    return withUnsafeMutableBytes(of: &words) { copy(from: address, into: $0) } ? words : nil
  }

  #if arch(arm64)
    /// How far above the thread pointer the first module's thread-local storage starts, by its alignment.
    private static let firstStorage: ClosedRange<UInt64> = 16...256

    /// It points just past the record, at the address of the thread's table of storage and a zero.
    private func threadPointer(near head: UInt64) -> UInt64? {
      stride(from: head & ~15, to: head + Self.largestThreadRecord, by: 16).first { address in
        guard let (table, zero, _) = threeWords(at: address), table != 0, zero == 0,
          let (_, _, storage) = threeWords(at: table)
        else { return false }
        return Self.firstStorage.contains(storage &- address)
      }
    }
  #else
    /// It points at the start of the record, whose first and third words are its own address.
    private func threadPointer(near head: UInt64) -> UInt64? {
      stride(from: head, to: head - Self.largestThreadRecord, by: -8).first { address in
        threeWords(at: address).map { $0.0 == address && $0.2 == address } == true
      }
    }
  #endif
}
