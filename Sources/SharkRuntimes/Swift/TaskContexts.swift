import CSwiftWalker

/// The async contexts among one task's allocations. A context starts with its caller's context and the code at which that
/// caller resumes. An allocation that has not been written yet may still look like one, from the memory's earlier use.
struct TaskContexts {
  struct Context {
    let address: UInt64
    let resume: UInt64
    /// Its caller's place in `all`. Nil where the caller's is the task's first context, which is no allocation.
    let caller: Int?
  }

  /// From the oldest.
  private(set) var all: [Context] = []
  /// The address of the task's first context. Nil where no other leads to it.
  private(set) var root: UInt64?

  /// The first context follows the task and its result, in one block.
  private static let largestTask: UInt64 = 1 << 20
  private static let alignment: UInt64 = 16

  /// `allocations` run from the newest. `held` are addresses that the task's code may use as contexts.
  init(task: UInt64, allocations: ArraySlice<TaskWalkEntry>, held: [UInt64], isCode: (UInt64) -> Bool) {
    // For each allocation so far: the first context that it leads to, and in how many steps.
    var ways: [UInt64: (root: UInt64, depth: Int)?] = [:]
    ways.reserveCapacity(allocations.count)
    var best: (root: UInt64, depth: Int)?
    for allocation in allocations.reversed() {
      let caller = allocation.first
      let mayBeRoot = caller > task && caller - task < Self.largestTask && caller % Self.alignment == 0
      let above = ways[caller] ?? (mayBeRoot ? (caller, 0) : nil)
      let way = above.flatMap { isCode(allocation.second) ? (root: $0.root, depth: $0.depth + 1) : nil }
      ways[allocation.address] = .some(way)
      // Stale bytes may lead to the first context of an earlier task, but not by the longest way.
      guard let way, way.depth >= best?.depth ?? 0 else { continue }
      let isHeld = held.contains(allocation.address) || held.contains(way.root)
      if way.depth > best?.depth ?? 0 || isHeld || held.allSatisfy({ ways[$0] == nil }) { best = way }
    }
    root = best?.root
    var places: [UInt64: Int] = [:]
    for allocation in allocations.reversed() {
      guard let way = ways[allocation.address] ?? nil, way.root == root, places[allocation.address] == nil else {
        continue
      }
      all.append(Context(address: allocation.address, resume: allocation.second, caller: places[allocation.first]))
      places[allocation.address] = all.count - 1
    }
  }

  /// The contexts from the outermost to that one. It is empty for the task's first, and nil for any other address.
  func path(to address: UInt64) -> [Context]? {
    if address == root { return [] }
    guard let last = all.last(where: { $0.address == address }) else { return nil }
    return sequence(first: last) { $0.caller.map { all[$0] } }.reversed()
  }

  var pathToNewest: [Context] { all.last.flatMap { path(to: $0.address) } ?? [] }
}
