import CLinux
import Glibc
import SharkModel

/// A thread that the calling thread has seized with ptrace, until `detach`. The kernel also lets it go when the calling
/// thread ends, however that comes about.
package struct Tracee: Hashable, Sendable {
  package let tid: Int32

  /// Seizes the thread and asks it to stop, which it does before it runs another instruction of its own.
  package init(stopping tid: Int32) throws(SystemError) {
    self.tid = tid
    try systemCall("ptrace") { shark_ptrace_seize(tid) }
    // This fails only for a thread that has ended, and `TraceeNews` tells of that.
    _ = shark_ptrace_interrupt(tid)
  }

  init(seized tid: Int32) { self.tid = tid }

  /// Why the kernel would refuse to seize it; nil where it would not. It stops nothing.
  package static func refusal(toSeize tid: Int32) -> SystemError? {
    // No process has the ID 0, so only a seccomp filter gives another answer.
    if shark_ptrace_seize(0) != 0 && errno != ESRCH { return SystemError("ptrace") }
    // Opening this file takes the same right: ptrace(2), "Ptrace access mode checking".
    do { _ = try FileDescriptor(path: LiveProcess(tid).livePath + "/mem") } catch { return error }
    return nil
  }

  /// Returns how many bytes of it the kernel has filled; nil unless the thread is stopped.
  func read(registerSet set: Int32, into words: inout [UInt64]) -> Int? {
    words.withUnsafeMutableBytes { bytes in
      var room = iovec(iov_base: bytes.baseAddress, iov_len: bytes.count)
      return shark_ptrace_get_registers(tid, set, &room) == 0 ? room.iov_len : nil
    }
  }

  @discardableResult
  func write(registerSet set: Int32, from values: [some FixedWidthInteger]) -> Bool {
    values.withUnsafeBytes { bytes in
      var room = iovec(iov_base: UnsafeMutableRawPointer(mutating: bytes.baseAddress), iov_len: bytes.count)
      return shark_ptrace_set_registers(tid, set, &room) == 0
    }
  }

  /// Ends the mask that a call such as `epoll_pwait` has set for its wait. The kernel gives a tracer the one from before.
  func restoreSignalMask() {
    var mask: UInt64 = 0
    if shark_ptrace_get_mask(tid, &mask) == 0 { _ = shark_ptrace_set_mask(tid, mask) }
  }

  func word(at address: UInt64) -> UInt64? {
    var word: UInt64 = 0
    return shark_ptrace_peek(tid, address, &word) == 0 ? word : nil
  }

  /// Also writes where the thread itself may not, into a private copy of the page.
  package func write(_ words: [UInt64], at address: UInt64) -> Bool {
    words.indices.allSatisfy { shark_ptrace_poke(tid, address &+ UInt64(8 * $0), words[$0]) == 0 }
  }

  /// Lets it run on, with the signal that it had stopped for, or with 0.
  @discardableResult
  package func detach(passing signal: Int32) -> Bool { shark_ptrace_detach(tid, signal) == 0 }

  /// Hands a thread that has ended to its real parent. Any thread of Shark's may call it. The status of Shark's own
  /// child stays, for `ChildProcess`; the result is false for that one, and for a thread that has not ended.
  @discardableResult
  package func releaseIfEnded() -> Bool {
    guard ChildNews(of: tid, options: ChildNews.threadsToo | WNOHANG)?.hasEnded == true else { return false }
    let process = LiveProcess(tid)
    guard process.summary?.parent != getpid() || process.status("Tgid") != String(tid) else { return false }
    return waitpid(tid, nil, ChildNews.threadsToo | WNOHANG) == tid
  }

  /// False once it has been reaped, or has taken the ID of its main thread in an `exec`.
  package var isSeized: Bool {
    var information = siginfo_t()
    return waitid(P_PID, id_t(tid), &information, WEXITED | WNOHANG | WNOWAIT | Self.ownTracees) == 0
  }

  fileprivate static let ownTracees = ChildNews.threadsToo | ChildNews.ofThisThread
}

/// What has become of one of the calling thread's tracees. Asking does not use the news up, so a signal that the tracee
/// had stopped for is still delivered if Shark is killed.
package enum TraceeNews {
  /// `signal` is 0 unless it stopped on its way to handle one.
  case stopped(Tracee, signal: Int32)
  case ended(Tracee)

  /// Nil where there is none yet; when waiting, where an `Alarm` has rung.
  package init?(of tracee: Tracee? = nil, waits: Bool = false) {
    guard let news = ChildNews(of: tracee?.tid, options: Tracee.ownTracees | (waits ? 0 : WNOHANG)) else { return nil }
    let tracee = Tracee(seized: news.pid)
    // The second byte of the status has the kind of event, and is zero for a signal: ptrace(2).
    self = news.hasEnded ? .ended(tracee) : .stopped(tracee, signal: news.status >> 8 == 0 ? news.status : 0)
  }

  /// Without this, each stop would send SIGCHLD to Shark, and wake its main thread.
  package static func silenceStops() { _ = shark_silence_child_stops() }
}
