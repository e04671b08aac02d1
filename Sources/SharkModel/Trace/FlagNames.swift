/// The names of an argument's values and bits, as strace writes them.
struct FlagNames: Sendable {
  /// The bits that hold one of `values`.
  private var mask: Int64 = 0
  private var values: [Int64: String] = [:]
  private var bits: [(mask: Int64, name: String)] = []
  private var zero = "0"
  private(set) var isOctal = false

  /// `values` are numbered from 0, and `bits` by their place, as `numberedWords` says. `groups` of bits come first.
  private init(
    mask: Int64 = -1, values: String = "", groups: [(Int64, String)] = [], bits: String = "", zero: String = "0"
  ) {
    self.mask = values.isEmpty ? 0 : mask
    self.values = values.numberedWords(from: 0)
    self.bits = groups + bits.numberedWords(from: 0).sorted(by: <).map { (1 << $0.key, $0.value) }
    self.zero = zero
  }

  func describe(_ number: Int64) -> String {
    if isOctal { return "0" + String(UInt32(truncatingIfNeeded: number), radix: 8) }
    if mask == -1 { return values[number] ?? String(number) }
    var parts: [String] = []
    var rest = number & 0xFFFF_FFFF
    if let name = values[rest & mask] {
      parts.append(name)
      rest &= ~mask
    }
    for (bit, name) in bits where rest & bit == bit {
      parts.append(name)
      rest &= ~bit
    }
    if rest != 0 { parts.append(rest.hexadecimal) }
    return parts.isEmpty ? zero : parts.joined(separator: "|")
  }

  /// Whether an `open` with these flags reads its mode: O_CREAT or O_TMPFILE.
  static func takesMode(openFlags: Int64) -> Bool { openFlags & (1 << 6 | 1 << 22) != 0 }

  private static let futexCommands = """
    FUTEX_WAIT FUTEX_WAKE FUTEX_FD FUTEX_REQUEUE FUTEX_CMP_REQUEUE FUTEX_WAKE_OP FUTEX_LOCK_PI FUTEX_UNLOCK_PI
    FUTEX_TRYLOCK_PI FUTEX_WAIT_BITSET FUTEX_WAKE_BITSET FUTEX_WAIT_REQUEUE_PI FUTEX_CMP_REQUEUE_PI FUTEX_LOCK_PI2
    """

  /// Architectures differ in bits 14 to 17, of which `folder` is O_DIRECTORY.
  private static func opening(folder: Int64, middle: String) -> FlagNames {
    FlagNames(
      mask: 3, values: "O_RDONLY O_WRONLY O_RDWR", groups: [(0x101000, "O_SYNC"), (1 << 22 | folder, "O_TMPFILE")],
      bits:
        "6=O_CREAT O_EXCL O_NOCTTY O_TRUNC O_APPEND O_NONBLOCK O_DSYNC FASYNC \(middle) O_NOATIME O_CLOEXEC 21=O_PATH")
  }

  static let ofARM64 = [
    "open": opening(folder: 1 << 14, middle: "O_DIRECTORY O_NOFOLLOW O_DIRECT O_LARGEFILE"),
    "close": FlagNames(bits: "11=O_NONBLOCK 16=O_DIRECT 19=O_CLOEXEC"),
  ]

  /// The numbers are those of x86-64's headers.
  static let byWord: [String: FlagNames] = {
    var octal = FlagNames()
    octal.isOctal = true
    let privateCommands = futexCommands.split(whereSeparator: \.isWhitespace).map { $0 + "_PRIVATE" }
    return [
      "mode": octal,
      "open": opening(folder: 1 << 16, middle: "O_DIRECT O_LARGEFILE O_DIRECTORY O_NOFOLLOW"),
      "close": FlagNames(bits: "11=O_NONBLOCK 14=O_DIRECT 19=O_CLOEXEC"),
      "new": FlagNames(bits: "11=SOCK_NONBLOCK 19=SOCK_CLOEXEC"),
      "access": FlagNames(bits: "X_OK W_OK R_OK", zero: "F_OK"),
      "lookup": FlagNames(bits: "8=AT_SYMLINK_NOFOLLOW AT_REMOVEDIR AT_SYMLINK_FOLLOW AT_NO_AUTOMOUNT AT_EMPTY_PATH"),
      "whence": FlagNames(values: "SEEK_SET SEEK_CUR SEEK_END SEEK_DATA SEEK_HOLE"),
      "fcntl": FlagNames(
        values: """
          F_DUPFD F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW F_SETOWN F_GETOWN F_SETSIG F_GETSIG
          36=F_OFD_GETLK F_OFD_SETLK F_OFD_SETLKW 1030=F_DUPFD_CLOEXEC F_SETPIPE_SZ F_GETPIPE_SZ F_ADD_SEALS F_GET_SEALS
          """),
      "flock": FlagNames(bits: "LOCK_SH LOCK_EX LOCK_NB LOCK_UN"),
      "shutdown": FlagNames(values: "SHUT_RD SHUT_WR SHUT_RDWR"),
      "epoll": FlagNames(values: "1=EPOLL_CTL_ADD EPOLL_CTL_DEL EPOLL_CTL_MOD"),
      "family": FlagNames(values: "AF_UNSPEC AF_UNIX AF_INET 10=AF_INET6 16=AF_NETLINK AF_PACKET 40=AF_VSOCK"),
      "type": FlagNames(
        mask: 0xF, values: "1=SOCK_STREAM SOCK_DGRAM SOCK_RAW SOCK_RDM SOCK_SEQPACKET",
        bits: "11=SOCK_NONBLOCK 19=SOCK_CLOEXEC"),
      "message": FlagNames(
        bits: """
          MSG_OOB MSG_PEEK MSG_DONTROUTE MSG_CTRUNC 5=MSG_TRUNC MSG_DONTWAIT MSG_EOR MSG_WAITALL 13=MSG_ERRQUEUE MSG_NOSIGNAL
          MSG_MORE MSG_WAITFORONE 26=MSG_ZEROCOPY 29=MSG_FASTOPEN MSG_CMSG_CLOEXEC
          """),
      "protection": FlagNames(bits: "PROT_READ PROT_WRITE PROT_EXEC", zero: "PROT_NONE"),
      "mapping": FlagNames(
        mask: 0xF, values: "1=MAP_SHARED MAP_PRIVATE MAP_SHARED_VALIDATE",
        bits: """
          4=MAP_FIXED MAP_ANONYMOUS MAP_32BIT 8=MAP_GROWSDOWN 11=MAP_DENYWRITE MAP_EXECUTABLE MAP_LOCKED MAP_NORESERVE
          MAP_POPULATE MAP_NONBLOCK MAP_STACK MAP_HUGETLB MAP_SYNC MAP_FIXED_NOREPLACE
          """),
      "advice": FlagNames(
        values: """
          MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL MADV_WILLNEED MADV_DONTNEED 8=MADV_FREE MADV_REMOVE MADV_DONTFORK MADV_DOFORK
          MADV_MERGEABLE MADV_UNMERGEABLE MADV_HUGEPAGE MADV_NOHUGEPAGE MADV_DONTDUMP MADV_DODUMP MADV_WIPEONFORK
          """),
      "operation": FlagNames(
        mask: 0xFF, values: futexCommands + " 128=" + privateCommands.joined(separator: " "),
        bits: "8=FUTEX_CLOCK_REALTIME"),
      "clock": FlagNames(
        values: """
          CLOCK_REALTIME CLOCK_MONOTONIC CLOCK_PROCESS_CPUTIME_ID CLOCK_THREAD_CPUTIME_ID CLOCK_MONOTONIC_RAW
          CLOCK_REALTIME_COARSE CLOCK_MONOTONIC_COARSE CLOCK_BOOTTIME
          """),
      "signal": FlagNames(
        values: """
          1=SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM
          SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO
          SIGPWR SIGSYS
          """),
      "counter": FlagNames(bits: "EFD_SEMAPHORE 11=EFD_NONBLOCK 19=EFD_CLOEXEC"),
      "memory": FlagNames(bits: "MFD_CLOEXEC MFD_ALLOW_SEALING MFD_HUGETLB MFD_NOEXEC_SEAL MFD_EXEC"),
      "sharing": FlagNames(
        mask: 0xFF, values: "17=SIGCHLD",
        bits: """
          8=CLONE_VM CLONE_FS CLONE_FILES CLONE_SIGHAND CLONE_PIDFD CLONE_PTRACE CLONE_VFORK CLONE_PARENT CLONE_THREAD
          CLONE_NEWNS CLONE_SYSVSEM CLONE_SETTLS CLONE_PARENT_SETTID CLONE_CHILD_CLEARTID 23=CLONE_UNTRACED CLONE_CHILD_SETTID
          CLONE_NEWCGROUP CLONE_NEWUTS CLONE_NEWIPC CLONE_NEWUSER CLONE_NEWPID CLONE_NEWNET CLONE_IO
          """),
      "how": FlagNames(values: "SIG_BLOCK SIG_UNBLOCK SIG_SETMASK"),
      "wait": FlagNames(bits: "WNOHANG WSTOPPED 3=WCONTINUED 29=__WNOTHREAD __WALL __WCLONE"),
    ]
  }()
}
