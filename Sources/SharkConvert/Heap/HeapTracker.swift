import Glibc
import SharkModel

/// The heap of one process, from one `exec` to the next.
package final class ProcessHeap {
  fileprivate var blocks = BlockTable()
  /// Nodes by their parent and return address, which spares most lookups of a frame.
  var shortcuts: [(parent: StackID, node: StackID, address: UInt64)] = []
  var shortcutsAreOf = (segment: -1, space: -1)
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
  let id: ThreadID
  let space: AddressSpace
  package let heap: ProcessHeap
  /// The block that it is resizing, whose address another thread may get before that call has returned.
  fileprivate var resizing: (block: BlockTable.Block, isTemporary: Bool)?
  /// The return addresses of its latest stack, from the root, and the nodes of as many as are known.
  var frames: [(address: UInt64, node: StackID)] = []
  var knownCount = 0
  var nodesAreOf = (segment: -1, space: -1)

  init(_ entry: TaskTable.Entry, heap: ProcessHeap) {
    (self.entry, self.heap, id, space) = (entry, heap, entry.thread.id, entry.process.space)
  }

  /// Keeps the outermost `depth` frames of its stack, or none where it has fewer, and returns whether it had them.
  @discardableResult
  package func keepFrames(_ depth: Int) -> Bool {
    let kept = depth <= frames.count ? depth : 0
    if kept < frames.count { frames.removeLast(frames.count - kept) }
    knownCount = min(knownCount, kept)
    return kept == depth
  }

  /// Adds `count` return addresses after the outermost `depth`.
  package func setFrames(_ addresses: (UInt64, UInt64, UInt64), count: Int, after depth: Int) {
    guard keepFrames(depth) else { return }
    frames.append((addresses.0, .absent))
    if count > 1 { frames.append((addresses.1, .absent)) }
    if count > 2 { frames.append((addresses.2, .absent)) }
  }
}

/// Pairs allocations with their releases. It holds only the live blocks and the rows since the last update: a block that
/// outlives its row's update gets a release of its own.
package final class HeapTracker {
  private struct Row {
    let thread: ThreadID
    let stack: StackID
    let time: Int64
    let size: Int64
    let weight: Int64
    let bytes: Int64
    let className: Int64
    var lifetime: Int64 = -1
    var isTemporary = false
  }

  /// Events are dropped while this is false, as during a delay.
  package var isOn = true
  var isKeeping = true
  /// Releases after this are not part of the recording.
  package var deadline = Nanoseconds.never
  private(set) var count = 0
  private let origin: Nanoseconds
  private let limit: Int
  private let sampleBytes: Int64
  private let isOfObjects: Bool
  private var rows: [Row] = []
  private var releases = Series.releases.events
  /// What rounding has left out of the sampled counts so far.
  private var countOwed = 0.0

  /// A header and rounding, in glibc.
  private static let overhead: Int64 = 16

  init(origin: Nanoseconds, options: RecordingOptions) {
    (self.origin, limit, sampleBytes) = (origin, options.limit ?? .max, options.sampleBytes ?? 0)
    isOfObjects = options.java == .allocations
  }

  var isFull: Bool { rows.count + releases.threads.count >= 1 << 16 }
  var wantsStacks: Bool { isOn && isKeeping && count < limit }

  func allocate(
    _ address: UInt64, size: Int64, stack: StackID, by thread: HeapThread, at time: Nanoseconds,
    className: Int64 = .unknown
  ) {
    let (heap, time) = (thread.heap, thread.heap.tick(time))
    var (weight, bytes) = (Int64(1), size)
    if size < sampleBytes || isOfObjects {
      // A sample stands for the inverse of its chance. The JVM's samples fall at random on the bytes, like raindrops.
      let expected = Double(max(1, size)) / Double(sampleBytes)
      let chance = isOfObjects ? -expm1(-expected) : expected
      bytes = Int64((Double(size) / chance).rounded())
      countOwed += 1 / chance
      weight = Int64(countOwed)
      countOwed -= Double(weight)
    }
    var block = BlockTable.Block(address: address, bytes: bytes + weight * Self.overhead, thread: thread.id)
    if wantsStacks {
      block.serial = Int64(count)
      count += 1
      rows.append(
        Row(
          thread: block.thread, stack: stack, time: max(0, (time - origin).count), size: size, weight: weight,
          bytes: bytes, className: className))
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
    if hasFailed {
      _ = thread.heap.blocks.insert(block)
    } else {
      end(block, in: thread.heap, isTemporary: isTemporary, at: thread.heap.tick(time))
    }
  }

  /// An `exec` takes the whole heap with it, which is no leak.
  package func releaseAll(in heap: ProcessHeap, at time: Nanoseconds) {
    let time = heap.tick(time)
    for block in exchange(&heap.blocks, with: BlockTable()).blocks {
      end(block, in: heap, isTemporary: false, at: time)
    }
  }

  /// A collector finds an object some time after it became garbage, so one that it finds after the deadline counts too.
  package func collect(_ serial: UInt64, in heap: ProcessHeap, at time: Nanoseconds) {
    guard let block = heap.blocks.remove(serial) else { return }
    end(block, in: heap, isTemporary: false, at: min(heap.tick(time), deadline))
  }

  package func collectAll(in heap: ProcessHeap, at time: Nanoseconds, except isLive: (UInt64) -> Bool) {
    for serial in Array(heap.blocks.blocks.map(\.address)).sorted() where !isLive(serial) {
      collect(serial, in: heap, at: time)
    }
  }

  private func end(_ block: BlockTable.Block, in heap: ProcessHeap, isTemporary: Bool, at time: Nanoseconds) {
    heap.liveBytes &-= block.bytes
    guard block.serial >= 0, time <= deadline, count < limit else { return }
    let (row, elapsed) = (Int(block.serial) - (count - rows.count), max(0, (time - origin).count))
    if row >= 0 {
      (rows[row].lifetime, rows[row].isTemporary) = (max(0, elapsed - rows[row].time), isTemporary)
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
    var table = Series.allocations.events
    (table.threads, table.stacks) = (rows.map { $0.thread }, rows.map { $0.stack })
    (table.times, table.durations) = (rows.map { $0.time }, rows.map { $0.lifetime })
    table.weights = [
      rows.map { $0.weight }, rows.map { $0.isTemporary ? $0.weight : 0 }, rows.map { $0.bytes },
    ]
    table.details = [rows.map { $0.size }, Array(Int64(count - rows.count)..<Int64(count))]
    if isOfObjects { table.details.insert(rows.map { $0.className }, at: 1) }
    update.events += [(SeriesID(0), table), (SeriesID(1), exchange(&releases, with: Series.releases.events))]
    rows.removeAll(keepingCapacity: true)
  }
}
