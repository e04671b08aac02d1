/// What a thread is doing at this moment.
package enum ThreadStatus: Sendable {
  /// On a CPU, or waiting for one.
  case runnable
  /// `call` is the system call's number and arguments; empty outside one.
  case blocked(call: [Int64], stackPointer: UInt64, programCounter: UInt64)
  /// A kernel thread has no registers to show, and Yama can deny them. The function is empty where it is hidden too.
  case blockedInKernel(function: String, isDenied: Bool)
}
