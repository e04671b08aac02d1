import SharkAnalysis
import SharkModel

/// Shortens the names of one table so that those which differ still look different.
package struct ShortNames {
  /// For each name that would look like another, the words in which it differs.
  private var hints: [String: String] = [:]
  private var numbered: Set<String> = []

  private static let longestHint = 24
  private static let mostWords = 3

  package init() {}

  /// Each name comes with the columns that it has.
  package init(_ names: some Sequence<(name: String, width: Int)>) {
    let long = names.filter { $0.name.columns > $0.width }
    for group in lookalikes(among: long) {
      for (name, words) in zip(group, Self.differences(among: group.map(\.nameWords))) {
        hints[name] = TextLayout.cut(words.isEmpty ? "…" : words.joined(separator: " "), to: Self.longestHint)
      }
    }
    // Where the words do not fit, or do not tell them apart, a number does.
    var number = 0
    while case let rest = lookalikes(among: long).joined().filter({ !numbered.contains($0) }), !rest.isEmpty {
      for name in rest where numbered.insert(name).inserted {
        number += 1
        hints[name] = "#\(number)"
      }
    }
  }

  private func lookalikes(among names: [(name: String, width: Int)]) -> [[String]] {
    var byLook: [String: Set<String>] = [:]
    for (name, width) in names { byLook[self(name, width: width), default: []].insert(name) }
    return byLook.values.filter { $0.count > 1 }.map { $0.sorted() }.sorted { $0.lexicographicallyPrecedes($1) }
  }

  package func callAsFunction(_ name: String, width: Int) -> String {
    guard name.columns > width, let hint = hints[name], hint.columns * 2 <= width || numbered.contains(name) else {
      return TextLayout.shorten(name: name, to: width)
    }
    let mark = " [\(hint)]"
    return TextLayout.shorten(name: name, to: max(2, width - mark.columns)) + mark
  }

  /// For each list, its word at the first place where the lists differ, and so on among those that agree there.
  private static func differences(among lists: [[Substring]]) -> [[Substring]] {
    var found = lists.map { _ in [Substring]() }
    var pending = [(members: Array(lists.indices), start: 0, depth: 0)]
    while let (members, start, depth) = pending.popLast() {
      func word(of member: Int, at place: Int) -> Substring? { lists[member].dropFirst(place).first }
      let end = members.map { lists[$0].count }.max() ?? 0
      let place = (start..<max(start, end)).first { place in
        members.contains { word(of: $0, at: place) != word(of: members[0], at: place) }
      }
      guard let place, depth < mostWords else { continue }
      for (shared, part) in Dictionary(grouping: members, by: { word(of: $0, at: place) }) {
        for member in part { found[member] += shared.map { [$0] } ?? [] }
        if part.count > 1 { pending.append((part, place + 1, depth + 1)) }
      }
    }
    return found
  }
}
