/// Finds the instructions at which call frame information is out of date. For arm64, clang 14 writes it only for
/// calls: one rule after the whole prologue, which then stands for the epilogues too, and for any path that makes no frame.
package final class StaleRules {
  private let function: (UInt64) -> Range<UInt64>?
  private let decode: (UInt64) -> Step?
  private let rule: (UInt64) -> SimpleRule?
  /// By the start of each function that has been looked at.
  private var found: [UInt64: Set<UInt64>] = [:]

  package init(
    function: @escaping (UInt64) -> Range<UInt64>?, decode: @escaping (UInt64) -> Step?,
    rule: @escaping (UInt64) -> SimpleRule?
  ) {
    self.function = function
    self.decode = decode
    self.rule = rule
  }

  package func contains(_ address: UInt64) -> Bool {
    guard let extent = function(address) else { return false }
    let stale = found[extent.lowerBound] ?? Set(afterUnnoticedMoves(in: extent) + beforeAnyFrame(in: extent))
    found[extent.lowerBound] = stale
    return stale.contains(address)
  }

  /// The step at `address`. A jump to an unknown place that leaves no frame behind, such as a tail call, counts as a return.
  package func step(at address: UInt64) -> Step? {
    guard let step = decode(address) else { return nil }
    guard step.flow == .unknown, let own = rule(address), own.isAsAtEntry != contains(address) else { return step }
    return Step(size: step.size, flow: .return, changes: step.changes)
  }

  /// Where a rule goes on counting from a register that has been changed.
  private func afterUnnoticedMoves(in extent: Range<UInt64>) -> [UInt64] {
    var stale: [UInt64] = []
    var address = extent.lowerBound
    while address < extent.upperBound, let step = decode(address) {
      if step.sets(.stackPointer) || step.sets(.framePointer), let own = rule(address), own.losesBase(in: step) {
        stale += reach(from: address + step.size, in: extent) { place, _ in
          rule(place)?.hasSameFrameAddress(as: own) == true ? .passes : .outside
        }
      }
      address += step.size
    }
    return stale
  }

  /// Where a rule tells of a frame that the way from the function's entry has not made.
  private func beforeAnyFrame(in extent: Range<UInt64>) -> [UInt64] {
    guard rule(extent.lowerBound)?.isAsAtEntry == true else { return [] }
    let frameless = reach(from: extent.lowerBound, in: extent) { _, step in step.sets(.stackPointer) ? .last : .passes }
    return frameless.filter { rule($0)?.isAsAtEntry == false }
  }

  private enum Visit { case passes, last, outside }

  /// The instructions to which control can go from `start`. A call is not among them, since every compiler's rules hold there.
  private func reach(from start: UInt64, in extent: Range<UInt64>, visit: (UInt64, Step) -> Visit) -> Set<UInt64> {
    var reached: Set<UInt64> = []
    var pending = [start]
    while let address = pending.popLast() {
      guard extent.contains(address), !reached.contains(address), let step = decode(address) else { continue }
      if case .call = step.flow { continue }
      let outcome = visit(address, step)
      if outcome != .outside { reached.insert(address) }
      if outcome == .passes { pending += step.successors(at: address) }
    }
    return reached
  }
}
