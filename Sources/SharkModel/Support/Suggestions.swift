/// The candidates that `typed` most likely meant, best first: near spellings, and names that contain it.
package func nearestNames(to typed: String, among candidates: some Sequence<String>, limit: Int = 1) -> [String] {
  let wanted = Array(typed.lowercased().utf8.prefix(200))
  let tolerance = max(2, wanted.count / 3)
  var scored: [(distance: Int, name: String)] = []
  for name in Set(candidates) {
    let bytes = Array(name.lowercased().utf8)
    let distance = abs(bytes.count - wanted.count) <= tolerance ? editDistance(wanted, bytes) : Int.max
    if distance <= tolerance && distance < wanted.count {
      scored.append((distance, name))
    } else if wanted.count >= 3 && bytes.firstRange(of: wanted) != nil {
      scored.append((tolerance + bytes.count, name))
    }
  }
  return scored.sorted { $0 < $1 }.prefix(limit).map(\.name)
}

/// A sentence that offers the nearest name, to follow another; empty where none is near.
package func suggestion(for typed: String, among candidates: some Sequence<String>) -> String {
  nearestNames(to: typed, among: candidates).first.map { " Did you mean '\($0)'?" } ?? ""
}

/// Insertions, deletions, substitutions and swaps of neighbours that turn one text into the other.
private func editDistance(_ left: [UInt8], _ right: [UInt8]) -> Int {
  var twoBack = [Int](repeating: 0, count: right.count + 1)
  var previous = Array(0...right.count)
  var current = twoBack
  for row in left.indices {
    current[0] = row + 1
    for column in right.indices {
      let substitution = previous[column] + (left[row] == right[column] ? 0 : 1)
      var best = min(previous[column + 1] + 1, current[column] + 1, substitution)
      if row > 0 && column > 0 && left[row] == right[column - 1] && left[row - 1] == right[column] {
        best = min(best, twoBack[column - 1] + 1)
      }
      current[column + 1] = best
    }
    swap(&twoBack, &previous)
    swap(&previous, &current)
  }
  return previous[right.count]
}
