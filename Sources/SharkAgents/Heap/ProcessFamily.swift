import CHeapProtocol
import CLinux
import Glibc
import SharkModel
import SharkSystem

/// The memory file of one program and the processes forked from it. `Agents/heap/protocol/protocol.h` describes it.
final class ProcessFamily {
  /// Where a ring is, as the maps of its writer show it.
  struct RingPlace {
    let inode: UInt64
    let offset: UInt64
  }

  let name: String
  /// Whether its first process is in another PID namespace than the recorder.
  let hasOwnPIDs: Bool
  let inheritance = Inheritance()

  private let file: FileDescriptor
  private let inode: UInt64
  private let header: SharedPages
  private let capacity: UInt64
  private let untraced: UntracedCode
  /// The first ring comes with the family's greeting.
  private var noticedCount: UInt64 = 1
  /// Rings that a child has taken, and has not greeted in yet.
  private var awaited: [(index: UInt64, since: Nanoseconds)] = []
  private var countedObstacles = [UInt64](repeating: 0, count: Int(SHARK_HEAP_OBSTACLES))

  private static let headerSize = Int(SHARK_HEAP_HEADER_BYTES)
  /// Children wait long before this, so only a count that was overwritten gets there.
  private static let mostAwaited = 4096
  /// A child greets within microseconds of taking its ring.
  private static let greetingPatience = Nanoseconds.seconds(1)

  init(_ received: FileDescriptor, name: String, hasOwnPIDs: Bool, untraced: UntracedCode) throws(SystemError) {
    let status = try received.status()
    let ringCount = (Int(status.size) - Self.headerSize) / HeapRing.size
    guard shark_cannot_shrink(received.number) != 0, ringCount > 0 else { throw SystemError("mmap", code: EINVAL) }
    // The agent's lock belongs to the open file that it sent, so the recorder must not keep that one.
    file = try FileDescriptor(path: "/proc/self/fd/\(received.number)", flags: O_RDWR)
    withExtendedLifetime(received) {}
    header = try SharedPages(file, offset: 0, size: Self.headerSize)
    inode = status.inode
    capacity = UInt64(ringCount)
    self.name = name
    self.hasOwnPIDs = hasOwnPIDs
    self.untraced = untraced
  }

  /// Lets the processes of a file that will not be read run on, where they would have waited.
  static func refuse(_ file: FileDescriptor) {
    // Only a memory file can be written without blocking.
    guard shark_cannot_shrink(file.number) != 0 else { return }
    store(1, at: MemoryLayout.offset(of: \shark_heap_family.is_closed) ?? 0, in: file)
    store(0, at: openFlagOffset(ofRing: 0), in: file)
  }

  private static func offset(ofRing index: UInt64) -> Int { headerSize + Int(index) * HeapRing.size }

  private static func openFlagOffset(ofRing index: UInt64) -> Int {
    offset(ofRing: index) + (MemoryLayout.offset(of: \shark_heap_ring.is_open) ?? 0)
  }

  /// A failure only keeps a writer waiting. Its loss has been counted already.
  private static func store(_ value: UInt64, at offset: Int, in file: FileDescriptor) {
    _ = withUnsafeBytes(of: value) { pwrite(file.number, $0.baseAddress, $0.count, offset) }
  }

  /// Whether no process maps the file any more, by the kernel's word.
  var isDeserted: Bool { flock(file.number, LOCK_EX | LOCK_NB) == 0 }

  /// Nil where it cannot be mapped, which is counted.
  func ring(at index: UInt64) -> HeapRing? {
    do {
      return try HeapRing(file, offset: Self.offset(ofRing: index))
    } catch {
      untraced.add(Obstacle(error), of: name)
      Self.store(0, at: Self.openFlagOffset(ofRing: index), in: file)
      return nil
    }
  }

  /// Gives a sign of life, counts new obstacles, and returns the rings of the children that have greeted since.
  func poll(at now: Nanoseconds) -> [(ring: HeapRing, place: RingPlace)] {
    shark_add_atomically(header.field(\shark_heap_family.heartbeat), 1)
    countObstacles()
    noticeRings(at: now)
    var greeted: [(ring: HeapRing, place: RingPlace)] = []
    for entry in exchange(&awaited, with: []) {
      if !hasGreeting(inRing: entry.index) {
        awaited.append(entry)
      } else if let ring = ring(at: entry.index) {
        greeted.append((ring, RingPlace(inode: inode, offset: UInt64(Self.offset(ofRing: entry.index)))))
      }
    }
    return greeted
  }

  private func noticeRings(at now: Nanoseconds) {
    let takenCount = min(capacity, shark_load_acquire(header.field(\shark_heap_family.ring_count)))
    while noticedCount < takenCount && awaited.count < Self.mostAwaited {
      awaited.append((noticedCount, now))
      noticedCount += 1
    }
    shark_store_release(header.field(\shark_heap_family.noticed_count), noticedCount)
    guard noticedCount < takenCount else { return }
    untraced.add(.overwritten, of: name)
    noticedCount = capacity
    close()
  }

  /// Reading through the file allocates no page for a ring that was never written.
  private func hasGreeting(inRing index: UInt64) -> Bool {
    var isOpen: UInt64 = 0
    _ = pread(file.number, &isOpen, MemoryLayout<UInt64>.size, Self.openFlagOffset(ofRing: index))
    return isOpen != 0
  }

  private func countObstacles() {
    let counters = header.field(\shark_heap_family.obstacles)
    for code in countedObstacles.indices {
      let count = min(UInt64(SHARK_HEAP_MOST_RINGS), shark_load_acquire(counters + code * MemoryLayout<UInt64>.size))
      guard count > countedObstacles[code] else { continue }
      untraced.add(Obstacle(code: Int32(code)) ?? .overwritten, of: name, count: Int64(count - countedObstacles[code]))
      countedObstacles[code] = count
    }
  }

  /// No more children are taken on.
  func close() { shark_store_release(header.field(\shark_heap_family.is_closed), 1) }

  /// Holds the rings that were taken against those that were greeted in. Call it once, after the last poll.
  func closeBooks(at now: Nanoseconds) {
    let isOver = isDeserted
    let missing = awaited.count { isOver || now - $0.since > Self.greetingPatience }
    let explained = Int(countedObstacles[Int(SHARK_HEAP_RING_UNMAPPED)])
    untraced.add(.endedBeforeGreeting, of: name, count: Int64(missing - explained))
  }
}
