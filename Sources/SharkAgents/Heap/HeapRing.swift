import CHeapProtocol
import CLinux
import SharkModel
import SharkRuntimes
import SharkSystem

/// The ring that the agent in one process writes to; `Agents/heap/protocol/protocol.h` describes it. The program can
/// scribble on it, so nothing in it is trusted.
final class HeapRing {
  struct Slot {
    let header: UInt64
    let words: (UInt64, UInt64, UInt64)

    /// Times are cut to this, so that sums of them cannot overflow.
    private static var latestTime: Int64 { 1 << 60 - 1 }

    var kind: Int32 { Int32(truncatingIfNeeded: header >> SHARK_HEAP_KIND_SHIFT) & SHARK_HEAP_KIND_MASK }
    var tid: Int32 { Int32(truncatingIfNeeded: header >> SHARK_HEAP_THREAD_SHIFT) & SHARK_HEAP_THREAD_MASK }
    var detail: Int { Int(header >> SHARK_HEAP_DETAIL_SHIFT) }
    var hasTime: Bool { kind != SHARK_HEAP_TEXT && !describesStack }
    var describesStack: Bool {
      kind == SHARK_HEAP_FRAMES || kind == SHARK_HEAP_PYTHON_LINK || kind == SHARK_HEAP_TASK_ENTRY
    }
    var time: Nanoseconds { Nanoseconds(Int64(truncatingIfNeeded: words.0) & Self.latestTime) }

    var pythonLink: PythonLink? {
      let link = PythonLink(
        value: words.0, offset: Int32(truncatingIfNeeded: words.1), kind: UInt32(truncatingIfNeeded: words.2))
      return words.2 == SHARK_HEAP_NO_LINK ? nil : link
    }

    var taskEntry: TaskWalkEntry? {
      words.0 == SHARK_HEAP_NO_ENTRY ? nil : TaskWalkEntry(address: words.0, first: words.1, second: words.2)
    }
  }

  private let pages: SharedPages
  private let slots: UnsafeMutableRawPointer
  private let head: UnsafeMutableRawPointer
  private var next: UInt64 = 0
  /// The head when the ring was closed. What is claimed later is not part of the recording.
  private var lastHead: UInt64?

  static var capacity: UInt64 { UInt64(SHARK_HEAP_SLOTS) }
  static var size: Int { Int(SHARK_HEAP_HEADER_BYTES) + Int(capacity) * MemoryLayout<shark_heap_slot>.size }
  /// Writers get slots back this many at a time, so that the tail's cache line seldom moves.
  static var batch: UInt64 { 4096 }
  private static var lookAhead: UInt64 { 24 }

  init(_ file: FileDescriptor, offset: Int) throws(SystemError) {
    pages = try SharedPages(file, offset: offset, size: Self.size)
    slots = pages.start + Int(SHARK_HEAP_HEADER_BYTES)
    head = pages.field(\shark_heap_ring.head)
  }

  deinit {
    close()
    pages.discard()
  }

  var greeting: shark_heap_greeting { pages.field(\shark_heap_ring.greeting).load(as: shark_heap_greeting.self) }

  /// The slots that have been claimed and not yet read, filled or not.
  var backlog: UInt64 {
    let claimed = lastHead ?? shark_load_acquire(head)
    return claimed > next ? claimed - next : 0
  }

  var isFull: Bool { backlog >= Self.capacity - Self.batch }

  /// Nil until its writer has filled it.
  var first: Slot? {
    let place = slots + Int(next % Self.capacity) * MemoryLayout<shark_heap_slot>.size
    let header = shark_load_acquire(place)
    let lap = next / Self.capacity &+ 1
    guard (header ^ lap) & UInt64(SHARK_HEAP_LAP_MASK) == 0 else { return nil }
    return Slot(header: header, words: place.load(as: shark_heap_slot.self).words)
  }

  /// The block that a slot a little further on seems to name. That may not be filled yet, so it is only a hint.
  var comingBlock: UInt64? {
    let place = slots + Int((next &+ Self.lookAhead) % Self.capacity) * MemoryLayout<shark_heap_slot>.size
    let slot = Slot(header: shark_load_acquire(place), words: place.load(as: shark_heap_slot.self).words)
    return slot.kind == SHARK_HEAP_ALLOCATE || slot.kind == SHARK_HEAP_RELEASE ? slot.words.1 : nil
  }

  func advance() {
    next &+= 1
    if next % Self.batch == 0 { shark_store_release(pages.field(\shark_heap_ring.tail), next) }
  }

  /// Has every thread send its whole stack again.
  func forgetStacks() { shark_add_atomically(pages.field(\shark_heap_ring.epoch), 1) }

  func close() {
    shark_store_release(pages.field(\shark_heap_ring.is_open), 0)
    lastHead = lastHead ?? shark_load_acquire(head)
  }
}
