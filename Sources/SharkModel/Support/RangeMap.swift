/// Values over ranges of addresses that do not overlap. A new range cuts away whatever it covers.
@usableFromInline package struct RangeMap<Value> {
  @usableFromInline package typealias Entry = (range: Range<RuntimeAddress>, value: Value)

  @usableFromInline package var entries: [Entry] = []

  @inlinable package init() {}

  @inlinable package func index(of address: RuntimeAddress) -> Int? {
    let index = entries.partitionPoint { $0.range.upperBound > address }
    return index < entries.count && entries[index].range.lowerBound <= address ? index : nil
  }

  @inlinable package subscript(address: RuntimeAddress) -> Entry? { index(of: address).map { entries[$0] } }

  @inlinable package mutating func insert(_ value: Value, at range: Range<RuntimeAddress>) {
    if range.isEmpty { return }
    let first = entries.partitionPoint { $0.range.upperBound > range.lowerBound }
    let covered = entries[first..<entries.partitionPoint { $0.range.lowerBound >= range.upperBound }].indices
    var replacement: [Entry] = [(range, value)]
    if let head = covered.first.map({ entries[$0] }), head.range.lowerBound < range.lowerBound {
      replacement.insert((head.range.lowerBound..<range.lowerBound, head.value), at: 0)
    }
    if let tail = covered.last.map({ entries[$0] }), tail.range.upperBound > range.upperBound {
      replacement.append((range.upperBound..<tail.range.upperBound, tail.value))
    }
    entries.replaceSubrange(covered, with: replacement)
  }
}

extension RangeMap: Sendable where Value: Sendable {}
