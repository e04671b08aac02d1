/// A copy of part of a thread's stack. It does not own the bytes, so it must not outlive them.
package struct StackCopy {
  /// The address that the first byte came from.
  package let start: UInt64
  private let bytes: UnsafeRawBufferPointer

  package init(start: UInt64, bytes: UnsafeRawBufferPointer) {
    self.start = start
    self.bytes = bytes
  }

  /// A frame is taken to be smaller than this, so that a higher address is no part of the same stack.
  private static let largestFrame: UInt64 = 1 << 28

  /// Whether a longer copy would have had the word at `address`.
  func endsBefore(_ address: UInt64) -> Bool { self[address] == nil && address &- start < Self.largestFrame }

  package subscript(address: UInt64) -> UInt64? {
    let offset = address &- start
    guard bytes.count >= 8, offset <= UInt64(bytes.count - 8) else { return nil }
    return bytes.baseAddress?.loadUnaligned(fromByteOffset: Int(offset), as: UInt64.self)
  }
}
