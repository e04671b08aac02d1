import SharkPerf

/// A thread that starts while Shark attaches may both inherit events and be given its own. Only the first event to
/// speak for a thread on a CPU is listened to.
struct DuplicateFilter {
  /// False where the timers are CPU-wide, and so never doubled.
  let filtersSamples: Bool
  private var chosen: [Int32: [Int32: UInt64]] = [:]

  init(filtersSamples: Bool) { self.filtersSamples = filtersSamples }

  mutating func accepts(_ record: PerfRecord, isSample: Bool) -> Bool {
    if isSample && !filtersSamples { return true }
    let slot = record.cpu * 2 + (isSample ? 1 : 0)
    if let event = chosen[record.task.tid]?[slot] { return event == record.eventID }
    chosen[record.task.tid, default: [:]][slot] = record.eventID
    return true
  }

  mutating func forget(_ tid: Int32) { chosen[tid] = nil }
}
