import SharkSystem
import Synchronization

/// Memory for records that have been copied out of rings. It is reused in blocks, since fresh pages from the kernel
/// cost several times as much as the copying. One thread at a time may allocate; any may let go of a block.
package final class RecordArena: @unchecked Sendable {
  /// It goes back to its arena when the last batch with records in it is gone.
  final class Block: @unchecked Sendable {
    let start: UnsafeMutableRawPointer
    private let pool: Pool

    fileprivate init(from pool: Pool) {
      self.pool = pool
      start = pool.take()
    }

    deinit { pool.giveBack(start) }
  }

  fileprivate final class Pool: Sendable {
    /// The addresses of idle blocks. The latest is the likeliest to be in a CPU's cache, and is taken first.
    private let idle = Mutex<[UInt]>([])
    let blocksInUse = Atomic(0)

    deinit { idle.withLock { for address in $0 { UnsafeMutableRawPointer(bitPattern: address)?.deallocate() } } }

    func take() -> UnsafeMutableRawPointer {
      blocksInUse.add(1, ordering: .relaxed)
      let reused = idle.withLock { $0.popLast() }.flatMap(UnsafeMutableRawPointer.init(bitPattern:))
      // Where every fault of the machine is sampled, each of the recorder's own would bring a record that fills another page.
      return reused ?? Machine.allocateWithoutFaults(RecordArena.blockSize)
    }

    func giveBack(_ start: UnsafeMutableRawPointer) {
      blocksInUse.subtract(1, ordering: .relaxed)
      idle.withLock { $0.append(UInt(bitPattern: start)) }
    }

    func trim(to count: Int) {
      let surplus = idle.withLock { idle in
        defer { idle = idle.suffix(count) }
        return idle.dropLast(count)
      }
      for address in surplus { UnsafeMutableRawPointer(bitPattern: address)?.deallocate() }
    }
  }

  private let pool = Pool()
  private var current: Block?
  private var usedBytes = 0

  /// A record's length is 16 bits, so at most a sixteenth of a block is left over.
  private static let blockSize = 1 << 20
  private static let keptIdleBlocks = 8

  package init() {}

  package var bytesInUse: Int { pool.blocksInUse.load(ordering: .relaxed) * Self.blockSize }

  /// Gives the system back what a burst took.
  package func trim() { pool.trim(to: Self.keptIdleBlocks) }

  /// `length` is a multiple of 8. The room lasts as long as its block, which is added to `blocks`.
  func allocate(_ length: Int, holding blocks: inout [Block]) -> UnsafeMutableRawPointer {
    if usedBytes + length > Self.blockSize {
      current = nil
      usedBytes = 0
    }
    let block = current ?? Block(from: pool)
    current = block
    if blocks.last !== block { blocks.append(block) }
    defer { usedBytes += length }
    return block.start + usedBytes
  }
}
