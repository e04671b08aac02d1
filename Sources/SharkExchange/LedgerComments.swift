import SharkModel

/// pprof has no field for what a profile lacks. So the ledger goes there and back as comments, which `pprof -comments`
/// shows: `Shark counted 12 of: lost samples`.
extension Ledger {
  private static let prefix = "Shark counted "
  private static let separator = " of: "

  var pprofComments: [String] {
    counts.sorted { $0.key.name < $1.key.name }.map { "\(Self.prefix)\($1)\(Self.separator)\($0.name)" }
  }

  /// Returns whether the comment was one of those.
  mutating func add(pprofComment comment: String) -> Bool {
    let parts = comment.trimmingPrefix(Self.prefix).split(separator: Self.separator, maxSplits: 1)
    guard comment.hasPrefix(Self.prefix), parts.count == 2, let count = Int64(parts[0]) else { return false }
    add(count, of: Anomaly(name: String(parts[1])))
    return true
  }
}
