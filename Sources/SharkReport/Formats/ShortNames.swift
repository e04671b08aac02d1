import SharkModel

/// Shortens the names of one table so that those which differ still look different.
package struct ShortNames {
  /// For each name that would look like another, the words in which it differs.
  private var hints: [String: String] = [:]
  /// Each such name's place among its lookalikes, for a column with no room for words.
  private var ordinals: [String: Int] = [:]

  private static let longestHint = 24
  private static let mostWords = 3

  package init() {}

  /// Each name comes with the columns that it has.
  package init(_ names: some Sequence<(name: String, width: Int)>) {
    var lookalikes: [String: Set<String>] = [:]
    for (name, width) in names where name.columns > width {
      lookalikes[TextLayout.shorten(name: name, to: width), default: []].insert(name)
    }
    for group in lookalikes.values.map({ $0.sorted() }).sorted(by: { $0[0] < $1[0] }) where group.count > 1 {
      let found = Self.differences(among: group.map(Self.words)).map {
        TextLayout.cut($0.joined(separator: " "), to: Self.longestHint)
      }
      let counts = Dictionary(found.map { ($0, 1) }, uniquingKeysWith: +)
      for (index, name) in group.enumerated() {
        hints[name] = found[index].isEmpty || counts[found[index]] != 1 ? "#\(index + 1)" : found[index]
      }
      ordinals.merge(zip(group, 1...)) { _, latest in latest }
    }
  }

  package func callAsFunction(_ name: String, width: Int) -> String {
    guard name.columns > width, var hint = hints[name] else { return TextLayout.shorten(name: name, to: width) }
    if hint.columns * 2 > width { hint = "#\(ordinals[name] ?? 0)" }
    let mark = " [\(hint)]"
    return TextLayout.shorten(name: name, to: max(2, width - mark.columns)) + mark
  }

  private static func words(of name: String) -> [Substring] {
    name.split { !$0.isLetter && !$0.isNumber && !"_*&-".contains($0) }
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
