extension RandomAccessCollection where Index == Int {
  /// The first index whose element satisfies `isAfter`, in a collection where all that do come last.
  @inlinable package func partitionPoint(where isAfter: (Element) -> Bool) -> Int {
    var (low, high) = (startIndex, endIndex)
    while low < high {
      let middle = low + (high - low) / 2
      if isAfter(self[middle]) { high = middle } else { low = middle + 1 }
    }
    return low
  }

  /// The last element whose `key` is at most `value`, in a collection sorted by that key.
  @inlinable package func last<Key: Comparable>(atOrBefore value: Key, by key: (Element) -> Key) -> Element? {
    let next = partitionPoint { key($0) > value }
    return next > startIndex ? self[next - 1] : nil
  }
}

extension Array {
  /// A stable radix sort. On a table of some 100,000 addresses it takes a fifth of the time of `sort`.
  @inlinable package mutating func sort(byKey key: (Element) -> UInt64) {
    guard let first = first.map(key) else { return }
    let varying = reduce(UInt64(0)) { $0 | (key($1) ^ first) }
    var other = self
    for shift in stride(from: UInt64(0), to: 64, by: 11) where (varying >> shift) & 0x7FF != 0 {
      var starts = [Int](repeating: 0, count: 0x801)
      for element in self { starts[Int((key(element) >> shift) & 0x7FF) + 1] += 1 }
      for digit in 0..<0x800 { starts[digit + 1] += starts[digit] }
      for element in self {
        let digit = Int((key(element) >> shift) & 0x7FF)
        other[starts[digit]] = element
        starts[digit] += 1
      }
      swap(&self, &other)
    }
  }
}
