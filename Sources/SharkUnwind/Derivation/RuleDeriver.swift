/// Makes rules for code that has none, or wrong ones. It finds a way from an address to a return instruction, and works
/// back along it: whichever way the function takes, it returns to the same caller.
package final class RuleDeriver {
  private typealias Path = [(address: UInt64, step: Step)]

  private let atReturn: DerivedRule
  private let decode: (UInt64) -> Step?
  /// Nil for an instruction from which no rule was found.
  private var rules: [UInt64: DerivedRule?] = [:]

  /// An unrolled matrix kernel is tens of thousands of instructions long.
  private static let longestSearch = 50_000
  private static let mostRules = 1 << 20
  private static let longestLoopBytes: UInt64 = 8192
  private static let deepestCallee = 2

  package init(registers: RegisterSet, decode: @escaping (UInt64) -> Step?) {
    atReturn = DerivedRule(returningWith: registers)
    self.decode = decode
  }

  /// `address` must be the start of an instruction.
  package func rule(at address: UInt64) -> DerivedRule? {
    if rules.count > Self.mostRules { rules = [:] }
    return rule(at: address, depth: 0)
  }

  private func rule(at start: UInt64, depth: Int) -> DerivedRule? {
    if let known = rules[start] { return known }
    // Depth first, and straight ahead before any branch.
    var path: Path = []
    var pending = [(address: start, pathLength: 0)]
    var visited: Set<UInt64> = []
    while let (address, pathLength) = pending.popLast(), visited.count < Self.longestSearch {
      guard visited.insert(address).inserted else { continue }
      path.removeLast(path.count - pathLength)
      let step = rules[address] == nil ? decode(address) : nil
      if let known = step?.flow == .return ? atReturn : rules[address] ?? nil {
        if let rule = workBack(along: &path, from: known, at: address, depth: depth) { return rule }
        // What is left of the path is still open, and the branches from the rest are not.
        pending.removeAll { $0.pathLength > path.count }
      } else if let step {
        path.append((address, step))
        pending += step.successors(at: address).map { ($0, path.count) }
      }
    }
    for address in visited where rules[address] == nil && (pending.isEmpty || address == start) {
      rules[address] = .some(nil)
    }
    return nil
  }

  /// The rule at the path's start. Where a step allows none, the path is left as it is before that step.
  private func workBack(along path: inout Path, from last: DerivedRule, at end: UInt64, depth: Int)
    -> DerivedRule?
  {
    var rule = last
    rules[end] = rule
    while let (address, step) = path.popLast() {
      guard holds(rule, after: step, at: address, depth: depth), let earlier = rule.before(step) else { return nil }
      rule = earlier
      rules[address] = rule
    }
    return rule
  }

  private func holds(_ rule: DerivedRule, after step: Step, at address: UInt64, depth: Int) -> Bool {
    switch step.flow {
    // After a call that never returns, the next function starts.
    case .call(let target) where rule.hasNoFrame:
      guard let target, depth < Self.deepestCallee, decode(address &+ step.size)?.flow != .padding else { return false }
      return self.rule(at: target, depth: depth + 1) != nil
    case .branch(let target) where target <= address: return !movesStack(inLoop: target..<address)
    default: return true
    }
  }

  /// In such a loop, the way to the return address depends on the round.
  private func movesStack(inLoop body: Range<UInt64>) -> Bool {
    guard body.upperBound - body.lowerBound <= Self.longestLoopBytes else { return false }
    var change: Int64 = 0
    var changesAt: [UInt64: Int64] = [:]
    var address = body.lowerBound
    while address < body.upperBound, let step = decode(address) {
      // The sum says nothing of a stretch that has an exit, or an inner loop that moves the stack.
      if step.flow == .return || step.flow == .unknown { return false }
      changesAt[address] = change
      if case .branch(let target) = step.flow, changesAt[target] ?? change != change { return false }
      change &+= step.stackChange
      address += step.size
    }
    return change != 0
  }
}
