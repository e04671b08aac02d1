import SharkModel
import SharkPerf
import SharkUnwind

/// Pairs each call of the allocator by one thread with its return, and with its stack if that arrived.
package final class AllocatorCalls {
  private struct Call {
    let shape: Allocator.Shape
    let arguments: [UInt64]
    let stackPointer: UInt64
    let time: Nanoseconds
  }

  package private(set) var lostCount: Int64 = 0
  private let task: TaskID
  private let probes: [UInt64: Allocator.Probe]
  private var stacks: ArraySlice<(time: Nanoseconds, batch: RecordBatch, index: Int)> = []
  /// The calls under way. Only the outermost is the program's: `realloc` calls `malloc` and `free`.
  private var calls: [Call] = []
  private var latestBlock: UInt64 = 0
  private var state: HeapThread?

  /// The keys of `probes` are the IDs of their events.
  package init(of task: TaskID, probes: [UInt64: Allocator.Probe]) { (self.task, self.probes) = (task, probes) }

  package func addStacks(_ batch: RecordBatch) {
    for index in batch.indices {
      batch.decode(index) { if case .sample = $0.body { stacks.append(($0.time, batch, index)) } }
    }
  }

  /// What was under way may have ended in the gap.
  package func noteLoss(of count: Int64) { (lostCount, calls) = (lostCount + count, []) }

  package func handle(_ sample: PerfSample, of record: PerfRecord, in heap: ProcessHeap, converter: Converter) {
    let registers = Registers(perfValues: sample.registers, mask: sample.registerMask)
    guard let probe = probes[record.eventID], let tracker = converter.heap, let stackPointer = registers[.stackPointer]
    else { return }
    let thread = state.flatMap { $0.heap === heap ? $0 : nil } ?? converter.thread(task, of: heap, at: record.time)
    state = thread
    guard probe.place == .entry else {
      // The return has popped its address. A tail call returns twice, from the same height.
      while let last = calls.last, last.stackPointer &+ 8 < stackPointer { calls.removeLast() }
      guard calls.last?.stackPointer == stackPointer &- 8, let call = calls.popLast(), calls.isEmpty else { return }
      return finish(call, sample, result: registers[.result] ?? 0, by: thread, at: record.time, converter)
    }
    while let last = calls.last, last.stackPointer < stackPointer { calls.removeLast() }
    let arguments = Register.arguments.map { registers[$0] ?? 0 }
    if calls.isEmpty && arguments[0] != 0 && (probe.shape == .release || probe.shape == .resize) {
      let isTemporary = arguments[0] == latestBlock
      if probe.shape == .release {
        tracker.release(arguments[0], in: heap, isTemporary: isTemporary, at: record.time)
      } else {
        tracker.beginResizing(arguments[0], by: thread, isTemporary: isTemporary)
      }
    }
    if probe.shape != .release {
      calls.append(Call(shape: probe.shape, arguments: arguments, stackPointer: stackPointer, time: record.time))
    }
  }

  private func finish(
    _ call: Call, _ sample: PerfSample, result: UInt64, by thread: HeapThread, at time: Nanoseconds,
    _ converter: Converter
  ) {
    var (block, size) = (result, call.arguments[call.shape == .size ? 0 : 1])
    if call.shape == .product { size &*= call.arguments[0] }
    if call.shape == .resize { converter.heap?.endResizing(by: thread, hasFailed: block == 0 && size != 0, at: time) }
    if call.shape == .throughPointer {
      guard result & 0xFFFF_FFFF == 0 else { return }
      // Later, the memory could hold another block, so a result that is not in the copy is lost.
      guard let found = StackCopy(start: call.stackPointer &+ 8, bytes: sample.stack)[call.arguments[0]] else {
        lostCount += 1
        return
      }
      (block, size) = (found, call.arguments[2])
    }
    let own = stacks.prefix { $0.time <= time }
    stacks.removeFirst(own.count)
    guard block != 0, size < 1 << 47 else { return }
    latestBlock = block
    guard let (_, batch, index) = own.last(where: { $0.time > call.time }) else {
      return converter.allocate(block, size: Int64(size), by: thread, at: time, sample: sample)
    }
    batch.decode(index) {
      guard case .sample(let whole) = $0.body else { return }
      converter.allocate(block, size: Int64(size), by: thread, at: time, sample: whole)
    }
  }
}
