/// What a system call's arguments and result stand for, where that is more than a number.
package struct CallShape: Sendable {
  /// What has a name of its own in a trace.
  package enum Role: String, Sendable {
    case descriptor = "fd"
    /// The descriptor that the next argument, a path, starts from.
    case folder = "at"
    case path
    /// A `struct sockaddr`, whose length is the next argument.
    case address
    case futex
  }

  /// What the bytes that its result counts have done. `first` and `second` are its descriptors.
  package enum Transfer: String, Sendable {
    case read, written
    case firstToSecond = "onward"
    case secondToFirst = "backward"

    package var readsFirst: Bool { self == .read || self == .firstToSecond }
    package var hasSecond: Bool { self == .firstToSecond || self == .secondToFirst }
  }

  /// In order. A trace has a text for each, and then one for a result that is a descriptor.
  package private(set) var named: [(argument: Int, role: Role)] = []
  package private(set) var givesDescriptor = false
  package private(set) var transfer: Transfer?
  /// By argument.
  private(set) var flags: [Int: FlagNames] = [:]

  private var words: [String] = []

  init() {}

  mutating func replaceFlags(with others: [String: FlagNames]) {
    for (index, word) in words.enumerated() { flags[index] = others[word] ?? flags[index] }
  }

  /// A word for each argument, `_` for a plain one; and perhaps `>` and a word for the result.
  private init(_ text: String) {
    let parts = text.split(separator: " > ").map(String.init)
    words = parts[0].split(separator: " ").map(String.init)
    for (index, word) in words.enumerated() {
      if let role = Role(rawValue: word) { named.append((index, role)) }
      flags[index] = FlagNames.byWord[word]
    }
    givesDescriptor = parts.dropFirst().first == Role.descriptor.rawValue
    transfer = parts.dropFirst().first.flatMap(Transfer.init)
  }

  package static func transfer(ofCall name: String) -> Transfer? { byCall[name]?.transfer }

  static let byCall: [String: CallShape] = Dictionary(
    uniqueKeysWithValues: table.flatMap { shape, calls in
      calls.split(whereSeparator: \.isWhitespace).map { (String($0), CallShape(shape)) }
    })

  /// From the calls' manual pages.
  private static let table: KeyValuePairs = [
    "fd > read": "read readv pread64 preadv preadv2", "fd > written": "write writev pwrite64 pwritev pwritev2",
    "fd _ _ message > read": "recvfrom", "fd _ message > read": "recvmsg", "fd _ _ message > written": "sendto",
    "fd _ message > written": "sendmsg", "fd _ _ message": "sendmmsg recvmmsg", "fd fd > backward": "sendfile",
    "fd _ fd > onward": "splice copy_file_range", "fd fd": "tee",
    "fd": """
    close fstat fstatfs ioctl fsync fdatasync syncfs sync_file_range ftruncate fallocate fadvise64 readahead fchdir fchown
    getdents getdents64 listen getsockname getpeername setsockopt getsockopt fsetxattr fgetxattr flistxattr fremovexattr
    vmsplice epoll_wait epoll_pwait epoll_pwait2 timerfd_settime timerfd_gettime inotify_rm_watch io_uring_enter setns
    """,
    "fd mode": "fchmod", "fd _ whence": "lseek", "fd fcntl": "fcntl", "fd flock": "flock", "fd shutdown": "shutdown",
    "fd epoll fd": "epoll_ctl", "fd address": "connect bind", "fd > fd": "dup accept", "fd _ _ new > fd": "accept4",
    "fd fd > fd": "dup2", "fd fd close > fd": "dup3", "family type > fd": "socket", "family type": "socketpair",
    "_ > fd": "eventfd epoll_create epoll_create1 timerfd_create inotify_init inotify_init1",
    "_ counter > fd": "eventfd2", "_ memory > fd": "memfd_create", "sharing": "clone unshare",
    "_ close": "pipe2", "_ _ protection mapping fd": "mmap", "_ _ protection": "mprotect", "_ _ advice": "madvise",
    "path open mode > fd": "open", "path mode > fd": "creat", "at path open mode > fd": "openat",
    "at path > fd": "openat2",
    "path": """
    stat lstat statfs execve truncate chdir chroot rmdir unlink readlink chown lchown utime utimes setxattr lsetxattr getxattr
    lgetxattr listxattr llistxattr removexattr lremovexattr
    """,
    "path access": "access", "path mode": "mkdir chmod mknod", "path path": "rename link", "_ path": "symlink",
    "_ at path": "symlinkat", "at path": "readlinkat execveat futimesat",
    "at path mode": "mkdirat mknodat fchmodat fchmodat2", "at path access": "faccessat faccessat2",
    "at path _ lookup": "newfstatat utimensat", "at path lookup": "unlinkat statx", "at path _ _ lookup": "fchownat",
    "at path at path": "renameat renameat2 linkat", "futex operation": "futex",
    "clock": "clock_gettime clock_getres clock_nanosleep", "signal": "rt_sigaction", "how": "rt_sigprocmask",
    "_ signal": "kill tkill", "_ _ signal": "tgkill", "_ _ wait": "wait4",
  ]
}
