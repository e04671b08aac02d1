import SharkModel
import SharkSystem
import Synchronization

/// Keeps events for later, compressed, and in a temporary file once they are many.
package final class EventShelf: Sendable {
  private let state = Mutex((buckets: ByteBuckets(), count: 0))

  package init() {}

  /// Returns the way to get them back.
  package func put(_ table: EventTable, zstd: Zstandard) throws(Failure) -> @Sendable () throws(Failure) -> EventTable {
    var packed = PackedEvents(table, zstd: zstd)
    let bytes = packed.takeBytes()
    let bucket = try state.withLock { state throws(Failure) in
      try state.buckets.append(bytes, to: state.count)
      state.count += 1
      return state.count - 1
    }
    return { [self, packed] () throws(Failure) in
      // A bucket's one addition is its first piece.
      packed.unpacked(from: try state.withLock { state throws(Failure) in try state.buckets.piece(0, of: bucket) })
    }
  }
}
