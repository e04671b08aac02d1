import CLinux
import Glibc
import SharkConvert
import SharkModel
import SharkSystem

/// The ring in shared memory that `shark.h` writes a process's signposts to; its layout is `struct shark_ring_`.
/// Writers never wait, so a slow reader is overtaken, and counts what it missed. Nothing in it is trusted.
final class SignpostRing {
  struct Entry {
    let time: Nanoseconds
    /// Stands for the thread, which announces it once.
    let threadKey: UInt64
    let signpost: Signpost
    /// Whether entries were lost just before this one.
    let followsLoss: Bool
  }

  let inode: UInt64
  private(set) var lostCount: Int64 = 0
  private let shared: SharedMemory
  private let memory: UnsafeMutableRawPointer
  private var next: UInt64
  private var stuckSince: Nanoseconds?
  private var hasLost = false

  private enum Offset { static let (pid, readers, generation, missed, head) = (0, 8, 16, 24, 64) }
  private static let (slotSize, slotCount) = (128, UInt64(1 << 16))
  private static let size = slotSize * Int(slotCount + 1)
  static let name = "/memfd:shark-signposts-1"

  /// Nil unless `path` is the ring of the process that knows itself as `ownPID`. `isNew` says that it was made during
  /// the recording, so that what it turned away until now is a loss.
  init?(path: String, ownPID: Int32, isNew: Bool, unless isKnown: (UInt64) -> Bool) {
    guard let file = try? FileDescriptor(regularFile: path, flags: O_RDWR), let inode = try? file.status().inode,
      !isKnown(inode), let shared = SharedMemory(file, size: Self.size),
      // A child inherits the descriptor of its parent's ring.
      shark_load_acquire(shared.start + Offset.pid) == UInt64(ownPID)
    else { return nil }
    self.shared = shared
    memory = shared.start
    self.inode = inode
    next = isNew ? 0 : shark_load_acquire(memory + Offset.head)
    shark_store_release(memory + Offset.generation, UInt64(Nanoseconds.now.count))
    shark_add_atomically(memory + Offset.readers, 1)
    if isNew { lostCount = Int64(min(shark_load_acquire(memory + Offset.missed), 1 << 32)) }
  }

  deinit { shark_add_atomically(memory + Offset.readers, -1) }

  /// The entries that have been claimed and not read.
  var unreadCount: Int64 { Int64(min(shark_load_acquire(memory + Offset.head) &- next, Self.slotCount)) }

  /// The entries since the last call.
  func read() -> [Entry] {
    let head = shark_load_acquire(memory + Offset.head)
    let now = Nanoseconds.now
    var entries: [Entry] = []
    if head &- next > Self.slotCount { skip(head &- next &- Self.slotCount) }
    while next != head {
      let slot = memory + Self.slotSize * Int(next % Self.slotCount + 1)
      let sequence = shark_load_acquire(slot)
      if sequence < next &+ 1 {
        // Its writer has claimed it, and not yet filled it. One that was killed never will.
        stuckSince = stuckSince ?? now
        if now - (stuckSince ?? now) < .milliseconds(500) { break }
      }
      let words = InlineArray<16, UInt64> { shark_load_acquire(slot + 8 * $0) }
      guard sequence == next &+ 1, shark_load_acquire(slot) == sequence, let entry = entry(from: words, before: .now)
      else {
        skip(1)
        continue
      }
      entries.append(entry)
      next = next &+ 1
      stuckSince = nil
      hasLost = false
    }
    return entries
  }

  private func skip(_ count: UInt64) {
    next = next &+ count
    lostCount = min(lostCount + Int64(min(count, 1 << 40)), 1 << 50)
    hasLost = true
  }

  private func entry(from words: InlineArray<16, UInt64>, before now: Nanoseconds) -> Entry? {
    guard let kind = Signpost.Kind(rawValue: UInt8(words[8] & 0xFF)), words[1] <= UInt64(now.count) else { return nil }
    let name = withUnsafeBytes(of: words) {
      String(decoding: UnsafeRawBufferPointer(rebasing: $0[66...].prefix { $0 != 0 }), as: UTF8.self)
    }
    let values = (0..<Int(min(4, words[8] >> 8 & 0xFF))).map { Int64(bitPattern: words[4 + $0]) }
    return Entry(
      time: Nanoseconds(Int64(words[1])), threadKey: words[2],
      signpost: Signpost(kind, name: name, identifier: Int64(bitPattern: words[3]), values: values),
      followsLoss: hasLost)
  }
}
