import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The probes on one thread's allocator. The stacks have a ring of their own, which can overflow with no loss of counts
/// or sizes.
final class ProbedThread {
  let allocator: Allocator
  let calls: AllocatorCalls
  private(set) var events: [PerfEvent]
  private let rings: (calls: RingBuffer, stacks: RingBuffer)

  init(_ task: TaskID, allocator: Allocator, ringSize: Int, fromExec: Bool) throws(SystemError) {
    self.allocator = allocator
    rings = (try RingBuffer(thread: task.tid, size: ringSize), try RingBuffer(thread: task.tid, size: ringSize))
    let tracker = try PerfEvent(.tracker, on: .thread(task.tid), cpu: nil)
    try tracker.write(to: rings.calls)
    events = [tracker]
    var probes: [UInt64: Allocator.Probe] = [:]
    for probe in allocator.probes {
      let event = try probe.event.open(on: task.tid, untilExec: fromExec)
      try event.write(to: probe.place == .exitWithStack ? rings.stacks : rings.calls)
      probes[try event.identifier()] = probe
      events.append(event)
    }
    calls = AllocatorCalls(of: task, probes: probes)
    // Releases come on first, and then exits, so that no block is seen without its end.
    for event in events.dropFirst().reversed() where !fromExec { try event.enable() }
  }

  /// Empties the rings, and returns the records of the calls.
  func receive() -> RecordBatch? {
    let records = RecordBatch(rings.calls, layout: Allocator.callLayout)
    RecordBatch(rings.stacks, layout: Allocator.stackLayout).map(calls.addStacks)
    return records
  }
}
