import CLinux
import Glibc

/// A signal that the thread which makes this value blocks, and waits for.
package struct OwnSignal {
  private var set = sigset_t()

  package init(_ number: Int32) {
    sigemptyset(&set)
    sigaddset(&set, number)
    pthread_sigmask(SIG_BLOCK, &set, nil)
  }

  package func wait() { _ = withUnsafePointer(to: set) { sigwaitinfo($0, nil) } }

  /// To one of Shark's own threads.
  package static func send(_ number: Int32, to tid: Int32) { shark_signal_own_thread(tid, number) }
}
