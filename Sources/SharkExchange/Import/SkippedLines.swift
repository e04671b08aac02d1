import SharkModel

/// The lines of a text that could not be read.
package struct SkippedLines {
  /// The first few, each with its number and the reason.
  package private(set) var first: [(number: Int, reason: String)] = []
  package private(set) var count = 0

  private static let mostKept = 10

  mutating func add(_ number: Int, because reason: String) {
    count += 1
    if first.count < Self.mostKept { first.append((number, reason)) }
  }

  /// `total` counts the lines that are neither blank nor comments.
  func refuseIfMost(of total: Int, name: String) throws(Failure) {
    guard count * 2 > total, let (number, reason) = first.first else { return }
    let others = count == 1 ? "" : "; in all, \(count.grouped) of its \(total.grouped) lines cannot be read"
    throw Import.unknown(name, because: "line \(number) \(reason)" + others)
  }
}
