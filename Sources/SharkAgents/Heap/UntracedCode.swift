/// What the agent could not trace, and why, for the ledger.
final class UntracedCode {
  private struct Gap: Hashable {
    let obstacle: Obstacle
    let subject: String
  }

  /// Processes, programs and libraries.
  private(set) var count: Int64 = 0
  private var gaps: Set<Gap> = []

  /// Past this many, only a new kind of obstacle gets a warning. All are still counted.
  private static let mostWarnings = 100

  func add(_ obstacle: Obstacle, of subject: String, count: Int64 = 1) {
    guard count > 0 else { return }
    self.count += count
    guard gaps.count < Self.mostWarnings || !gaps.contains(where: { $0.obstacle == obstacle }) else { return }
    gaps.insert(Gap(obstacle: obstacle, subject: subject))
  }

  var warnings: [String] { gaps.map { $0.obstacle.warning(about: $0.subject) }.sorted() }
}
