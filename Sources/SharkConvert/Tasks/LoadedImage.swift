import SharkBinary
import SharkModel
import Synchronization

/// An image in use, shared by every process that maps it and every thread that unwinds.
final class LoadedImage: @unchecked Sendable {
  /// From 1, and never reused in a run.
  let number: UInt32
  let binary: ImageFile
  /// It guards the two below.
  private let lock = Mutex(())
  private let table: UnwindTable
  private var framePointerHeights: [FileAddress: UInt64?] = [:]

  init(_ binary: ImageFile, number: UInt32, finder: SharedDebugFileFinder) {
    self.binary = binary
    self.number = number
    table = UnwindTable(binary, finder: finder)
  }

  func withTable<Result: Sendable>(_ body: (UnwindTable) -> Result) -> Result { lock.withLock { _ in body(table) } }

  /// `measure` gets the code of the function, and the offset of `place` in it. It is asked once for each place.
  func framePointerHeight(at place: FileAddress, measure: ([UInt8], Int) -> UInt64?) -> UInt64? {
    withTable { table in
      if let known = framePointerHeights[place] { return known }
      let height = table.function(around: place).flatMap(measure)
      framePointerHeights[place] = .some(height)
      return height
    }
  }
}
