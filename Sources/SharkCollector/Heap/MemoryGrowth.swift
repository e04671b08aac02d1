import SharkModel
import SharkSystem

/// How far a process's resident memory grew, to hold against the heap that was traced.
package struct MemoryGrowth {
  private var baseline: Int64?
  private var peak: Int64 = 0
  /// The most that it ever had resident, files included.
  package private(set) var highWater: Int64 = 0

  /// For where allocations cannot be traced.
  package static let advice = "To see where it touches new memory, record with: --config page-faults"
  /// Stacks, relocations and the agent itself take some memory in any program.
  private static let allowance: Int64 = 2 << 20

  package init() {}

  /// Takes the text of `/proc/PID/status`. `isNew` says that the process began during the recording, so that its peak did.
  package mutating func note(status: String, isNew: Bool) {
    func bytes(_ name: String) -> Int64? {
      status.field(name).flatMap { UInt32($0.prefix(while: \.isNumber)) }.map { Int64($0) << 10 }
    }
    guard let own = bytes("RssAnon") else { return }
    (baseline, highWater) = (baseline ?? own, max(highWater, bytes("VmHWM") ?? 0))
    peak = max(peak, own, isNew ? (bytes("VmHWM") ?? 0) - (bytes("RssFile") ?? 0) - (bytes("RssShmem") ?? 0) : 0)
  }

  package func add(to counts: inout [String: Int64], tracedPeak: Int64) {
    let growth = max(0, peak - (baseline ?? peak) - Self.allowance)
    counts[Run.residentGrowth, default: 0] += growth
    counts[Run.tracedGrowth, default: 0] += max(0, min(growth, tracedPeak))
  }
}
