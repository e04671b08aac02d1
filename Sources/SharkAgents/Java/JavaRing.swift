import CJavaProtocol
import CLinux
import Glibc
import SharkModel
import SharkSystem

/// The ring that the agent in one JVM writes to; `Agents/java/protocol/protocol.h` describes it. The program can
/// scribble on it, so nothing in it is trusted.
final class JavaRing {
  struct Record {
    let kind: Int32
    let tid: Int32
    let cpu: Int32
    let time: Nanoseconds
    var body: ByteReader
  }

  /// An opening of its own, which holds the lock.
  private let file: FileDescriptor
  private let shared: SharedMemory
  private let memory: UnsafeMutableRawPointer
  private var tail: UInt64 = 0
  /// Whole records that have been taken out, of which `position` words have been read.
  private var taken: [UInt64] = []
  private var position = 0
  private(set) var isBroken = false

  private static var capacity: Int { Int(SHARK_JAVA_WORDS) }
  private static var size: Int { MemoryLayout<shark_java_ring>.size + capacity * 8 }

  /// Nil unless `path`, in `/proc`, is a ring that has no reader and cannot shrink.
  init?(path: String) {
    guard let file = try? FileDescriptor(regularFile: path, flags: O_RDWR),
      let shared = SharedMemory(file, size: Self.size), flock(file.number, LOCK_EX | LOCK_NB) == 0
    else { return nil }
    self.file = file
    self.shared = shared
    memory = shared.start
  }

  subscript(field: KeyPath<shark_java_ring, UInt64>) -> UInt64 {
    get { shark_load_acquire(memory + (MemoryLayout.offset(of: field) ?? 0)) }
    set { shark_store_release(memory + (MemoryLayout.offset(of: field) ?? 0), newValue) }
  }

  /// Whether a record was begun and has not been taken.
  var hasBacklog: Bool { self[\.head] != tail }
  var isRead: Bool { position == taken.count }

  /// That of the first record that has been taken and not read.
  var nextTime: Nanoseconds { isRead ? .never : Self.time(in: taken[position + 1]) }

  /// It is cut short, so that sums of times cannot overflow.
  private static func time(in word: UInt64) -> Nanoseconds { Nanoseconds(Int64(word & (1 << 60 - 1))) }

  /// Makes room in the ring, and returns the share of it that was in use.
  @discardableResult
  func take() -> Double {
    taken.removeFirst(exchange(&position, with: 0))
    let words = (memory + MemoryLayout<shark_java_ring>.size).assumingMemoryBound(to: UInt64.self)
    var count = 0
    while count < Self.capacity && taken.count < 16 * Self.capacity && !isBroken {
      let start = Int(tail % UInt64(Self.capacity))
      let header = shark_load_acquire(words + start)
      if header == 0 { break }
      let length = Int(header >> 8 & 0xFF_FFFF)
      guard length >= 2, length <= SHARK_JAVA_LONGEST_RECORD else {
        isBroken = true
        self[\.is_closed] = 1
        break
      }
      let beforeEnd = min(length, Self.capacity - start)
      taken.append(contentsOf: UnsafeBufferPointer(start: words + start, count: beforeEnd))
      (words + start).update(repeating: 0, count: beforeEnd)
      if beforeEnd < length {
        taken.append(contentsOf: UnsafeBufferPointer(start: words, count: length - beforeEnd))
        words.update(repeating: 0, count: length - beforeEnd)
      }
      // The program may have changed it since.
      taken[taken.count - length] = header
      tail = tail + UInt64(length)
      count = count + length
    }
    self[\.tail] = tail
    return share(Int64(count), of: Int64(Self.capacity))
  }

  /// Hands over the records that have been taken, up to the first from after `time`.
  func read(upTo time: Nanoseconds, _ use: (Record) -> Void) {
    taken.withUnsafeBytes { bytes in
      while position * 8 < bytes.count {
        let header = bytes.load(fromByteOffset: position * 8, as: UInt64.self)
        let stamp = Self.time(in: bytes.load(fromByteOffset: position * 8 + 8, as: UInt64.self))
        guard stamp <= time else { break }
        let body = (position + 2) * 8..<(position + Int(header >> 8 & 0xFF_FFFF)) * 8
        position = body.upperBound / 8
        use(
          Record(
            kind: Int32(header & 0xFF), tid: Int32(header >> 32 & 0x3F_FFFF), cpu: Int32(header >> 54) - 1, time: stamp,
            body: ByteReader(UnsafeRawBufferPointer(rebasing: bytes[body]))))
      }
    }
  }
}
