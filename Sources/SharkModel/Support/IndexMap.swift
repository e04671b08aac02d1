/// A hash table from a 64-bit key to a 32-bit index, for the per-frame paths where `Dictionary` is too slow.
@usableFromInline package struct IndexMap: Sendable {
  @usableFromInline struct Slot: Sendable {
    @usableFromInline var low: UInt32
    @usableFromInline var high: UInt32
    /// The index plus one, so that zeroed memory is an empty table.
    @usableFromInline var value: UInt32

    @inlinable init(key: UInt64, value: UInt32) {
      low = UInt32(truncatingIfNeeded: key)
      high = UInt32(truncatingIfNeeded: key >> 32)
      self.value = value
    }

    @inlinable var key: UInt64 { UInt64(high) << 32 | UInt64(low) }
  }

  @usableFromInline var slots: [Slot]
  @usableFromInline var used = 0

  @inlinable package init(capacity: Int = 0) {
    var size = 16
    while size * 3 < capacity * 4 { size *= 2 }
    slots = Array(repeating: Slot(key: 0, value: 0), count: size)
  }

  @inlinable package var count: Int { used }

  @inlinable package static func key(_ high: UInt32, _ low: UInt32) -> UInt64 { UInt64(high) << 32 | UInt64(low) }

  @inlinable package subscript(key: UInt64) -> UInt32? {
    let value = slots[position(of: key)].value
    return value == 0 ? nil : value &- 1
  }

  /// The index stored for `key`; `candidate`, now stored, if there was none.
  @inlinable package mutating func insert(_ key: UInt64, orUse candidate: UInt32) -> UInt32 {
    let position = position(of: key)
    if slots[position].value != 0 { return slots[position].value &- 1 }
    slots[position] = Slot(key: key, value: candidate &+ 1)
    used += 1
    if used * 4 > slots.count * 3 { grow() }
    return candidate
  }

  /// Numbers the keys from zero, in the order in which they first come.
  @inlinable package mutating func number(_ key: UInt64) -> UInt32 {
    insert(key, orUse: UInt32(truncatingIfNeeded: used))
  }

  @inlinable func position(of key: UInt64) -> Int {
    let mask = slots.count &- 1
    let mixed = (key ^ (key >> 29)) &* 0x9E37_79B9_7F4A_7C15
    var position = Int(truncatingIfNeeded: mixed >> 32) & mask
    while slots[position].value != 0 && slots[position].key != key { position = (position &+ 1) & mask }
    return position
  }

  @usableFromInline mutating func grow() {
    let old = slots
    slots = Array(repeating: Slot(key: 0, value: 0), count: old.count * 2)
    for slot in old where slot.value != 0 { slots[position(of: slot.key)] = slot }
  }
}
