import CHeapProtocol
import CLinux
import SharkModel
import SharkSystem

/// The ring that the agent in one process writes to; `Agents/heap/protocol/protocol.h` describes it. The program can
/// scribble on it, so nothing in it is trusted.
final class HeapRing {
  struct Slot {
    let header: UInt64
    let words: (UInt64, UInt64, UInt64)

    var kind: Int32 { Int32(header >> 6 & 15) }
    var tid: Int32 { Int32(header >> 10 & 0x3F_FFFF) }
    var detail: Int { Int(header >> 32) }
    var hasTime: Bool { kind != SHARK_HEAP_FRAMES && kind != SHARK_HEAP_TEXT }
    var time: Nanoseconds { Nanoseconds(Int64(truncatingIfNeeded: words.0) & (1 << 60 - 1)) }
  }

  private let shared: SharedMemory
  private let memory: UnsafeMutableRawPointer
  private var next: UInt64 = 0

  private static var capacity: UInt64 { UInt64(SHARK_HEAP_SLOTS) }
  private static var size: Int {
    MemoryLayout<shark_heap_ring>.size + Int(capacity) * MemoryLayout<shark_heap_slot>.size
  }

  /// Nil unless the file is a ring that cannot shrink under its reader.
  init?(_ file: FileDescriptor) {
    guard let shared = SharedMemory(file, size: Self.size) else { return nil }
    (self.shared, memory) = (shared, shared.start)
  }

  deinit { close() }

  private func field(_ path: KeyPath<shark_heap_ring, UInt64>) -> UnsafeMutableRawPointer {
    memory + (MemoryLayout.offset(of: path) ?? 0)
  }

  /// The slots that have been claimed and not yet read, filled or not.
  var backlog: UInt64 { shark_load_acquire(field(\.head)) &- next }
  var isFull: Bool { backlog >= Self.capacity - 4096 }

  /// Nil until its writer has filled it.
  var first: Slot? {
    let place =
      memory + MemoryLayout<shark_heap_ring>.size + Int(next % Self.capacity) * MemoryLayout<shark_heap_slot>.size
    let header = shark_load_acquire(place)
    guard header & 63 == (next / Self.capacity &+ 1) & 63 else { return nil }
    return Slot(header: header, words: place.load(as: shark_heap_slot.self).words)
  }

  func advance() {
    next &+= 1
    if next % 4096 == 0 { shark_store_release(field(\.tail), next) }
  }

  /// Has every thread send its whole stack again.
  func forgetStacks() { shark_add_atomically(field(\.epoch), 1) }
  func close() { shark_store_release(field(\.is_closed), 1) }
}
