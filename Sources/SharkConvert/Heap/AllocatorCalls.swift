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

  /// Calls whose block could not be told.
  package private(set) var unreadCount: Int64 = 0
  private let probes: [UInt64: Allocator.Probe]
  private let registers: RegisterSet
  private let writer: HeapWriter
  private let builder: StackBuilder
  private var stacks: ArraySlice<(time: Nanoseconds, batch: RecordBatch, index: Int)> = []
  /// The calls under way. Only the outermost is the program's: `realloc` calls `malloc` and `free`.
  private var calls: [Call] = []
  private var latestBlock: UInt64 = 0

  /// What a call pushes, and its return pops.
  private var returnAddressSize: UInt64 { registers.hasLinkRegister ? 0 : 8 }
  /// No address space is this large, so such a call has failed.
  private static let impossibleSize: UInt64 = 1 << 47

  /// The keys of `probes` are the IDs of their events.
  package init(probes: [UInt64: Allocator.Probe], of allocator: Allocator, writer: HeapWriter, stacks: StackBuilder) {
    self.probes = probes
    self.writer = writer
    registers = allocator.registers
    builder = stacks
  }

  package func addStacks(_ batch: RecordBatch) {
    for (index, entry) in batch.entries.enumerated() where entry.kind == .sample {
      stacks.append((entry.time, batch, index))
    }
  }

  /// After a loss or an `exec`, what was under way will not be seen to end.
  package func abandonCalls() { calls = [] }

  package func handle(_ sample: PerfSample, of record: PerfRecord, by thread: HeapThread) {
    let raw = RawSample(sample, registers: registers)
    guard let probe = probes[record.eventID], let stackPointer = raw.registers[.stackPointer] else { return }
    guard probe.place == .entry else {
      // A tail call returns twice, from the same height.
      let height = stackPointer &- returnAddressSize
      while let last = calls.last, last.stackPointer < height { calls.removeLast() }
      guard calls.last?.stackPointer == height, let call = calls.popLast(), calls.isEmpty else { return }
      return finish(call, raw, by: thread, at: record.time)
    }
    while let last = calls.last, last.stackPointer < stackPointer { calls.removeLast() }
    let arguments = registers.arguments.map { raw.registers[$0] ?? 0 }
    if calls.isEmpty && arguments[0] != 0 {
      let isTemporary = arguments[0] == latestBlock
      switch probe.shape {
      case .release: writer.release(arguments[0], in: thread.heap, isTemporary: isTemporary, at: record.time)
      case .resize: writer.beginResizing(arguments[0], by: thread, isTemporary: isTemporary)
      default: break
      }
    }
    guard probe.shape != .release else { return }
    calls.append(Call(shape: probe.shape, arguments: arguments, stackPointer: stackPointer, time: record.time))
  }

  private func finish(_ call: Call, _ exit: RawSample, by thread: HeapThread, at time: Nanoseconds) {
    var block = exit.registers[registers.result] ?? 0
    var size = call.arguments[call.shape == .size ? 0 : 1]
    if call.shape == .product { size &*= call.arguments[0] }
    if call.shape == .resize { writer.endResizing(by: thread, hasFailed: block == 0 && size != 0, at: time) }
    if call.shape == .throughPointer {
      guard UInt32(truncatingIfNeeded: block) == 0 else { return }
      // Later, the memory could hold another block, so a result that is not in the copy is lost.
      let copy = StackCopy(start: call.stackPointer &+ returnAddressSize, bytes: exit.stack)
      guard let found = copy[call.arguments[0]] else {
        unreadCount += 1
        return
      }
      block = found
      size = call.arguments[2]
    }
    let own = stacks.prefix { $0.time <= time }
    stacks.removeFirst(own.count)
    guard block != 0, size < Self.impossibleSize else { return }
    latestBlock = block
    var sample = exit
    if let (_, batch, index) = own.last(where: { $0.time > call.time }), case .sample(let whole) = batch[index]?.body {
      sample = RawSample(whole, registers: registers)
    }
    sample.hasJustReturned = true
    let stack = withExtendedLifetime(own) { writer.isOpen ? builder.stack(of: sample, in: thread.entry) : .absent }
    writer.allocate(block, size: Int64(size), stack: stack, by: thread, at: time)
  }
}
