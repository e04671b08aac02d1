import SharkPerf

/// A thread that starts while Shark attaches may both inherit events and be given its own. Only the first event of a
/// kind to speak for a thread on a CPU is listened to.
struct DuplicateFilter {
  private var chosen: [Int32: [Int: UInt64]] = [:]

  mutating func accepts(_ record: PerfRecord, kind: Int) -> Bool {
    let slot = Int(record.cpu) << 16 | kind
    if let event = chosen[record.task.tid]?[slot] { return event == record.eventID }
    chosen[record.task.tid, default: [:]][slot] = record.eventID
    return true
  }

  mutating func forget(_ tid: Int32) { chosen[tid] = nil }
}
