/// Where the direct calls and jumps of an image lead. The list is far quicker to search than the code.
package struct BranchTargets {
  private let code: Range<UInt64>
  /// From the start of the code.
  private var offsets: [UInt32] = []

  /// Compiled code has less than one branch in this many bytes. Room that stays unused is never touched.
  private static let bytesPerBranch: UInt64 = 12

  /// It keeps only targets within `code`. Nil where that spans more than 32 bits.
  package init?(within code: Range<UInt64>) {
    guard code.upperBound - code.lowerBound <= UInt32.max else { return nil }
    self.code = code
    offsets.reserveCapacity(Int((code.upperBound - code.lowerBound) / Self.bytesPerBranch))
  }

  mutating func add(_ target: UInt64) {
    if code.contains(target) { offsets.append(UInt32(truncatingIfNeeded: target &- code.lowerBound)) }
  }

  package func count(of target: UInt64) -> Int {
    guard code.contains(target) else { return 0 }
    let wanted = UInt32(target - code.lowerBound)
    return offsets.reduce(0) { $0 &+ ($1 == wanted ? 1 : 0) }
  }
}
