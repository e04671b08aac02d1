import CLinux
import Glibc
import SharkSystem

/// A ring that the kernel writes records into. One thread at a time may drain it.
package final class RingBuffer: @unchecked Sendable {
  package let owner: PerfEvent
  package let size: Int
  /// The most stack that a record in it may have.
  private let stackBytes: Int
  private let control: UnsafeMutableRawPointer
  private let data: UnsafeRawPointer

  // The offsets of data_head and data_tail in struct perf_event_mmap_page.
  static let headOffset = 1024
  private static let tailOffset = 1032
  /// Apart from a stack copy: a mapping with a long path, and the record of a loss before it.
  private static let longestRecord = Int(PATH_MAX) + 128

  /// A ring for the events of one CPU. An event on Shark itself owns it, so it outlives any thread of the target.
  /// `size` is a power of two, and at least a page. The kernel answers EPERM where the user may not lock that much.
  package convenience init(cpu: Int, size: Int, watermark: Int, stackBytes: Int = 0) throws(SystemError) {
    let owner = try PerfEvent(.ringOwner(watermark: watermark), on: .thread(0), cpu: cpu)
    try self.init(owner: owner, size: size, stackBytes: stackBytes)
  }

  /// A ring for the events that follow one thread on every CPU. They cannot be inherited.
  package convenience init(thread: Int32, size: Int) throws(SystemError) {
    let owner = try PerfEvent(.ringOwner(watermark: size), on: .thread(thread), cpu: nil)
    try self.init(owner: owner, size: size, stackBytes: 0)
  }

  private init(owner: PerfEvent, size: Int, stackBytes: Int) throws(SystemError) {
    guard let start = mmap(nil, Machine.pageSize + size, PROT_READ | PROT_WRITE, MAP_SHARED, owner.file.number, 0),
      start != MAP_FAILED
    else { throw SystemError("mmap") }
    self.owner = owner
    self.size = size
    self.stackBytes = stackBytes
    control = start
    data = UnsafeRawPointer(start + Machine.pageSize)
  }

  deinit { munmap(control, Machine.pageSize + size) }

  private var head: UInt64 { shark_load_acquire(control + Self.headOffset) }
  private var tail: UInt64 { control.load(fromByteOffset: Self.tailOffset, as: UInt64.self) }

  package var waitingBytes: Int { Int(head - tail) }

  /// Visits each waiting record, header and all, and gives its room back to the kernel. Returns whether the ring
  /// may have been full meanwhile: the kernel tells of a loss only with the next record that fits.
  @discardableResult
  package func drain(_ visit: (UnsafeRawBufferPointer) -> Void) -> Bool {
    let head = head
    let first = tail
    var tail = tail
    while tail < head {
      guard let length = header(at: tail, before: head).map({ Int($0.size) }) else { break }
      withRecord(at: tail, length: length, visit)
      tail += UInt64(length)
      shark_store_release(control + Self.tailOffset, tail)
    }
    shark_store_release(control + Self.tailOffset, head)
    return Int(self.head - first) > size - stackBytes - Self.longestRecord
  }

  /// The position of the next record to be written.
  package var end: UInt64 { head }

  /// Visits the last sample after `position`, drained or not, and moves that to the end. It is for a thread on the ring's
  /// own CPU, which keeps the target from writing meanwhile.
  package func peekAtLatestSample(since position: inout UInt64, _ visit: (UnsafeRawBufferPointer) -> Void) {
    let head = head
    var next = exchange(&position, with: head)
    guard head - next <= size else { return }
    var latest: (position: UInt64, length: Int)?
    while next < head, let header = header(at: next, before: head) {
      if header.type == PERF_RECORD_SAMPLE.rawValue { latest = (next, Int(header.size)) }
      next += UInt64(header.size)
    }
    if let latest { withRecord(at: latest.position, length: latest.length, visit) }
  }

  /// Nil where it is malformed. Records are multiples of 8 bytes, so a header never wraps.
  private func header(at position: UInt64, before head: UInt64) -> perf_event_header? {
    let header = data.load(fromByteOffset: Int(position & UInt64(size - 1)), as: perf_event_header.self)
    return header.size >= 8 && header.size % 8 == 0 && UInt64(header.size) <= head - position ? header : nil
  }

  private func withRecord(at position: UInt64, length: Int, _ visit: (UnsafeRawBufferPointer) -> Void) {
    let start = Int(position & UInt64(size - 1))
    guard start + length > size else { return visit(UnsafeRawBufferPointer(start: data + start, count: length)) }
    let whole =
      Array(UnsafeRawBufferPointer(start: data + start, count: size - start))
      + UnsafeRawBufferPointer(start: data, count: start + length - size)
    whole.withUnsafeBytes(visit)
  }
}
