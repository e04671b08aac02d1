import Glibc
import SharkModel

/// Writes allocations, paired with their releases. It holds only the live blocks and the rows since the last update: a
/// block that outlives its row's update gets a release of its own.
package final class HeapWriter: SeriesWriter {
  /// Which allocations its source reports.
  package enum Selection {
    case all
    /// A block smaller than `bytes` is reported with the chance of its size over that.
    case blocks(per: Int64)
    /// A JVM's objects. Its samples fall at random on the bytes, one in this many on average.
    case objects(per: Int64)
    /// All of a program's own mappings. They are a series beside its allocations, and are not counted with those.
    case mappings
  }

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

  private struct Release {
    let thread: ThreadID
    let time: Int64
    let serial: Int64
    var isTemporary = false
    var isRuntimeBuffer = false
  }

  var eventCount: Int { series.kind == .mappings ? 0 : rowCount }
  private var rowCount = 0
  private let selection: Selection
  private let series: Series
  private let allocationsID: SeriesID
  private let releasesID: SeriesID
  private let origin: Nanoseconds
  private let admission: Admission
  private let catalog: SeriesCatalog
  private var rows: [Row] = []
  private var releases: [Release] = []
  /// What rounding has left out of the sampled counts so far.
  private var countOwed = 0.0

  /// A header and rounding, in glibc.
  private static let overhead: Int64 = 16
  private static let rowLimit = 1 << 16

  package init(_ selection: Selection, in pipeline: Pipeline) {
    self.selection = selection
    series =
      switch selection {
      case .objects: .objects
      case .mappings: .mappings
      case .all, .blocks: .allocations
      }
    allocationsID = pipeline.catalog.declare(series)
    releasesID = pipeline.catalog.declare(series.kind == .mappings ? .unmappings : .releases)
    origin = pipeline.origin
    admission = pipeline.admission
    catalog = pipeline.catalog
    pipeline.register(self)
  }

  var isFull: Bool { rows.count + releases.count >= Self.rowLimit }

  /// Whether an allocation would get a row. Asking first saves making its stack.
  package var isOpen: Bool { admission.isOpen }

  /// A block that gets no row is still followed, for the peak of its heap.
  package func allocate(
    _ address: UInt64, size: Int64, className: String? = nil, stack: StackID, by thread: HeapThread,
    at time: Nanoseconds
  ) {
    let heap = thread.heap
    let time = heap.tick(time)
    let (weight, bytes) = weights(ofSize: size)
    var block = BlockTable.Block(address: address, bytes: bytes + weight * Self.overhead, thread: thread.id)
    if admission.isOpen {
      block.serial = Int64(rowCount)
      rowCount += 1
      if series.kind != .mappings { admission.spend(1) }
      rows.append(
        Row(
          thread: thread.id, stack: stack, time: max(0, (time - origin).count), size: size, weight: weight,
          bytes: bytes, className: className.map(catalog.text) ?? .unknown))
    }
    if let old = heap.blocks.insert(block) { end(old, in: heap, isTemporary: false, at: time) }
    heap.liveBytes &+= block.bytes
    heap.peakBytes = max(heap.peakBytes, heap.liveBytes)
  }

  /// An address that is not known is of a block from before the recording, or from before a fork.
  package func release(_ address: UInt64, in heap: ProcessHeap, isTemporary: Bool, at time: Nanoseconds) {
    guard let block = heap.blocks.remove(address) else { return }
    end(block, in: heap, isTemporary: isTemporary, at: heap.tick(time))
  }

  /// The block is never freed, and is no leak.
  package func markAsRuntimeBuffer(_ address: UInt64, in heap: ProcessHeap, at time: Nanoseconds) {
    guard let block = heap.blocks.remove(address), block.serial >= 0, !admission.isOver else { return }
    let elapsed = max(0, (heap.tick(time) - origin).count)
    releases.append(Release(thread: block.thread, time: elapsed, serial: block.serial, isRuntimeBuffer: true))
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
    heap.liveBytes &-= block.bytes
    guard !admission.hasReachedLimit else { return }
    write(endOf: block, isTemporary: false, at: min(heap.tick(time), admission.deadline))
  }

  package func collectAll(in heap: ProcessHeap, at time: Nanoseconds, except isLive: (UInt64) -> Bool) {
    for serial in Array(heap.blocks.blocks.map(\.address)).sorted() where !isLive(serial) {
      collect(serial, in: heap, at: time)
    }
  }

  /// A sample stands for the inverse of its chance.
  private func weights(ofSize size: Int64) -> (count: Int64, bytes: Int64) {
    let chance: Double
    switch selection {
    case .blocks(let bytes) where size < bytes: chance = Double(max(1, size)) / Double(bytes)
    case .objects(let bytes): chance = -expm1(-Double(max(1, size)) / Double(bytes))
    case .all, .blocks, .mappings: return (1, size)
    }
    countOwed += 1 / chance
    let count = Int64(countOwed)
    countOwed -= Double(count)
    return (count, Int64((Double(size) / chance).rounded()))
  }

  private func end(_ block: BlockTable.Block, in heap: ProcessHeap, isTemporary: Bool, at time: Nanoseconds) {
    heap.liveBytes &-= block.bytes
    if !admission.isOver { write(endOf: block, isTemporary: isTemporary, at: time) }
  }

  private func write(endOf block: BlockTable.Block, isTemporary: Bool, at time: Nanoseconds) {
    guard block.serial >= 0 else { return }
    let row = Int(block.serial) - (rowCount - rows.count)
    let elapsed = max(0, (time - origin).count)
    if row >= 0 {
      rows[row].lifetime = max(0, elapsed - rows[row].time)
      rows[row].isTemporary = isTemporary
    } else {
      releases.append(Release(thread: block.thread, time: elapsed, serial: block.serial, isTemporary: isTemporary))
    }
  }

  func flush(into update: inout SessionUpdate, at time: Nanoseconds) {
    update.events += [(allocationsID, allocationTable), (releasesID, releaseTable)]
    rows.removeAll(keepingCapacity: true)
    releases.removeAll(keepingCapacity: true)
  }

  private var allocationTable: EventTable {
    var table = series.events
    table.threads = rows.map { $0.thread }
    table.stacks = rows.map { $0.stack }
    table.times = rows.map { $0.time }
    table.durations = rows.map { $0.lifetime }
    table.weights = series.columns.map { column in
      switch column {
      case .count: rows.map { $0.weight }
      case .temporary: rows.map { $0.isTemporary ? $0.weight : 0 }
      default: rows.map { $0.bytes }
      }
    }
    table.details = series.details.map { detail in
      switch detail {
      case .size: rows.map { $0.size }
      case .name, .backing: rows.map { $0.className }
      default: Array(Int64(rowCount - rows.count)..<Int64(rowCount))
      }
    }
    return table
  }

  private var releaseTable: EventTable {
    var table = Series.releases.events
    table.threads = releases.map { $0.thread }
    table.stacks = releases.map { _ in .absent }
    table.times = releases.map { $0.time }
    table.weights = [releases.map { $0.isTemporary ? 1 : 0 }]
    table.details = [releases.map { $0.serial }, releases.map { $0.isRuntimeBuffer ? 1 : 0 }]
    return table
  }
}
