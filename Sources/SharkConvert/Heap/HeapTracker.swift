import SharkModel

/// The heap of one process, from one `exec` to the next.
package final class ProcessHeap {
  fileprivate var blocks = BlockTable()
  private var clock = Nanoseconds.zero
  fileprivate var liveBytes: Int64 = 0
  /// With what an allocator needs beside each block.
  package fileprivate(set) var peakBytes: Int64 = 0

  package init() {}

  /// Threads stamp their events a moment before they queue them. The queue's order is the true one, so times follow it.
  fileprivate func tick(_ time: Nanoseconds) -> Nanoseconds {
    clock = max(time, clock + Nanoseconds(1))
    return clock
  }
}

/// A thread that allocates.
package final class HeapThread {
  let entry: TaskTable.Entry
  package let heap: ProcessHeap
  /// The block that it is resizing, whose address another thread may get before that call has returned.
  fileprivate var resizing: (block: BlockTable.Block, isTemporary: Bool)?
  /// The return addresses of its latest stack, from the root, and the nodes of as many as are known.
  package var addresses: [UInt64] = []
  var nodes: [StackID] = []
  var nodesAreOf = (segment: -1, space: -1)

  init(_ entry: TaskTable.Entry, heap: ProcessHeap) { (self.entry, self.heap) = (entry, heap) }

  /// Drops all but the outermost `count` frames of its stack.
  package func keepFrames(_ count: Int) {
    addresses.removeLast(max(0, addresses.count - count))
    nodes.removeLast(max(0, nodes.count - count))
  }
}

/// Pairs allocations with their releases. It holds only the live blocks and the rows since the last update: a block that
/// outlives its row's update gets a release of its own.
package final class HeapTracker {
  /// Events are dropped while this is false, as during a delay.
  package var isOn = true
  var isKeeping = true
  /// Releases after this are not part of the recording.
  package var deadline = Nanoseconds.never
  private(set) var count = 0
  private let origin: Nanoseconds
  private let limit: Int
  private let sampleBytes: Int64
  private var rows = Series.allocations.events
  private var releases = Series.releases.events
  /// What rounding has left out of the sampled counts so far.
  private var countOwed = 0.0

  /// A header and rounding, in glibc.
  private static let overhead: Int64 = 16

  init(origin: Nanoseconds, options: RecordingOptions) {
    (self.origin, limit, sampleBytes) = (origin, options.limit ?? .max, options.sampleBytes ?? 0)
  }

  var isFull: Bool { rows.count + releases.count >= 1 << 17 }
  var wantsStacks: Bool { isOn && isKeeping && count < limit }

  func allocate(_ address: UInt64, size: Int64, stack: StackID, by thread: HeapThread, at time: Nanoseconds) {
    let (heap, time) = (thread.heap, thread.heap.tick(time))
    // A block was sampled with the chance size / sampleBytes, so it stands for the inverse of that.
    var (bytes, weight) = (size, Int64(1))
    if size < sampleBytes {
      countOwed += Double(sampleBytes) / Double(max(1, size))
      (bytes, weight) = (size == 0 ? 0 : sampleBytes, Int64(countOwed))
      countOwed -= Double(weight)
    }
    var block = BlockTable.Block(address: address, bytes: bytes + weight * Self.overhead, thread: thread.entry.thread.id)
    if wantsStacks {
      block.serial = Int64(count)
      count += 1
      rows.threads.append(block.thread)
      rows.stacks.append(stack)
      rows.times.append(max(0, (time - origin).count))
      rows.durations.append(-1)
      rows.weights[0].append(weight)
      rows.weights[1].append(0)
      rows.weights[2].append(bytes)
      rows.details[0].append(size)
      rows.details[1].append(block.serial)
    }
    if let old = heap.blocks.insert(block) { end(old, in: heap, isTemporary: false, at: time) }
    heap.liveBytes &+= block.bytes
    heap.peakBytes = max(heap.peakBytes, heap.liveBytes)
  }

  /// An address that is not known is of a block from before the recording, or from before a fork.
  package func release(_ address: UInt64, in heap: ProcessHeap, isTemporary: Bool, at time: Nanoseconds) {
    if let block = heap.blocks.remove(address) { end(block, in: heap, isTemporary: isTemporary, at: heap.tick(time)) }
  }

  package func beginResizing(_ address: UInt64, by thread: HeapThread, isTemporary: Bool) {
    thread.resizing = thread.heap.blocks.remove(address).map { ($0, isTemporary) }
  }

  /// A `realloc` that fails leaves its block as it was. The new block of one that succeeds is an allocation.
  package func endResizing(by thread: HeapThread, hasFailed: Bool, at time: Nanoseconds) {
    guard let (block, isTemporary) = thread.resizing.take() else { return }
    if hasFailed { _ = thread.heap.blocks.insert(block) } else { end(block, in: thread.heap, isTemporary: isTemporary, at: thread.heap.tick(time)) }
  }

  /// An `exec` takes the whole heap with it, which is no leak.
  package func releaseAll(in heap: ProcessHeap, at time: Nanoseconds) {
    let time = heap.tick(time)
    for block in exchange(&heap.blocks, with: BlockTable()).blocks { end(block, in: heap, isTemporary: false, at: time) }
  }

  private func end(_ block: BlockTable.Block, in heap: ProcessHeap, isTemporary: Bool, at time: Nanoseconds) {
    heap.liveBytes &-= block.bytes
    guard block.serial >= 0, time <= deadline, count < limit else { return }
    let (row, elapsed) = (Int(block.serial) - (count - rows.count), max(0, (time - origin).count))
    if row >= 0 {
      rows.durations[row] = max(0, elapsed - rows.times[row])
      if isTemporary { rows.weights[1][row] = rows.weights[0][row] }
      return
    }
    releases.threads.append(block.thread)
    releases.stacks.append(.absent)
    releases.times.append(elapsed)
    releases.weights[0].append(isTemporary ? 1 : 0)
    releases.details[0].append(block.serial)
  }

  /// Its two series are the recording's first.
  func flush(into update: inout SessionUpdate) {
    update.events += [
      (SeriesID(0), exchange(&rows, with: Series.allocations.events)),
      (SeriesID(1), exchange(&releases, with: Series.releases.events)),
    ]
  }
}
