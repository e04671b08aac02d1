/// A copy of part of a thread's stack. It does not own the bytes, so it must not outlive them.
package struct StackCopy {
  /// The address that the first byte came from.
  package let start: UInt64
  private let bytes: UnsafeRawBufferPointer

  package init(start: UInt64, bytes: UnsafeRawBufferPointer) {
    self.start = start
    self.bytes = bytes
  }

  package subscript(address: UInt64) -> UInt64? {
    let offset = address &- start
    guard bytes.count >= 8, offset <= UInt64(bytes.count - 8) else { return nil }
    return bytes.baseAddress?.loadUnaligned(fromByteOffset: Int(offset), as: UInt64.self)
  }
}
