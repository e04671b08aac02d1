import CLinux
import Glibc
import SharkModel

/// Receives signals as data. Make it before any other thread, so that they all inherit its mask.
package final class SignalQueue {
  package struct Signal: Sendable {
    package let number: Int32
    /// A terminal signals its whole foreground group, so a launched command has this signal too.
    package let isFromTerminal: Bool
  }

  package let descriptor: FileDescriptor
  /// The mask that Shark started with, which a launched command gets back.
  package let originalMask: sigset_t

  package init(_ numbers: [Int32]) throws(Failure) {
    var (received, previous) = (sigset_t(), sigset_t())
    sigemptyset(&received)
    for number in numbers { sigaddset(&received, number) }
    pthread_sigmask(SIG_BLOCK, &received, &previous)
    Self.silenceWriteSignals()
    originalMask = previous
    descriptor = try attempt("watch for signals") { () throws(SystemError) in
      FileDescriptor(try systemCall("signalfd") { signalfd(-1, &received, Int32(SFD_CLOEXEC | SFD_NONBLOCK)) })
    }
  }

  /// A write to a closed pipe, or past the limit on file size, then fails with an error and does not kill Shark.
  package static func silenceWriteSignals() {
    var blocked = sigset_t()
    sigemptyset(&blocked)
    for number in [SIGPIPE, SIGXFSZ] { sigaddset(&blocked, number) }
    pthread_sigmask(SIG_BLOCK, &blocked, nil)
  }

  package func next() -> Signal? {
    var information = signalfd_siginfo()
    guard read(descriptor.number, &information, MemoryLayout<signalfd_siginfo>.size) > 0 else { return nil }
    return Signal(number: Int32(information.ssi_signo), isFromTerminal: information.ssi_code == Int32(SI_KERNEL))
  }

  package static func sendWhenParentEnds(_ number: Int32) { _ = shark_set_parent_death_signal(number) }

  /// Whether SIGINT or SIGTERM waits in a queue.
  package static var isEndingPending: Bool {
    var pending = sigset_t()
    sigpending(&pending)
    return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1
  }

  /// Whether Shark was started with the signal ignored, as `nohup` does.
  package static func isIgnored(_ number: Int32) -> Bool {
    var action = sigaction()
    sigaction(number, nil, &action)
    return unsafeBitCast(action.__sigaction_handler, to: Int.self) == 1
  }
}
