import SharkModel

/// The records that a ring held, without the unused part of each stack copy. It never changes, so threads may share it.
package final class RecordBatch: @unchecked Sendable {
  /// What it takes to route a record and to put it in time order, without decoding it again.
  package struct Entry {
    package enum Kind: UInt8 { case sample, task, lost, other, malformed }

    fileprivate let start: UnsafeRawPointer
    package fileprivate(set) var time: Nanoseconds
    package let pid: Int32
    fileprivate let length: UInt16
    package let kind: Kind
  }

  package let entries: [Entry]
  /// Whether the ring may have been full.
  package let wasFull: Bool
  private let layout: RecordLayout
  private let blocks: [RecordArena.Block]

  /// Empties the ring; nil where it held nothing.
  package convenience init?(_ ring: RingBuffer, layout: RecordLayout, arena: RecordArena) {
    guard ring.waitingBytes > 0 else { return nil }
    self.init(layout: layout, arena: arena, records: ring.drain)
  }

  /// `records` hands over each record, aligned to 8, and returns whether any may have been dropped after them.
  package init(layout: RecordLayout, arena: RecordArena, records: ((UnsafeRawBufferPointer) -> Void) -> Bool) {
    var entries: [Entry] = []
    var blocks: [RecordArena.Block] = []
    wasFull = records { bytes in
      // A record that does not decode keeps its place, and is counted when it is routed.
      let record = try? layout.decode(bytes)
      let compaction = Compaction(of: bytes, decodedAs: record)
      let start = arena.allocate(compaction.length, holding: &blocks)
      compaction.copy(to: start)
      let time = record?.time ?? entries.last?.time ?? .zero
      // The kernel stamps a record of a loss after the record that it writes it in front of.
      if let last = entries.indices.last, entries[last].kind == .lost {
        entries[last].time = min(entries[last].time, time)
      }
      entries.append(
        Entry(
          start: start, time: time, pid: record?.task.pid ?? 0, length: UInt16(compaction.length),
          kind: Self.kind(of: record)))
    }
    self.entries = entries
    self.blocks = blocks
    self.layout = layout
  }

  private static func kind(of record: PerfRecord?) -> Entry.Kind {
    switch record?.body {
    case nil: .malformed
    case .sample: .sample
    case .task: .task
    case .lost: .lost
    default: .other
    }
  }

  /// Nil where it is malformed. A sample points into the batch, and must not outlive it.
  package subscript(index: Int) -> PerfRecord? {
    try? layout.decode(UnsafeRawBufferPointer(start: entries[index].start, count: Int(entries[index].length)))
  }
}
