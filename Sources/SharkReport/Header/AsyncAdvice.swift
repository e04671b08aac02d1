import SharkAnalysis
import SharkModel

/// Why stacks in Swift tasks have `[async]` in place of callers, and what to do about it.
enum AsyncAdvice {
  private static let notableShare = 0.02
  private static let fewestStacks: Int64 = 10

  /// As the recorder counted them, the most first.
  static func counts(in runs: [Run]) -> [(cause: AsyncCause, count: Int64)] {
    AsyncCause.allCases.map { cause in
      (cause, runs.reduce(0) { min($0 + ($1.eventCounts[cause.countKey] ?? 0), Limits.totalWeight) })
    }.filter { $0.1 > 0 }.sorted { $0.1 > $1.1 }
  }

  static func advice(for quality: Quality, series: Series, in session: Session) -> String? {
    let lacking = share(quality.async, of: quality.samples)
    guard lacking > notableShare, quality.async >= fewestStacks, let reason = reason(for: series, in: session.runs)
    else { return nil }
    return "\(lacking.percentage) of the stacks have \(Function.async.name) in place of callers: \(reason)"
  }

  /// Nil where a warning of the run has it.
  private static func reason(for series: Series, in runs: [Run]) -> String? {
    let readings = Set(runs.compactMap(\.swiftReading))
    switch counts(in: runs).first?.cause {
    case nil where runs.allSatisfy(\.isImported): return "an import does not have them. Record with Shark."
    case nil where runs.contains { $0.settings["runtime-frames"] != nil }: return "the run had --runtime-frames=false."
    case nil where runs.contains { $0.pythonReading != nil }:
      return "in a process that also runs Python, only Python's frames are read."
    case nil: return nil
    case .tooDeep: return "their tasks had over 1,000 async calls under way, which is more than Shark reads."
    case .broken:
      return
        "their tasks' memory did not hold together, as when SWIFT_DEBUG_ENABLE_TASK_SLAB_ALLOCATOR turns slabs off."
    case .runningParent:
      return
        "their parent task was running the function that made them, and had no sample while they lived. Only that function is missing."
    case .notRead where readings.contains(.checked) && series.kind != .timeSamples && series.traceKind != .threadStates:
      return "without root, only the timer's samples and blocked threads have theirs read. Record with sudo."
    case .notRead where readings.contains(.checked):
      return
        "without root, Shark must preempt a thread right after its sample, which often fails on a busy machine and "
        + "before Linux 6.12. Record with sudo."
    case .notRead where readings.contains(.agent):
      return
        "Swift's runtime was loaded with dlopen or is hidden inside a library, or SWIFT_DEBUG_ENABLE_TASK_SLAB_ALLOCATOR is set."
    case .notRead: return "they came before the recorder had found Swift's runtime, or faster than it took them."
    }
  }
}
