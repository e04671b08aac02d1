/// Names the parts of Swift's reference counting after the operation that they carry out. The runtime's entry points jump
/// to them, so a stack would otherwise show only `swift::RefCounts<…>::doDecrementSlow`.
enum SwiftCounting {
  private static let scope = "_ZN5swift9RefCountsI"
  /// By a piece of the member's name. The first that fits counts.
  private static let members = [
    ("incrementUnowned", "swift_unownedRetain"), ("decrementUnowned", "swift_unownedRelease"),
    ("tryIncrement", "swift_tryRetain"), ("doDecrement", "swift_release"), ("incrementSlow", "swift_retain"),
    ("incrementNonAtomic", "swift_retain"),
  ]
  private static let bodies = [
    "__swift_retain_": "swift_retain", "__swift_release_": "swift_release", "__swift_retain_n_": "swift_retain_n",
    "__swift_release_n_": "swift_release_n",
  ]

  /// Nil for any other symbol.
  static func operation(of symbol: String) -> String? {
    guard symbol.hasPrefix(scope) else { return symbol.hasPrefix("__swift_re") ? bodies[symbol] : nil }
    return members.first { symbol.contains($0.0) }?.1
  }
}
