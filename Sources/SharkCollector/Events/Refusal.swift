import Glibc
import SharkModel
import SharkSystem

/// Says why the kernel refused to sample, and what would allow it.
enum Refusal {
  enum Subject {
    /// An event on Shark itself, or on a command that it launches.
    case shark
    case process(Int32)
    case cpus
    case cgroup(String)
  }

  /// The one that allows sampling. Debian's and Ubuntu's levels above 2 are older than CAP_PERFMON, and ignore it.
  static var capability: String { Machine.setting("kernel/perf_event_paranoid") ?? 0 > 2 ? "SYS_ADMIN" : "PERFMON" }

  static var isFiltered: Bool { LiveProcess.current.status("Seccomp") == "2" }

  static func explain(_ error: SystemError, subject: Subject) -> Failure {
    switch (error.code, subject) {
    case (EMFILE, _), (ENFILE, _): return error.failure(to: "open perf events")
    case (ESRCH, .process(let pid)): return noSuchProcess(pid)
    case (EACCES, .process(let pid)), (EPERM, .process(let pid)): return notOwned(pid)
    case (_, .process(let pid)): return Failure("cannot sample process \(pid): \(error).")
    case (EACCES, .cpus), (EPERM, .cpus), (EACCES, .cgroup), (EPERM, .cgroup):
      let paranoia = Machine.setting("kernel/perf_event_paranoid").map(String.init) ?? "unknown"
      return Failure(
        "cannot sample whole CPUs: that needs CAP_\(capability), or kernel.perf_event_paranoid at 0, and it is \(paranoia).",
        Machine.isRoot
          ? "Start the container with: --cap-add \(capability)"
          : "Run with sudo, or allow it with: sudo sysctl kernel.perf_event_paranoid=0")
    case (_, .cgroup(let path)):
      return Failure(
        "cannot sample cgroup \(path): \(error.code == ENOENT ? "perf events are not enabled for it" : error.description).",
        "The kernel needs CONFIG_CGROUP_PERF, and turns it on with the first controller: echo +cpu | sudo tee /sys/fs/cgroup/cgroup.subtree_control"
      )
    case (_, .shark), (_, .cpus): return refusedOutright(error)
    }
  }

  static func noSuchProcess(_ pid: Int32) -> Failure {
    Failure(
      "cannot sample process \(pid): there is no such process.",
      "Check the ID with ps, or find the process with --name NAME.")
  }

  static let withoutRoot = "To see where threads wait without that, record with: --config all-thread-states"

  static func systemTrace(_ error: SystemError) -> Failure {
    if error.code == ENODEV {
      return Failure("cannot record a system trace: this kernel has no tracefs (CONFIG_TRACING).", withoutRoot)
    }
    return Failure(
      "cannot record a system trace: it needs root, or CAP_PERFMON with CAP_SYS_ADMIN or a readable tracefs (\(error)).",
      Machine.isRoot ? "Start the container with: --cap-add SYS_ADMIN" : "Run with sudo.", withoutRoot)
  }

  static func probes(_ error: SystemError) -> Failure {
    guard [EACCES, EPERM, EROFS].contains(error.code) else {
      let isMissing = error.code == ENODEV || error.code == ENOENT
      return isMissing
        ? Failure(
          "cannot set probes: this kernel has no uprobes in tracefs (CONFIG_UPROBE_EVENTS).",
          "Mark intervals with shark.h.")
        : error.failure(to: "set probes")
    }
    return Failure(
      "cannot set probes: that needs root with CAP_SYS_ADMIN (\(error)).",
      Machine.isRoot ? "Start the container with: --cap-add SYS_ADMIN" : "Run with sudo.",
      "With no privilege, mark intervals with shark.h.")
  }

  static var lockedMemory: Failure {
    let allowance = Machine.setting("kernel/perf_event_mlock_kb").map { "\($0) KiB a CPU" } ?? "unknown"
    return Failure(
      "cannot lock memory for the sample rings: other recorders of this user hold all of kernel.perf_event_mlock_kb (\(allowance)), "
        + "and RLIMIT_MEMLOCK is \(WeightUnit.bytes.describe(Int64(Machine.limit(of: .lockedMemory)))).",
      "End another recording, raise the limit with 'ulimit -l 8192', or run with sudo.")
  }

  private static func refusedOutright(_ error: SystemError) -> Failure {
    let paranoia = Machine.setting("kernel/perf_event_paranoid")
    if error.code == EACCES, let paranoia, paranoia > 2 {
      return Failure(
        "cannot sample: kernel.perf_event_paranoid is \(paranoia), which allows only root with CAP_SYS_ADMIN.",
        (Machine.isRoot ? "Start the container with --cap-add SYS_ADMIN, or on its host" : "Run with sudo, or")
          + " allow it with: sudo sysctl kernel.perf_event_paranoid=2")
    }
    if isFiltered && [EPERM, EACCES, ENOSYS].contains(error.code) {
      return Failure(
        "cannot sample: a seccomp filter denies perf_event_open, as container runtimes do by default.",
        "Start the container with --cap-add \(capability) or --security-opt seccomp=unconfined, or record from the host with --pid."
      )
    }
    if error.code == ENOSYS || paranoia == nil {
      return Failure(
        "cannot sample: this kernel has no perf events.",
        "Use a kernel built with CONFIG_PERF_EVENTS; gVisor and WSL 1 have none.")
    }
    if error.code == EACCES || error.code == EPERM {
      return Failure(
        "cannot sample: perf_event_open is denied, though kernel.perf_event_paranoid allows it.",
        "A security module such as SELinux or AppArmor is the likely cause; see its audit log.")
    }
    return Failure("cannot sample: \(error).", "Shark needs Linux 5.4 or later.")
  }

  /// The kernel asks for the right to trace the process: ptrace(2), "Ptrace access mode checking".
  private static func notOwned(_ pid: Int32) -> Failure {
    let owners = LiveProcess(pid).status("Uid")?.split(separator: "\t").prefix(3).compactMap { uid_t($0) } ?? []
    if Machine.isRoot {
      return Failure(
        "cannot sample process \(pid): permission denied.",
        "Root in a container needs --cap-add SYS_PTRACE --cap-add \(capability) for that.")
    }
    guard let other = owners.first(where: { $0 != getuid() }) else {
      return Failure(
        "cannot sample process \(pid): permission denied, because it has other groups or capabilities, or is not dumpable.",
        "Run Shark with sudo.")
    }
    return Failure(
      "cannot sample process \(pid): permission denied, because it belongs to another user (\(other == 0 ? "root" : "user ID \(other)")).",
      "Run Shark as that user, or with sudo.")
  }
}
