import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The probes on one thread's allocator. The stacks have a ring of their own, which can overflow with no loss of counts
/// or sizes.
final class ProbedThread {
  let task: TaskID
  let allocator: Allocator
  let calls: AllocatorCalls
  /// What it allocates as; nil until its first call in each program.
  var heapThread: HeapThread?
  /// What the kernel has reported as dropped.
  var announcedLosses: Int64 = 0
  private let tracker: PerfEvent
  private let callProbes: [PerfEvent]
  private let stackProbes: [PerfEvent]
  private let callRing: RingBuffer
  private let stackRing: RingBuffer
  private var receivedCount: Int64 = 0

  init(
    _ task: TaskID, allocator: Allocator, ringSize: Int, fromExec: Bool, writer: HeapWriter, stacks: StackBuilder
  ) throws(SystemError) {
    self.task = task
    self.allocator = allocator
    callRing = try RingBuffer(thread: task.tid, size: ringSize)
    stackRing = try RingBuffer(thread: task.tid, size: ringSize)
    tracker = try PerfEvent(.tracker, on: .thread(task.tid), cpu: nil)
    try tracker.write(to: callRing)
    var opened: [(probe: Allocator.Probe, event: PerfEvent)] = []
    var probes: [UInt64: Allocator.Probe] = [:]
    for probe in allocator.probes {
      let event = try probe.event.open(on: task.tid, untilExec: fromExec)
      try event.write(to: probe.place == .exitWithStack ? stackRing : callRing)
      probes[try event.identifier()] = probe
      opened.append((probe, event))
    }
    callProbes = opened.filter { $0.probe.place != .exitWithStack }.map(\.event)
    stackProbes = opened.filter { $0.probe.place == .exitWithStack }.map(\.event)
    calls = AllocatorCalls(probes: probes, of: allocator, writer: writer, stacks: stacks)
    // Releases come on first, and then exits, so that no block is seen without its end.
    for (_, event) in opened.reversed() where !fromExec { try event.enable() }
  }

  /// The open files that one thread takes.
  static func descriptorCount(for allocator: Allocator) -> Int { allocator.probes.count + 3 }

  var events: [PerfEvent] { [tracker] + callProbes + stackProbes }

  /// Empties the rings, and returns the records of the calls.
  func receive(into arena: RecordArena) -> RecordBatch? {
    let records = RecordBatch(callRing, layout: allocator.callLayout, arena: arena)
    if let stacks = RecordBatch(stackRing, layout: allocator.stackLayout, arena: arena) { calls.addStacks(stacks) }
    receivedCount += Int64(records?.entries.count { $0.kind == .sample } ?? 0)
    return records
  }

  /// The hits that are missing, by the probes' own counts: a ring tells of a loss only with its next record, which may
  /// never come. Call it once the thread has ended or its probes are off, and its rings have been emptied.
  func countLosses() throws(SystemError) -> Int64 {
    var hits: Int64 = 0
    for event in callProbes { hits += try event.read().count }
    return max(announcedLosses, hits - receivedCount) + calls.unreadCount
  }
}
