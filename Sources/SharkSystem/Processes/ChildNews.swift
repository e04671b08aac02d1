import CLinux
import Glibc

/// A change in a child or a tracee, as `waitid` tells it. It stays there to be waited for.
struct ChildNews {
  let pid: Int32
  let status: Int32
  /// False for a tracee's stop, which the kernel reports whether it was asked for or not.
  let hasEnded: Bool

  /// `__WALL` and `__WNOTHREAD`.
  static let threadsToo: Int32 = 0x4000_0000
  static let ofThisThread: Int32 = 0x2000_0000

  /// Of any child where `pid` is nil.
  init?(of pid: Int32?, options: Int32) {
    var information = siginfo_t()
    let result = waitid(pid == nil ? P_ALL : P_PID, id_t(pid ?? 0), &information, WEXITED | WNOWAIT | options)
    guard result == 0, shark_child_id(&information) > 0 else { return nil }
    self.pid = shark_child_id(&information)
    status = shark_child_status(&information)
    hasEnded = information.si_code != Int32(CLD_TRAPPED)
  }
}
