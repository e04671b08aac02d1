/// The second argument of `futex`, from futex(2).
package struct FutexOperation: Hashable, Sendable {
  private let command: Int64
  /// Whether only one process may use its address.
  package let isPrivate: Bool

  package static let call = "futex"
  private static let (wait, wake, wakeWithOperation, lock, unlock): (Int64, Int64, Int64, Int64, Int64) = (
    0, 1, 5, 6, 7
  )
  private static let (waitForBits, wakeForBits, lockWithClock): (Int64, Int64, Int64) = (9, 10, 13)
  private static let privateFlag: Int64 = 128

  package init(_ argument: Int64) {
    command = argument & (Self.privateFlag - 1)
    isPrivate = argument & Self.privateFlag != 0
  }

  /// Whether the kernel itself knows the word to be a lock, as it does for priority inheritance.
  package var takesLock: Bool { command == Self.lock || command == Self.lockWithClock }
  package var isPlainWait: Bool { command == Self.wait }
  package var waits: Bool { isPlainWait || command == Self.waitForBits || takesLock }
  package var wakes: Bool { [Self.wake, Self.wakeWithOperation, Self.wakeForBits, Self.unlock].contains(command) }
}
