import SharkModel
import SharkSystem

/// The live blocks of one process, by address. It is open-addressed, since it is asked millions of times a second.
struct BlockTable {
  struct Block {
    /// Zero in an empty place.
    var address: UInt64 = 0
    /// Negative for a block that was not kept.
    var serial: Int64 = -1
    var bytes: Int64 = 0
    var thread = ThreadID.absent
  }

  private var places = [Block](repeating: Block(), count: 64)
  private var count = 0

  var blocks: some Sequence<Block> { places.lazy.filter { $0.address != 0 } }

  private func home(of address: UInt64) -> Int {
    Int(truncatingIfNeeded: ((address &>> 3) &* 0x9E37_79B9_7F4A_7C15) &>> 32) & (places.count &- 1)
  }

  private func place(of address: UInt64) -> Int {
    var place = home(of: address)
    while places[place].address != 0 && places[place].address != address { place = (place &+ 1) & (places.count &- 1) }
    return place
  }

  /// A large table is far bigger than the CPU's caches.
  func prefetch(_ address: UInt64) {
    places.withUnsafeBufferPointer { Machine.prefetch($0.baseAddress?.advanced(by: home(of: address))) }
  }

  /// Returns the block that had its address, whose release was missed.
  mutating func insert(_ block: Block) -> Block? {
    let old = exchange(&places[place(of: block.address)], with: block)
    if old.address != 0 { return old }
    count += 1
    if count * 3 > places.count * 2 {
      let before = exchange(&places, with: Array(repeating: Block(), count: places.count * 2))
      for block in before where block.address != 0 { places[place(of: block.address)] = block }
    }
    return nil
  }

  mutating func remove(_ address: UInt64) -> Block? {
    var gap = place(of: address)
    let (block, mask) = (places[gap], places.count &- 1)
    guard block.address != 0 else { return nil }
    // Those after it move up, as far as their own homes allow, so that no search meets a gap too soon.
    var next = (gap &+ 1) & mask
    while places[next].address != 0 {
      if (next &- home(of: places[next].address)) & mask >= (next &- gap) & mask {
        (places[gap], gap) = (places[next], next)
      }
      next = (next &+ 1) & mask
    }
    (places[gap].address, count) = (0, count - 1)
    return block
  }
}
