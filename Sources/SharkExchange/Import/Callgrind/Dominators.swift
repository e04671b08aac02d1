/// For each function of a call graph, the nearest one that is on every stack above it. The method is that of Cooper, Harvey
/// and Kennedy's "A Simple, Fast Dominance Algorithm".
struct Dominators {
  /// The functions, each after its dominator.
  private(set) var order: [Int] = []
  /// By function. `top` stands above all.
  private var nearest: [Int]
  /// By function, when a depth-first walk left it.
  private var rank: [Int]
  private var stepsLeft: Int

  private var top: Int { nearest.count - 1 }

  /// Real graphs take a few steps for each call. One that takes this many is left with no dominators.
  private static let mostStepsPerCall = 1000
  private static let unknown = -1

  /// `callers` lists them for each function.
  init(callers: [[Int]]) {
    nearest = Array(repeating: Self.unknown, count: callers.count + 1)
    rank = nearest
    stepsLeft = Self.mostStepsPerCall * callers.reduce(1) { $0 + $1.count }
    var callees = callers.map { _ in [Int]() }
    for (function, own) in callers.enumerated() {
      for caller in own { callees[caller].append(function) }
    }
    // A cycle that no other function calls has no certain start, so each of its functions may be one.
    var callers = callers
    let uncalled = callers.indices.filter { callers[$0].isEmpty }
    for start in uncalled { walk(from: start, callees: callees) }
    let unreached = callers.indices.filter { rank[$0] == Self.unknown }
    for start in unreached { walk(from: start, callees: callees) }
    for start in uncalled + unreached { callers[start].append(top) }
    rank[top] = .max
    nearest[top] = top
    order.reverse()
    while refine(by: callers) {}
    if stepsLeft < 0 { nearest = nearest.map { [top] _ in top } }
  }

  /// Nil where no function is on all of its stacks.
  subscript(function: Int) -> Int? { nearest[function] == top ? nil : nearest[function] }

  private mutating func walk(from start: Int, callees: [[Int]]) {
    guard rank[start] == Self.unknown else { return }
    var path = [(function: start, rest: callees[start][...])]
    rank[start] = 0
    while let function = path.last?.function {
      guard let callee = path[path.count - 1].rest.popFirst() else {
        path.removeLast()
        rank[function] = order.count
        order.append(function)
        continue
      }
      guard rank[callee] == Self.unknown else { continue }
      rank[callee] = 0
      path.append((callee, callees[callee][...]))
    }
  }

  /// Returns whether anything changed.
  private mutating func refine(by callers: [[Int]]) -> Bool {
    var hasChanged = false
    for function in order where stepsLeft >= 0 {
      var common = Self.unknown
      for caller in callers[function] where nearest[caller] != Self.unknown {
        common = common == Self.unknown ? caller : meeting(of: common, and: caller)
        stepsLeft -= 1
      }
      hasChanged = hasChanged || common != nearest[function]
      nearest[function] = common
    }
    return hasChanged && stepsLeft >= 0
  }

  private mutating func meeting(of first: Int, and second: Int) -> Int {
    var (lower, higher) = (first, second)
    while lower != higher {
      if rank[lower] > rank[higher] { swap(&lower, &higher) }
      lower = nearest[lower]
      stepsLeft -= 1
      if stepsLeft < 0 { return top }
    }
    return lower
  }
}
