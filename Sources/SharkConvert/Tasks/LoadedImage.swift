import SharkBinary
import SharkModel
import Synchronization

/// An image in use, shared by every process that maps it and every thread that unwinds.
final class LoadedImage: @unchecked Sendable {
  struct Call: Hashable {
    /// The last byte of the call instruction.
    let caller: FileAddress
    /// Any address in the function that it led to.
    let callee: FileAddress
  }

  /// From 1, and never reused in a run.
  let number: UInt32
  let binary: ImageFile
  /// Nil until someone has looked. Only the thread that reads mappings uses it.
  var python: PythonImage?
  /// It guards the three below.
  private let lock = Mutex(())
  private let table: UnwindTable
  private var framePointerHeights: [FileAddress: UInt64?] = [:]
  private var possibleCalls: [Call: Bool] = [:]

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

  /// False only where the machine code rules it out: the call names another function, and that one makes no tail call.
  func isPossible(_ call: Call, mayJumpOut: ([UInt8]) -> Bool) -> Bool {
    func decide(in table: UnwindTable) -> Bool {
      guard let target = table.target(ofCallAt: call.caller), !table.isDirectCall(at: call.caller, to: call.callee)
      else { return true }
      // A library may call its own functions through its PLT. A program never does.
      if table.isStub(target) { return binary.image.kind != .executable || table.isStub(call.callee) }
      guard let (code, offset) = table.function(around: target), offset == 0 else { return true }
      return mayJumpOut(code)
    }
    return withTable { table in
      if let known = possibleCalls[call] { return known }
      let isPossible = decide(in: table)
      possibleCalls[call] = isPossible
      return isPossible
    }
  }
}
