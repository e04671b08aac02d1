import SharkModel

package enum CallInstruction: Equatable, Sendable {
  /// `offset` counts from the return address.
  case direct(offset: Int32)
  case indirect
}

/// The few shapes of one architecture's machine code that unwinding depends on.
package protocol UnwindPatterns: Sendable {
  /// The most bytes that a call takes.
  var longestCall: Int { get }
  /// How far from a program's entry point its code may reach, where it has no rules.
  var entryPointLength: UInt64 { get }

  /// The call that ends where `code` does, if one may.
  func call(endingWith code: [UInt8]) -> CallInstruction?
  /// Adds where each direct call and long jump in `code` leads. Data that looks like one counts too.
  func addBranchTargets(in code: UnsafeRawBufferPointer, at address: UInt64, to targets: inout BranchTargets)
  /// Where each long jump in `code` leads, conditional or not. Data that looks like one counts too.
  func jumpTargets(in code: [UInt8], at address: UInt64) -> [UInt64]
  /// The rule at `offset` in a section of PLT stubs that has no call frame information, and has these first bytes.
  func stubRule(at offset: UInt64, isLazy: Bool, sectionStart: [UInt8]) -> SimpleRule
  /// Whether `address` is the return address that a library plants at the bottom of a new fiber's stack.
  func isFiberRoot(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool
  /// The rule of the trampoline that a signal handler returns to, if one starts just after `address`. Those of Go and
  /// musl have no call frame information.
  func signalRule(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> FrameDescription?
  /// In a function that resumes at an exception's handler, the offsets at which it sets that up. Nil in any other.
  func handlerEntry(in code: [UInt8]) -> Range<Int>?
  /// The rule of Go code that has moved the stack pointer down by `frameSize` since its entry.
  func goRule(frameSize: Int32) -> SimpleRule
  /// Whether a goroutine's or a Go thread's stack starts at `address`. `code` reads bytes of the image.
  func isGoRoot(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool
  /// Whether `address` is the last byte of a call by which Go 1.17 or earlier enters its scheduler, on the thread's own
  /// stack.
  func entersOldGoScheduler(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool
  /// Whether a function points the frame pointer at its own record, where its rules count from the stack pointer anyway.
  func setsFramePointer(inFunction code: [UInt8]) -> Bool
  /// In a prologue or an epilogue, whether the frame pointer leads to the caller. If not, the link register does. Nil
  /// where the nearby instructions do not show it.
  func isFrameLinked(at address: FileAddress, code: (FileAddress, _ count: Int) -> [UInt8]) -> Bool?
}

/// Each of these is needed only with a link register, or only without one.
extension UnwindPatterns {
  package func setsFramePointer(inFunction code: [UInt8]) -> Bool { false }
  package func isFrameLinked(at address: FileAddress, code: (FileAddress, Int) -> [UInt8]) -> Bool? { nil }
  package func isGoRoot(at address: FileAddress, code: (FileAddress, Int) -> [UInt8]) -> Bool { false }
  package func entersOldGoScheduler(at address: FileAddress, code: (FileAddress, Int) -> [UInt8]) -> Bool { false }
}
