/// The one record of what a run lacks, and why. The quality line, the warnings and the gate all read it.
package struct Ledger: Equatable, Sendable {
  /// Every count is above zero.
  package private(set) var counts: [Anomaly: Int64] = [:]
  /// Sentences for the user, each with a cause and its fix.
  package private(set) var causes: [Anomaly: Set<String>] = [:]

  /// A build can fail in the same way for thousands of programs. The count covers those past this many.
  private static let causesPerKind = 100

  package init() {}

  package subscript(kind: Anomaly) -> Int64 { counts[kind] ?? 0 }

  package mutating func add(_ count: Int64, of kind: Anomaly, because cause: String? = nil) {
    guard count > 0 else { return }
    counts[kind] = min(self[kind] + min(count, Limits.totalWeight), Limits.totalWeight)
    if let cause { explain(kind, by: cause) }
  }

  /// Takes a second count of the same losses, such as the kernel's own. The higher count holds.
  package mutating func raise(_ kind: Anomaly, to count: Int64) { add(count - self[kind], of: kind) }

  /// Adds a cause to losses that have been counted.
  package mutating func explain(_ kind: Anomaly, by cause: String) {
    guard counts[kind] != nil, causes[kind]?.count ?? 0 < Self.causesPerKind else { return }
    causes[kind, default: []].insert(cause)
  }

  package mutating func merge(_ other: Ledger) {
    for (kind, count) in other.counts { add(count, of: kind) }
    for (kind, sentences) in other.causes {
      for cause in sentences.sorted() { explain(kind, by: cause) }
    }
  }

  /// What has been added since it was `earlier`, and whatever is still missing from before.
  package func since(_ earlier: Ledger) -> Ledger {
    var part = Ledger()
    for (kind, count) in counts {
      part.add(kind.isLasting ? count : count - earlier[kind], of: kind)
      if part.counts[kind] != nil { part.causes[kind] = causes[kind] }
    }
    return part
  }

  /// The samples and events that were dropped, or could not be taken.
  package var lostCount: Int64 { self[.lostSamples] + self[.lostEvents] + self[.skippedPeriods] }

  package var allCauses: [String] { causes.values.joined().sorted() }

  /// The kinds of loss that make weights too low, so that a gate cannot pass.
  package func gaps(withSignposts: Bool) -> [Anomaly] {
    counts.keys.filter { $0.harm == .events || ($0.harm == .signposts && withSignposts) }.sorted { $0.name < $1.name }
  }
}
