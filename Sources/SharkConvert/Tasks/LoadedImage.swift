import SharkBinary
import SharkModel
import SharkRuntimes
import Synchronization

/// An image in use, shared by every process that maps it and every thread that unwinds.
final class LoadedImage: @unchecked Sendable {
  struct Call: Hashable {
    /// The last byte of the call instruction.
    let caller: FileAddress
    /// Any address in the function that it led to.
    let callee: FileAddress
  }

  struct Await: Hashable {
    let place: FileAddress
    let resume: FileAddress
    let evidence: AwaitChain.Evidence
  }

  /// From 1, and never reused in a run.
  let number: UInt32
  let binary: ImageFile
  /// Nil until someone has looked. Only the thread that reads mappings uses these two.
  var python: PythonImage?
  var swift: ConcurrencyRuntime.Finding?
  /// It guards all below.
  private let lock = Mutex(())
  private let table: UnwindTable
  private var framePointerHeights: [FileAddress: UInt64?] = [:]
  private var possibleCalls: [Call: Bool] = [:]
  private var ownCallees: [FileAddress: FileAddress?] = [:]
  private var awaits: [Await: Bool] = [:]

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

  /// The function of this image that the call which ends at `place` names, if it names one.
  func ownCallee(ofCallAt place: FileAddress) -> FileAddress? {
    withTable { table in
      if let known = ownCallees[place] { return known }
      let callee = table.target(ofCallAt: place).flatMap {
        !table.isStub($0) && table.start(ofFunctionAt: $0) == $0 ? $0 : nil
      }
      ownCallees[place] = .some(callee)
      return callee
    }
  }

  /// False also for a part that the compiler has split off a function, which starts with that one's frame in place.
  func isInOtherFunction(_ place: FileAddress, than function: FileAddress) -> Bool {
    withTable { table in
      guard let start = table.start(ofFunctionAt: place), start != function,
        case .simple(let rule) = table.rule(at: start)
      else { return false }
      return !rule.hasFrame
    }
  }

  /// Whether the code at the place is making the call that resumes there, or has just come back from it.
  func isAtAwait(_ sought: Await) -> Bool {
    withTable { table in
      if let known = awaits[sought] { return known }
      let code = AwaitCode(table: table, binary: binary)
      // A frame never holds the context of a call that is yet to be made.
      let isCalling =
        sought.evidence != .frame
        && code.isCalling(at: sought.place, toResumeAt: sought.resume, looksAhead: sought.evidence == .newest)
      let isAt = isCalling || code.hasJustResumed(at: sought.place, from: sought.resume)
      awaits[sought] = isAt
      return isAt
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
