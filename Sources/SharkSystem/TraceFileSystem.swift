import CLinux
import Glibc
import SharkModel

/// tracefs, which describes the kernel's tracepoints. Where it is not mounted, it is read through a mount that is in
/// an anonymous namespace of its own, so neither the target nor anyone else sees any change.
package struct TraceFileSystem: Sendable {
  private let root: FileDescriptor

  /// `isWritten` passes over a mount that is read-only, as containers often have.
  package init(isWritten: Bool = false) throws(SystemError) {
    let mounted = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"].first {
      access($0 + "/events/sched", R_OK) == 0 && (!isWritten || access($0 + "/uprobe_events", W_OK) == 0)
    }
    if let mounted {
      root = try FileDescriptor(handleOf: mounted)
      return
    }
    let context = FileDescriptor(try systemCall("fsopen") { shark_fsopen("tracefs") })
    try systemCall("fsconfig") { shark_fsconfig_create(context.number) }
    root = FileDescriptor(try systemCall("fsmount") { shark_fsmount(context.number) })
    withExtendedLifetime(context) {}
  }

  /// The name of each, as `sched:sched_switch`.
  package var tracepoints: [String] {
    let folder = "/proc/self/fd/\(root.number)/events/"
    defer { withExtendedLifetime(root) {} }
    return Files.entries(in: folder).flatMap { system in
      Files.entries(in: folder + system).filter { $0 != "enable" && $0 != "filter" }.map { system + ":" + $0 }
    }.sorted()
  }

  /// The definitions of the uprobe tracepoints that anyone has made, a line for each.
  package var uprobes: String { withExtendedLifetime(root) { Files.text(at: root.path(to: "uprobe_events")) ?? "" } }

  /// Adds or removes such definitions. Opening the file in any other way would remove all.
  package func changeUprobes(_ lines: [String]) throws(SystemError) {
    let file = try FileDescriptor(path: root.path(to: "uprobe_events"), flags: O_WRONLY | O_APPEND)
    for line in lines { try file.write(Array((line + "\n").utf8)) }
  }

  /// The description of a tracepoint such as `raw_syscalls/sys_enter`; nil where the kernel lacks it.
  package func format(of tracepoint: String) -> [UInt8]? {
    withExtendedLifetime(root) { Files.bytes(at: "/proc/self/fd/\(root.number)/events/\(tracepoint)/format") }
  }
}
