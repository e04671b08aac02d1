struct RecentResults<Key: Equatable, Result> {
  let capacity: Int
  private var entries: [(key: Key, result: Result)] = []

  init(capacity: Int) { self.capacity = capacity }

  /// The latest first.
  var values: [Result] { entries.map(\.result) }

  mutating func removeAll() { entries = [] }

  subscript(key: Key) -> Result? {
    mutating get {
      guard let index = entries.firstIndex(where: { $0.key == key }) else { return nil }
      entries.insert(entries.remove(at: index), at: 0)
      return entries[0].result
    }
    set { entries = Array(((newValue.map { [(key, $0)] } ?? []) + entries.filter { $0.key != key }).prefix(capacity)) }
  }
}
