import SharkModel

/// What an async function's machine code says of an `await`. For a few instructions on either side of one, the function runs
/// while the callee's context is the newest. That context then resumes in the running function itself.
package struct AwaitCode {
  private let table: UnwindTable
  private let binary: ImageFile

  /// How far the instruction that names the resumed part may be from those that set up the call.
  private static let longestSetUp = 96
  private static let longestJump = 5

  package init(table: UnwindTable, binary: ImageFile) {
    self.table = table
    self.binary = binary
  }

  /// Whether the code at `place` has just been resumed at `resume`.
  package func hasJustResumed(at place: FileAddress, from resume: FileAddress) -> Bool {
    guard let patterns = binary.image.architecture.concurrencyCode, let start = table.start(ofFunctionAt: place),
      place.value - start.value < patterns.longestResumption
    else { return false }
    // Parts with equal code are merged, and all but one only jump.
    return start == resume
      || patterns.target(ofJump: binary.code(at: resume, count: Self.longestJump), at: resume.value) == start.value
  }

  /// Whether the code at `place` is making the call that returns to `resume`. With `looksAhead`, it may have yet to name that.
  package func isCalling(at place: FileAddress, toResumeAt resume: FileAddress, looksAhead: Bool) -> Bool {
    guard let patterns = binary.image.architecture.concurrencyCode, let (code, offset) = table.function(around: place),
      offset <= code.count
    else { return false }
    let start = max(0, offset - Self.longestSetUp) / patterns.alignment * patterns.alignment
    let near = start..<min(code.count, offset + (looksAhead ? Self.longestSetUp : 0))
    return patterns.addresses(namedIn: Array(code[near]), at: place.value - UInt64(offset - start)).contains(
      resume.value)
  }
}
