import SharkModel

/// The folders in which two sides keep the same project, as their files' paths show.
struct Checkouts: Sendable {
  private struct Roots: Hashable {
    /// Each is empty, or ends with a slash.
    let before: String
    let after: String
  }

  private var roots: [Roots] = []

  /// A name that this many files have, such as `index.js`, is no evidence.
  private static let mostNamesakes = 50

  init(before: Set<String>, after: Set<String>) {
    let candidates = Dictionary(grouping: after.subtracting(before), by: \.baseName)
    var votes: [Roots: Int] = [:]
    for path in before.subtracting(after) {
      guard let others = candidates[path.baseName], others.count <= Self.mostNamesakes else { continue }
      for other in others { votes[Self.roots(of: path, and: other), default: 0] += 1 }
    }
    let ranked = votes.sorted {
      ($1.value, $0.key.before.count, $0.key.before, $0.key.after)
        < ($0.value, $1.key.before.count, $1.key.before, $1.key.after)
    }
    // Within a checkout, two files of one name in different folders are different files.
    for (found, _) in ranked
    where !roots.contains(where: { found.before.hasPrefix($0.before) && found.after.hasPrefix($0.after) }) {
      roots.append(found)
    }
  }

  /// What is left of two paths without their common end.
  private static func roots(of old: String, and new: String) -> Roots {
    var before = old.split(separator: "/", omittingEmptySubsequences: false)
    var after = new.split(separator: "/", omittingEmptySubsequences: false)
    while let last = before.last, last == after.last {
      before.removeLast()
      after.removeLast()
    }
    return Roots(before: before.map { $0 + "/" }.joined(), after: after.map { $0 + "/" }.joined())
  }

  /// The path that a file of the baseline has on the second side, if that has such a file among `known`.
  func counterpart(of path: String, among known: Set<String>) -> String? {
    if known.contains(path) { return path }
    return roots.lazy.filter { path.hasPrefix($0.before) }.map { $0.after + path.dropFirst($0.before.count) }
      .first(where: known.contains)
  }

  /// A path of the second side, from the top of its checkout.
  func withinProject(_ path: String) -> String {
    String(path.dropFirst(roots.first { path.hasPrefix($0.after) }?.after.count ?? 0))
  }
}
