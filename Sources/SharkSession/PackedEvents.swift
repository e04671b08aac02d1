import SharkModel
import SharkSystem

/// Events as a file would hold them, at a few bytes each, for keeping many in memory.
package struct PackedEvents: Sendable {
  private enum Storage {
    case compressed([UInt8], size: Int, weightCount: Int, detailCount: Int)
    case plain(EventTable)
  }

  private let storage: Storage

  /// Fewer would take more room packed.
  private static let fewestPacked = 64
  private static let fastestLevel: Int32 = 1

  package init(_ table: EventTable, zstd: Zstandard) {
    let payload = table.count < Self.fewestPacked ? [] : EventChunk.encode(table, series: SeriesID(0))
    guard !payload.isEmpty, let bytes = zstd.compress(payload, level: Self.fastestLevel) else {
      storage = .plain(table)
      return
    }
    // The compressor's buffer has room for the worst case.
    storage = .compressed(
      bytes.withUnsafeBufferPointer { Array($0) }, size: payload.count, weightCount: table.weights.count,
      detailCount: table.details.count)
  }

  package var unpacked: EventTable {
    switch storage {
    case .plain(let table): return table
    case .compressed(let bytes, let size, let weightCount, let detailCount):
      let shape = Series(
        name: "", kind: .plain, columns: Array(repeating: .count, count: weightCount),
        details: Array(repeating: .size, count: detailCount))
      guard let payload = Zstandard().decompress(bytes, size: size),
        let table = try? payload.reading({ try EventChunk.decode($0, of: shape, .all, in: .trusting) })
      else { preconditionFailure("events that were packed in memory do not unpack") }
      return table
    }
  }
}
