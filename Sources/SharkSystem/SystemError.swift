import Glibc
import SharkModel

/// A failed system call.
package struct SystemError: Error, Equatable, Sendable, CustomStringConvertible {
  package let operation: String
  package let code: Int32

  package init(_ operation: String, code: Int32 = errno) {
    self.operation = operation
    self.code = code
  }

  /// The C library's words for the code, ready to stand inside a sentence.
  package var reason: String {
    let text = String(cString: strerror(code))
    return text.prefix(1).lowercased() + text.dropFirst()
  }

  package var description: String { "\(operation): \(reason)" }
}

/// Runs a call that returns -1 on failure, again where a signal interrupted it.
@discardableResult
package func systemCall<Result: FixedWidthInteger>(_ operation: String, _ call: () -> Result) throws(SystemError)
  -> Result
{
  while true {
    let result = call()
    if result != -1 { return result }
    let code = errno
    if code != EINTR { throw SystemError(operation, code: code) }
  }
}

/// Runs `body`, and words a failed system call as "cannot ACTION: REASON".
package func attempt<Result: ~Copyable>(_ action: @autoclosure () -> String, _ body: () throws(SystemError) -> Result)
  throws(Failure) -> Result
{
  do { return try body() } catch { throw error.failure(to: action()) }
}

extension SystemError {
  /// The error for the user, with the usual fix for its code.
  package func failure(to action: String) -> Failure {
    let fix: String? =
      switch code {
      case ENOENT, ENOTDIR: "Check the path, and that its folder exists."
      case EACCES, EPERM, EROFS: "Check the permissions, or choose another place."
      case EISDIR: "Give the name of a file, not of a folder."
      case ENOSPC, EDQUOT, EFBIG: "Free some space, or choose another place with -o."
      case EMFILE: "Raise the limit on open files: ulimit -n 65536"
      default: nil
      }
    var failure = Failure("cannot \(action): \(reason).", advice: fix.map { [$0] } ?? [])
    failure.isClosedPipe = code == EPIPE
    failure.isDiskFull = code == ENOSPC || code == EDQUOT
    return failure
  }
}
