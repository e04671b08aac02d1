/// A `RangeMap` for millions of ranges that come in any order. It is split into parts, so that an insertion moves little.
package struct LargeRangeMap<Value> {
  /// Each part has the addresses from its start up to that of the next.
  private var starts = [RuntimeAddress(0)]
  private var parts = [RangeMap<Value>()]
  private let partSize: Int

  package init(partSize: Int = 512) { self.partSize = partSize }

  package subscript(address: RuntimeAddress) -> Value? { parts[part(of: address)][address]?.value }

  /// The first `limit` entries that overlap `range`, cut to it.
  package func entries(in range: Range<RuntimeAddress>, limit: Int) -> [RangeMap<Value>.Entry] {
    var found: [RangeMap<Value>.Entry] = []
    for part in parts[part(of: range.lowerBound)...] {
      let first = part.entries.partitionPoint { $0.range.upperBound > range.lowerBound }
      for entry in part.entries[first...] {
        guard entry.range.lowerBound < range.upperBound, found.count < limit else { return found }
        found.append((entry.range.clamped(to: range), entry.value))
      }
    }
    return found
  }

  package mutating func insert(_ value: Value, at range: Range<RuntimeAddress>) {
    if range.isEmpty { return }
    let first = part(of: range.lowerBound)
    let last = part(of: RuntimeAddress(range.upperBound.value - 1))
    guard last > first else {
      parts[first].insert(value, at: range)
      return splitIfFull(first)
    }
    parts[first].insert(value, at: range.lowerBound..<starts[last])
    parts[last].insert(value, at: starts[last]..<range.upperBound)
    parts.removeSubrange(first + 1..<last)
    starts.removeSubrange(first + 1..<last)
    splitIfFull(first + 1)
    splitIfFull(first)
  }

  private func part(of address: RuntimeAddress) -> Int { starts.partitionPoint { $0 > address } - 1 }

  private mutating func splitIfFull(_ index: Int) {
    guard parts[index].entries.count > partSize else { return }
    var upper = RangeMap<Value>()
    upper.entries = Array(parts[index].entries[(partSize / 2)...])
    parts[index].entries.removeLast(upper.entries.count)
    parts.insert(upper, at: index + 1)
    starts.insert(upper.entries[0].range.lowerBound, at: index + 1)
  }
}
