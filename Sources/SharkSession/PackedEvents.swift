import SharkModel
import SharkSystem

/// Events as a file would hold them, at a few bytes each, for keeping many in memory.
package struct PackedEvents: Sendable {
  private enum Storage {
    case compressed(size: Int, weightCount: Int, detailCount: Int)
    case plain(EventTable)
  }

  private let storage: Storage
  private var bytes: [UInt8] = []

  /// Fewer would take more room packed.
  private static let fewestPacked = 64
  private static let fastestLevel: Int32 = 1

  package init(_ table: EventTable, zstd: Zstandard) {
    let payload = table.count < Self.fewestPacked ? [] : EventChunk.encode(table, series: SeriesID(0))
    guard !payload.isEmpty, let bytes = zstd.compress(payload, level: Self.fastestLevel) else {
      storage = .plain(table)
      return
    }
    storage = .compressed(size: payload.count, weightCount: table.weights.count, detailCount: table.details.count)
    // The compressor's buffer has room for the worst case.
    self.bytes = bytes.withUnsafeBufferPointer { Array($0) }
  }

  package var unpacked: EventTable { unpacked(from: bytes) }

  /// For keeping them elsewhere, until `unpacked(from:)` needs them.
  mutating func takeBytes() -> [UInt8] { exchange(&bytes, with: []) }

  func unpacked(from bytes: [UInt8]) -> EventTable {
    switch storage {
    case .plain(let table): return table
    case .compressed(let size, let weightCount, let detailCount):
      let shape = Series(
        name: "", kind: .plain, columns: Array(repeating: .count, count: weightCount),
        details: Array(repeating: .size, count: detailCount))
      guard let payload = Zstandard().decompress(bytes, size: size),
        let table = try? payload.reading({ try EventChunk.decode($0, of: shape, .all, in: .trusting) })
      else { preconditionFailure("events that were packed do not unpack") }
      return table
    }
  }
}
