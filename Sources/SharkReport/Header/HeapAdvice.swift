import SharkAnalysis
import SharkModel

/// Says when a malloc trace only looks clean.
package enum HeapAdvice {
  private static let pageFaults = "To see where memory is first touched, record with --config page-faults."
  static let noAllocations =
    "No allocations were seen: the program made none in this stretch, or has an allocator of its own, as Go has. "
    + pageFaults

  /// By the start of a program's or a library's name.
  private static let runtimes: KeyValuePairs = [
    "python": "Python keeps small objects in pools of its own; record with --config python-alloc-trace.",
    "node": "node keeps JavaScript objects in a heap of its own; see its --heap-prof.",
    "java": "The JVM keeps objects in a heap of its own; see --config java-alloc-trace.",
  ]

  static func advice(for quality: Quality, in session: Session) -> String? {
    guard quality.allocatedBytes != nil, session.runs.allSatisfy({ $0.java == .none }) else { return nil }
    let mapped = session.runs.map { $0.eventCounts[Run.mappedPeak] ?? 0 }.reduce(0) { min($0 + $1, Limits.totalWeight) }
    if session.runs.contains(where: \.tracesPythonObjects), quality.samples > 0 {
      return shortfall(
        growth: quality.countedEvents ?? 0, traced: quality.sampledEvents ?? 0, mapped: mapped, names: [])
    }
    let names = session.processes.map(\.name) + session.images.map { String($0.path.baseName.trimmingPrefix("lib")) }
    return shortfall(
      growth: quality.countedEvents ?? 0, traced: quality.sampledEvents ?? 0, mapped: mapped, names: names)
      ?? (quality.samples == 0 && quality.ledger.gaps(withSignposts: false).isEmpty ? noAllocations : nil)
  }

  /// For the end of a recording, which has no session at hand.
  package static func advice(for run: Run) -> String? {
    shortfall(
      growth: run.eventCounts[Run.residentGrowth] ?? 0, traced: run.eventCounts[Run.tracedGrowth] ?? 0,
      mapped: run.eventCounts[Run.mappedPeak] ?? 0,
      names: run.tracesPythonObjects ? [] : run.command.map(\.baseName) + (run.pythonReading == nil ? [] : ["python"]))
  }

  private static func shortfall(growth: Int64, traced: Int64, mapped: Int64, names: [String]) -> String? {
    guard traced < growth / 2, growth - traced > 4 << 20 else { return nil }
    let cause = runtimes.first { stem, _ in names.contains { $0.hasPrefix(stem) } }?.value
    let finding =
      "Most of the memory went unseen: resident memory grew by \(WeightUnit.bytes.describe(growth)), and the traced heap explains \(WeightUnit.bytes.describe(traced)) of that. "
    guard cause == nil, mapped >= (growth - traced) / 2 else {
      let rest =
        "The rest came from static data, stacks, an allocator of the program's own, or a process that could not be traced."
      return finding + (cause ?? rest) + " " + pageFaults
    }
    return finding
      + "The program mapped up to \(WeightUnit.bytes.describe(mapped)) by itself. To see what it never unmapped, report with: --series mappings --weight live-bytes"
  }
}
