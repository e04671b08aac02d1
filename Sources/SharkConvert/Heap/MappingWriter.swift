import SharkModel

/// The mappings that one process has made by itself.
package final class ProcessMappings {
  fileprivate struct Mapping {
    var range: Range<UInt64>
    var stack: StackID
    let backing: String
    /// The thread that made it, with this process's table of mappings as its heap.
    let maker: HeapThread
  }

  fileprivate let blocks = ProcessHeap()
  /// From the highest down, since the kernel hands out addresses in that order.
  fileprivate var live: [Mapping] = []
  /// What each thread's `mremap` has taken away, for the case that it fails.
  fileprivate var moving: [ThreadID: [Mapping]] = [:]

  package init() {}

  package var peakBytes: Int64 { blocks.peakBytes }

  /// The places of those that overlap `range`.
  fileprivate func places(in range: Range<UInt64>) -> Range<Int> {
    let first = live.partitionPoint { $0.range.lowerBound < range.upperBound }
    return first..<max(first, live.partitionPoint { $0.range.upperBound <= range.lowerBound })
  }
}

/// Writes mappings as blocks. Unlike a block, one can be unmapped in part: it then ends, and what is left counts as a new one
/// from the same stack, as after a `realloc`.
package final class MappingWriter: SeriesWriter {
  private let writer: HeapWriter
  private var processes: [ObjectIdentifier: ProcessMappings] = [:]

  package init(in pipeline: Pipeline) {
    writer = HeapWriter(.mappings, in: pipeline)
    pipeline.register(self)
  }

  let eventCount = 0

  func flush(into update: inout SessionUpdate, at time: Nanoseconds) {}

  func moveStacks(_ carry: (StackID) -> StackID) {
    for process in processes.values {
      for index in process.live.indices { process.live[index].stack = carry(process.live[index].stack) }
      process.moving = process.moving.mapValues { mappings in
        mappings.map { .init(range: $0.range, stack: carry($0.stack), backing: $0.backing, maker: $0.maker) }
      }
    }
  }

  /// It replaces whatever it overlaps. With no `backing`, it is the result of the thread's `mremap`.
  package func map(
    _ range: Range<UInt64>, backing: String?, stack: StackID, by thread: HeapThread, in process: ProcessMappings,
    at time: Nanoseconds
  ) {
    processes[ObjectIdentifier(process)] = process
    let moved = backing == nil ? process.moving.removeValue(forKey: thread.id)?.first : nil
    unmap(range, in: process, at: time)
    let mapping = ProcessMappings.Mapping(
      range: range, stack: stack, backing: backing ?? moved?.backing ?? "unknown",
      maker: HeapThread(thread.entry, heap: process.blocks))
    add(mapping, to: process, at: time)
  }

  /// With `mover`, that thread is about to call `mremap`.
  package func unmap(
    _ range: Range<UInt64>, in process: ProcessMappings, mover: HeapThread? = nil, at time: Nanoseconds
  ) {
    let places = range.isEmpty ? 0..<0 : process.places(in: range)
    var ended = Array(process.live[places])
    process.live.removeSubrange(places)
    for (index, old) in ended.enumerated() {
      writer.release(old.range.lowerBound, in: process.blocks, isTemporary: false, at: time)
      let gone = old.range.clamped(to: range)
      ended[index].range = gone
      for rest in [old.range.lowerBound..<gone.lowerBound, gone.upperBound..<old.range.upperBound] where !rest.isEmpty {
        var piece = old
        piece.range = rest
        add(piece, to: process, at: time)
      }
    }
    if let mover { process.moving[mover.id] = ended }
  }

  /// The thread's `mremap` has failed.
  package func undoMove(by thread: HeapThread, in process: ProcessMappings, at time: Nanoseconds) {
    for mapping in process.moving.removeValue(forKey: thread.id) ?? [] where process.places(in: mapping.range).isEmpty {
      add(mapping, to: process, at: time)
    }
  }

  /// An `exec` takes them all with it, which is no leak.
  package func end(_ process: ProcessMappings, byExec: Bool, at time: Nanoseconds) {
    if byExec { writer.releaseAll(in: process.blocks, at: time) }
    processes[ObjectIdentifier(process)] = nil
  }

  private func add(_ mapping: ProcessMappings.Mapping, to process: ProcessMappings, at time: Nanoseconds) {
    process.live.insert(mapping, at: process.places(in: mapping.range).lowerBound)
    writer.allocate(
      mapping.range.lowerBound, size: Int64(mapping.range.upperBound - mapping.range.lowerBound),
      className: mapping.backing, stack: mapping.stack, by: mapping.maker, at: time)
  }
}
