import Glibc
import SharkModel

/// Serves many small reads of a process that stands still. A system call costs far more than the bytes do, so it fetches
/// whole blocks, and in one call those that are expected.
package final class MemoryCache {
  /// Whether the last failure was for lack of permission.
  package private(set) var isDenied = false
  /// The blocks that have been asked for since `begin`.
  package private(set) var usedBlocks: [UInt64] = []
  private var tid: Int32 = 0
  private var slots = IndexMap()
  private var isUsed: [Bool] = []
  private let bytes = UnsafeMutableRawBufferPointer.allocate(byteCount: mostBlocks * blockSize, alignment: 8)

  /// It divides the size of a page, so a block can be read whole or not at all.
  private static let blockSize = 1024
  /// As many as one call takes.
  private static let mostBlocks = 1024

  package init() {}

  deinit { bytes.deallocate() }

  /// Forgets all that it holds, and turns to the memory of that thread.
  package func begin(with tid: Int32, expecting blocks: [UInt64]) {
    self.tid = tid
    slots = IndexMap(capacity: blocks.count)
    isUsed = []
    usedBlocks = []
    isDenied = false
    if !blocks.isEmpty { fetch(blocks.sorted()) }
  }

  /// Fills `buffer`, and returns whether it could.
  package func copy(from address: UInt64, into buffer: UnsafeMutableRawBufferPointer) -> Bool {
    guard buffer.count <= Self.blockSize, isUsed.count < Self.mostBlocks - 1 else {
      return ProcessMemory.read(tid, at: address, into: buffer) == buffer.count
    }
    var done = 0
    while done < buffer.count {
      let (block, offset) = (address &+ UInt64(done)).quotientAndRemainder(dividingBy: UInt64(Self.blockSize))
      if slots[block] == nil { fetch([block]) }
      guard let slot = slots[block].map(Int.init) else { return false }
      if !exchange(&isUsed[slot], with: true) { usedBlocks.append(block) }
      let count = min(buffer.count - done, Self.blockSize - Int(offset))
      let source = UnsafeRawBufferPointer(rebasing: bytes[(slot * Self.blockSize + Int(offset))...].prefix(count))
      UnsafeMutableRawBufferPointer(rebasing: buffer[done...]).copyMemory(from: source)
      done += count
    }
    return true
  }

  /// The kernel stops at the first block that it cannot read.
  private func fetch(_ blocks: [UInt64]) {
    let wanted = blocks.prefix(Self.mostBlocks - isUsed.count)
    let room = bytes[(isUsed.count * Self.blockSize)...].prefix(wanted.count * Self.blockSize)
    let length = ProcessMemory.gather(
      tid, pieces: Self.pieces(of: wanted), into: UnsafeMutableRawBufferPointer(rebasing: room))
    if length < 0 { isDenied = errno == EPERM }
    for block in blocks.prefix(max(0, length) / Self.blockSize) {
      _ = slots.insert(block, orUse: UInt32(isUsed.count))
      isUsed.append(false)
    }
  }

  /// The kernel pins the pages of each piece anew, so neighbours share one.
  private static func pieces(of blocks: ArraySlice<UInt64>) -> [iovec] {
    var pieces: [iovec] = []
    pieces.reserveCapacity(blocks.count)
    var next: UInt64?
    for block in blocks {
      if block != next {
        pieces.append(iovec(iov_base: UnsafeMutableRawPointer(bitPattern: UInt(block) * UInt(blockSize)), iov_len: 0))
      }
      pieces[pieces.count - 1].iov_len += blockSize
      next = block + 1
    }
    return pieces
  }
}
