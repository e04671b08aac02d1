/// An error for the user: what failed, on what and why, and then what to do next.
package struct Failure: Error, Equatable, Sendable, CustomStringConvertible {
  package var message: String
  /// Further lines: the fix, or choices to pick from.
  package var advice: [String]
  /// The reader of the output has gone, as `head` does. For a result, that is no error.
  package var isClosedPipe = false
  /// The same write may work once the user has made room.
  package var isDiskFull = false

  package init(_ message: String, _ advice: String...) {
    self.init(message, advice: advice)
  }

  package init(_ message: String, advice: [String]) {
    self.message = message
    self.advice = advice
  }

  package var description: String { ([message] + advice).joined(separator: "\n") }
}
