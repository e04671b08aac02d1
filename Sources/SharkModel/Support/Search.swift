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
