import Glibc
import SharkAnalysis
import SharkModel
import SharkRemote
import SharkSystem

/// Results go to standard output; all else to standard error.
enum Console {
  /// By this, the window gives its recorder a file for a copy of each message.
  static let copyVariable = "SHARK_MESSAGE_COPY"

  /// Once asked for, it is hidden from a launched command, and this process ends with the window.
  static let copy: FileDescriptor? = {
    guard let path = Machine.environment(copyVariable) else { return nil }
    unsetenv(copyVariable)
    SignalQueue.sendWhenParentEnds(SIGTERM)
    return try? FileDescriptor(path: path, flags: O_WRONLY | O_APPEND)
  }()

  static func print(_ text: String) throws(Failure) { try OutputFile("-").write(Array(text.utf8)) }

  static func report(_ failure: Failure) { say(failure.message, more: failure.advice) }
  static func warn(_ message: String, more: [String] = []) { say("warning: " + message, more: more) }

  static func warn(about profile: Profile) {
    for warning in profile.warnings { warn(warning.message, more: warning.advice) }
    // A trace has several series, and a view may show others than this.
    if profile.events.isEmpty && profile.sessionWeight > 0 && profile.series.traceKind == nil
      && profile.session[.signposts] == nil
    {
      warn("nothing is left after the scope and the mining steps.")
    }
  }

  static func say(_ message: String, more: [String] = []) {
    // The other machine speaks of the files under its own names.
    if RemoteEnd.isItsRecorder && message.hasPrefix("wrote ") { return }
    let text = (["shark: " + message.printable] + more.map { "       " + $0.printable }).joined(separator: "\n") + "\n"
    write(text)
    try? copy?.write(Array(text.utf8))
  }

  /// Where standard error itself fails, there is no one left to tell.
  static func write(_ text: String) { try? FileDescriptor.standardError.write(Array(text.utf8)) }
}
