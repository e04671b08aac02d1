/// A record without the room that its stack copy did not fill, which is most of a sample.
package struct Compaction {
  /// Up to the field that gives the room's size; all of a record that has no stack copy.
  private let head: UnsafeRawBufferPointer
  private let stack: UnsafeRawBufferPointer?

  /// `record` must point into `bytes`.
  package init(of bytes: UnsafeRawBufferPointer, decodedAs record: PerfRecord?) {
    guard case .sample(let sample) = record?.body, let start = bytes.baseAddress, let room = sample.stack.baseAddress
    else {
      head = bytes
      stack = nil
      return
    }
    head = UnsafeRawBufferPointer(start: start, count: room - start - 8)
    stack = sample.stack
  }

  /// A room of no bytes would have no field after it for the filled size.
  private var roomSize: Int { max(8, ((stack?.count ?? 0) + 7) & ~7) }

  package var length: Int { stack == nil ? head.count : head.count + 8 + roomSize + 8 }

  package var bytes: [UInt8] {
    [UInt8](unsafeUninitializedCapacity: length) { buffer, count in
      buffer.baseAddress.map { copy(to: $0) }
      count = length
    }
  }

  func copy(to destination: UnsafeMutableRawPointer) {
    UnsafeMutableRawBufferPointer(start: destination, count: head.count).copyMemory(from: head)
    guard let stack else { return }
    let room = destination + head.count + 8
    (room - 8).storeBytes(of: UInt64(roomSize), as: UInt64.self)
    UnsafeMutableRawBufferPointer(start: room, count: stack.count).copyMemory(from: stack)
    (room + roomSize).storeBytes(of: UInt64(stack.count), as: UInt64.self)
  }
}
