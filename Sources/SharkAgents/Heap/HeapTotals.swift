import Glibc
import SharkCollector
import SharkModel

/// What the processes that have ended add up to, and the advice that their libraries call for.
struct HeapTotals {
  private(set) var growthCounts: [String: Int64] = [:]
  private(set) var lostCount: Int64 = 0
  var warnings: Set<String> = []
  private var highWater: Int64 = 0

  /// How far the kernel's peak may pass one and a half times the traced one before it means something.
  private static let peakAllowance: Int64 = 16 << 20

  mutating func add(_ process: AgentProcess, tracesOperators: Bool) {
    let program = process.program
    program.growth.add(to: &growthCounts, tracedPeak: process.heap.peakBytes)
    growthCounts[Run.mappedPeak, default: 0] &+= process.mappings.peakBytes
    lostCount += process.lostCount
    highWater = max(highWater, program.growth.highWater, process.heap.peakBytes)
    let name = program.greeting.name
    let libraries = program.codePaths.map(\.baseName)
    if !tracesOperators, let own = libraries.filter(HeapTrace.hasOwnOperators).min() {
      warnings.insert(
        "\(name) uses \(own), whose operator new bypasses malloc. To trace that too, put it in LD_PRELOAD before 'shark'."
      )
    }
    if !libraries.isEmpty && !libraries.contains(where: { $0.hasPrefix("libunwind.so") }) && program.exitTime != nil {
      let isMusl = libraries.contains { $0.contains("musl") } || !libraries.contains { $0.hasPrefix("ld-") }
      warnings.insert(
        isMusl
          ? "\(name) uses musl, so its stacks have only one frame. Launch it directly, as root, for whole ones."
          : "Stacks have only one frame where libunwind.so.8 cannot be loaded. Install libunwind8.")
    }
  }

  /// A descendant that never loaded the agent shows only in the peak that the kernel kept.
  mutating func addUnseenPeak() {
    var usage = rusage()
    getrusage(RUSAGE_CHILDREN.rawValue, &usage)
    let peak = Int64(usage.ru_maxrss) * 1024
    guard peak > highWater * 3 / 2 + Self.peakAllowance else { return }
    growthCounts[Run.residentGrowth, default: 0] += peak - highWater
  }
}
