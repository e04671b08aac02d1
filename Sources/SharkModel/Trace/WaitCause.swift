/// Why a thread is blocked.
package enum WaitCause: String, Sendable {
  case lock, sleep, child, signal, stopped, other, unknown
  case inputOutput = "I/O"
  case eventWait = "event wait"
  case pageFault = "page fault"
  /// Python's global interpreter lock.
  case interpreterLock = "GIL"

  package init(call: String) { self = Self.byCall[call] ?? .other }

  /// By the kernel function that `/proc/PID/wchan` shows.
  package init(kernelFunction name: String) {
    let marks: [(WaitCause, [String])] = [
      (.lock, ["futex", "mutex", "rwsem", "locks_", "semtimedop"]), (.sleep, ["nanosleep"]),
      (.child, ["do_wait", "vfork"]), (.eventWait, ["poll", "select"]), (.stopped, ["signal_stop", "ptrace_stop"]),
      (.signal, ["sigtimedwait", "sigsuspend", "pause"]),
      (.inputOutput, ["pipe_", "read", "write", "accept", "sk_wait", "io_schedule", "folio_wait", "wait_woken"]),
    ]
    self = marks.first { $0.1.contains { name.contains($0) } }?.0 ?? .other
  }

  private static let byCall: [String: WaitCause] = {
    let lists: [(WaitCause, String)] = [
      (.lock, "futex futex_wait futex_waitv semop semtimedop flock fcntl"),
      (.sleep, "nanosleep clock_nanosleep"), (.child, "wait4 waitid vfork clone clone3"),
      (.signal, "pause rt_sigsuspend rt_sigtimedwait"),
      (.eventWait, "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2"),
      (
        .inputOutput,
        """
        read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 open openat openat2 creat close
        fsync fdatasync sync syncfs msync sync_file_range sendfile splice tee copy_file_range fallocate truncate
        ftruncate stat fstat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents getdents64
        rename renameat renameat2 mkdir mkdirat rmdir unlink unlinkat readahead connect accept accept4 sendto recvfrom
        sendmsg recvmsg sendmmsg recvmmsg msgsnd msgrcv mq_timedsend mq_timedreceive io_getevents io_pgetevents
        io_uring_enter
        """
      ),
    ]
    return Dictionary(
      uniqueKeysWithValues: lists.flatMap { cause, names in
        names.split(whereSeparator: \.isWhitespace).map { (String($0), cause) }
      })
  }()
}
