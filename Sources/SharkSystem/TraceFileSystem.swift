import CLinux

package enum TraceFileSystem {
  /// The ID of a tracepoint such as `raw_syscalls/sys_enter`; nil without the privileges to know it. Where tracefs is
  /// not mounted, it is read through a mount that is attached nowhere, so no one else sees any change.
  package static func identifier(of tracepoint: String) -> UInt64? {
    func read(under folder: String) -> UInt64? {
      Files.text(at: "\(folder)/events/\(tracepoint)/id").flatMap { UInt64($0.trimmed) }
    }
    if let id = read(under: "/sys/kernel/tracing") { return id }
    guard let context = try? FileDescriptor(systemCall("fsopen") { shark_fsopen("tracefs") }),
      shark_fsconfig_create(context.number) == 0,
      let mount = try? FileDescriptor(systemCall("fsmount") { shark_fsmount(context.number) })
    else { return nil }
    return withExtendedLifetime((context, mount)) { read(under: "/proc/self/fd/\(mount.number)") }
  }
}
