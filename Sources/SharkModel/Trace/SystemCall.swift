/// A system call: its name, and how its arguments and its result read.
package struct SystemCall: Sendable {
  package let name: String
  /// A letter for each argument: `i` a 32-bit and `l` a 64-bit number, `f` 32 bits of flags, `x` an address.
  private let signature: [UInt8]
  private let givesAddress: Bool
  package private(set) var shape: CallShape

  package var argumentCount: Int { signature.count }

  /// `entry` is the name, and after a colon the signature.
  init(entry: String) {
    let parts = entry.split(separator: ":")
    name = String(parts[0])
    signature = parts.dropFirst().flatMap(\.utf8)
    shape = CallShape.byCall[name] ?? CallShape()
    givesAddress = Self.givingAddresses.contains(name)
  }

  /// A call that no table has keeps all six registers.
  package init(unlisted name: String) {
    self.name = name
    signature = Array("xxxxxx".utf8)
    shape = CallShape()
    givesAddress = Self.givingAddresses.contains(name)
  }

  /// The same call on an architecture that has other numbers for some kinds of flags.
  func naming(flags: [String: FlagNames]) -> SystemCall {
    var call = self
    call.shape.replaceFlags(with: flags)
    return call
  }

  /// The register's value as the call takes it.
  package func argument(_ index: Int, from register: Int64) -> Int64 {
    guard index < signature.count else { return 0 }
    switch signature[index] {
    case UInt8(ascii: "i"): return Int64(Int32(truncatingIfNeeded: register))
    case UInt8(ascii: "f"): return register & 0xFFFF_FFFF
    default: return register
    }
  }

  /// `AT_FDCWD`, which stands for the working folder.
  package static let workingFolder: Int64 = -100

  /// It adds to `text`, since a long trace describes millions. `name` gives the texts that the shape lists.
  package func describe(arguments: [Int64], name: (Int) -> String?, onto text: inout String) {
    for (index, (kind, value)) in zip(signature, arguments).enumerated() {
      let flags = shape.flags.isEmpty ? nil : shape.flags[index]
      let isUnusedMode = flags?.isOctal == true && shape.flags[index - 1] != nil
      if isUnusedMode && !FlagNames.takesMode(openFlags: arguments[index - 1]) { break }
      if index > 0 { text += ", " }
      let place = shape.named.firstIndex { $0.argument == index }
      let role = place.map { shape.named[$0].role }
      let own = place.flatMap(name)
      if let own, role == .path || role == .address {
        text += "\"\(own)\""
        continue
      }
      let isDecimal = value == 0 || kind == UInt8(ascii: "i") || kind == UInt8(ascii: "l")
      if let flags {
        text += flags.describe(value)
      } else if role == .folder && value == Self.workingFolder {
        text += "AT_FDCWD"
      } else {
        text += isDecimal ? String(value) : UInt64(bitPattern: value).hexadecimal
      }
      if let own { text += "<\(own)>" }
    }
  }

  package func describe(result: Int64, name text: (Int) -> String?) -> String {
    if let error = Self.errorName(result, of: name) { return "-1 " + error }
    if shape.givesDescriptor, let file = text(shape.named.count) { return "\(result)<\(file)>" }
    return givesAddress ? UInt64(bitPattern: result).hexadecimal : String(result)
  }

  private static let givingAddresses: Set = ["mmap", "mremap", "brk", "shmat"]

  package static let largestError: Int64 = 4095

  /// The kernel returns an error as a small negative number. `rt_sigreturn` returns whatever it restores.
  package static func isError(_ result: Int64, of name: @autoclosure () -> String) -> Bool {
    result < 0 && result >= -largestError && name() != "rt_sigreturn"
  }

  package static func errorName(_ result: Int64, of name: String) -> String? {
    isError(result, of: name) ? errors[-result] ?? "E\(-result)" : nil
  }

  private static let errors = errorTable.numberedWords(from: 1)

  /// From `asm-generic/errno.h`. Those from 512 on are the kernel's own, for a call that a signal interrupted.
  private static let errorTable = """
    EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY EEXIST
    EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE
    EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY ELOOP 42=ENOMSG EIDRM ECHRNG EL2NSYNC EL3HLT EL3RST ELNRNG EUNATCH
    ENOCSI EL2HLT EBADE EBADR EXFULL ENOANO EBADRQC EBADSLT 59=EBFONT ENOSTR ENODATA ETIME ENOSR ENONET ENOPKG EREMOTE
    ENOLINK EADV ESRMNT ECOMM EPROTO EMULTIHOP EDOTDOT EBADMSG EOVERFLOW ENOTUNIQ EBADFD EREMCHG ELIBACC ELIBBAD
    ELIBSCN ELIBMAX ELIBEXEC EILSEQ ERESTART ESTRPIPE EUSERS ENOTSOCK EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT
    EPROTONOSUPPORT ESOCKTNOSUPPORT EOPNOTSUPP EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH
    ENETRESET ECONNABORTED ECONNRESET ENOBUFS EISCONN ENOTCONN ESHUTDOWN ETOOMANYREFS ETIMEDOUT ECONNREFUSED EHOSTDOWN
    EHOSTUNREACH EALREADY EINPROGRESS ESTALE EUCLEAN ENOTNAM ENAVAIL EISNAM EREMOTEIO EDQUOT ENOMEDIUM EMEDIUMTYPE
    ECANCELED ENOKEY EKEYEXPIRED EKEYREVOKED EKEYREJECTED EOWNERDEAD ENOTRECOVERABLE ERFKILL EHWPOISON 512=ERESTARTSYS
    ERESTARTNOINTR ERESTARTNOHAND 516=ERESTART_RESTARTBLOCK 524=ENOTSUPP
    """
}
