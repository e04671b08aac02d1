import Glibc
import SharkModel
import SharkSystem

extension Refusal {
  /// These three follow the name of a process that lacks samples.
  static let closedToPtrace =
    "was not sampled: ptrace may not stop a process that is set-user-ID, another user's, or not dumpable. "
    + "Record as root, with CAP_SYS_PTRACE."

  static func traced(by tracer: Int32) -> String {
    "was not sampled while \(LiveProcess(tracer).summary?.name ?? "another program") traced it: a thread can have only "
      + "one tracer. Perf events have no such limit."
  }

  static func leftAlone(for debugger: String) -> String {
    "was not sampled for up to a second, so that \(debugger) could trace it: a thread can have only one tracer. "
      + "Perf events have no such limit."
  }

  /// Whether Shark has CAP_SYS_PTRACE.
  static var mayTraceAny: Bool {
    let bit: UInt64 = 19
    return (LiveProcess.current.status("CapEff").flatMap { UInt64($0, radix: 16) } ?? 0) >> bit & 1 != 0
  }

  /// Why the ptrace sampler could not sample any command, as far as that shows without starting one.
  static var ptraceOfCommand: Failure? {
    if let scope = Machine.setting("kernel/yama/ptrace_scope"), scope >= (mayTraceAny ? 3 : 2) {
      return yama(scope, start: "cannot sample with ptrace")
    }
    return ptrace(LiveProcess.current.pid, isLaunched: true)
  }

  /// Why it is used only when asked for, even on a command.
  static var harmOfPtrace: String? {
    ThreadRegisters.kernelKeepsFirstArgument
      ? nil
      : "This arm64 kernel cannot undo what a stop does to a system call, so the program may get EINTR or a short count, "
        + "as after Ctrl-Z."
  }

  /// Why it could not stop that process; nil where it could.
  static func ptrace(_ pid: Int32, isLaunched: Bool) -> Failure? {
    let start = isLaunched ? "cannot sample with ptrace" : "cannot sample process \(pid) with ptrace"
    guard let error = Tracee.refusal(toSeize: pid) else {
      return ThreadFiles.ofCurrentThread.times?.arrivals ?? 0 > 0
        ? nil
        : Failure(
          "\(start): this kernel does not show which threads run.",
          "Use a kernel built with CONFIG_SCHED_INFO; gVisor and WSL 1 lack it.")
    }
    if error.operation == "ptrace" {
      return Failure(
        "\(start): a seccomp filter denies it.",
        "Start the container with --cap-add \(capability) for perf events, or with --cap-add SYS_PTRACE.")
    }
    guard error.code == EACCES || error.code == EPERM else { return explain(error, subject: .process(pid)) }
    let isOwn = LiveProcess(pid).user == geteuid()
    if let scope = Machine.setting("kernel/yama/ptrace_scope"), scope >= (isLaunched ? 2 : 1), isOwn {
      return yama(scope, start: start)
    }
    guard isLaunched else { return explain(error, subject: .process(pid)) }
    return Failure(
      "\(start): permission denied.",
      "A security module such as SELinux or AppArmor is the likely cause; see its audit log.")
  }

  static func yama(_ scope: Int, start: String) -> Failure {
    let privilege = Machine.isRoot ? "Start the container with --cap-add SYS_PTRACE" : "Run with sudo"
    return Failure(
      "\(start): kernel.yama.ptrace_scope is \(scope).",
      scope == 3
        ? "Only a reboot lowers it from 3."
        : "\(privilege), \(scope == 1 ? "let Shark launch the program, " : "")or allow it with: sudo sysctl kernel.yama.ptrace_scope=\(scope - 1)"
    )
  }
}
