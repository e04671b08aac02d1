import SharkModel

/// What an async function's machine code says of an `await`. For a few instructions on either side of one, the function runs
/// while the callee's context is the newest. That context then resumes in the running function itself.
package struct AwaitCode {
  private let table: UnwindTable
  private let binary: ImageFile

  /// A resumed part has left the callee's context within this many bytes.
  private static let longestResumption = 40
  /// How far the instruction that names the resumed part may be from those that set up the call.
  private static let longestSetUp = 96
  private static let jumpOpcode: UInt8 = 0xE9
  private static let displacementBytes = 4

  package init(table: UnwindTable, binary: ImageFile) {
    self.table = table
    self.binary = binary
  }

  /// Whether the code at `place` has just been resumed at `resume`.
  package func hasJustResumed(at place: FileAddress, from resume: FileAddress) -> Bool {
    guard let start = table.start(ofFunctionAt: place), place.value - start.value < Self.longestResumption else {
      return false
    }
    // Parts with equal code are merged, and all but one only jump.
    let first = binary.code(at: resume, count: 1 + Self.displacementBytes)
    return start == resume
      || (first.first == Self.jumpOpcode && Self.targets(in: first, at: resume.value).last == start.value)
  }

  /// Whether the code at `place` is making the call that returns to `resume`. With `looksAhead`, it may have yet to name that.
  package func isCalling(at place: FileAddress, toResumeAt resume: FileAddress, looksAhead: Bool) -> Bool {
    guard let (code, offset) = table.function(around: place), offset <= code.count else { return false }
    let near = max(0, offset - Self.longestSetUp)..<min(code.count, offset + (looksAhead ? Self.longestSetUp : 0))
    return Self.targets(in: Array(code[near]), at: place.value - UInt64(offset - near.lowerBound)).contains(
      resume.value)
  }

  /// Where each four bytes would lead as a displacement at the end of an instruction.
  private static func targets(in code: [UInt8], at address: UInt64) -> [UInt64] {
    code.withUnsafeBytes { bytes in
      stride(from: displacementBytes, through: bytes.count, by: 1).map { end in
        let displacement = bytes.loadUnaligned(fromByteOffset: end - displacementBytes, as: Int32.self)
        return address &+ UInt64(end) &+ UInt64(bitPattern: Int64(displacement))
      }
    }
  }
}
