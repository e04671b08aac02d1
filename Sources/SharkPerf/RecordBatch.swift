/// The records that a ring held, end to end, without the unused part of each stack copy.
package struct RecordBatch: Sendable {
  private let layout: RecordLayout
  private var bytes: [UInt8] = []
  private var ends: [Int] = []
  /// Whether the ring may have been full.
  package private(set) var wasFull = false

  /// Empties the ring; nil where it held nothing.
  package init?(_ ring: RingBuffer, layout: RecordLayout) {
    guard ring.waitingBytes > 0 else { return nil }
    self.layout = layout
    var (bytes, ends) = ([UInt8](), [Int]())
    bytes.reserveCapacity(ring.waitingBytes)
    wasFull = ring.drain { record in
      layout.appendCompacted(record, to: &bytes)
      ends.append(bytes.count)
    }
    (self.bytes, self.ends) = (bytes, ends)
  }

  package var indices: Range<Int> { ends.indices }
  package var byteCount: Int { bytes.count }

  /// Returns false where the record is malformed.
  @discardableResult
  package func decode(_ index: Int, _ use: (PerfRecord) -> Void) -> Bool {
    bytes.withUnsafeBytes { bytes in
      let record = UnsafeRawBufferPointer(rebasing: bytes[(index == 0 ? 0 : ends[index - 1])..<ends[index]])
      guard let decoded = try? layout.decode(record) else { return false }
      use(decoded)
      return true
    }
  }
}
