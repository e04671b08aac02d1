import CLinux
import Glibc
import SharkSystem

/// An open perf event.
package struct PerfEvent: Sendable {
  package enum Subject: Sendable {
    case thread(Int32)
    case everything
    /// A cgroup's folder.
    case cgroup(FileDescriptor)
  }

  package let file: FileDescriptor

  /// With no `cpu`, the event follows its thread everywhere.
  package init(_ attributes: EventAttributes, on subject: Subject, cpu: Int?) throws(SystemError) {
    var raw = attributes.raw
    let (pid, flags): (Int32, UInt) =
      switch subject {
      case .thread(let tid): (tid, 0)
      case .everything: (-1, 0)
      case .cgroup(let folder): (folder.number, UInt(PERF_FLAG_PID_CGROUP))
      }
    file = FileDescriptor(
      try systemCall("perf_event_open") { shark_perf_event_open(&raw, pid, Int32(cpu ?? -1), flags) })
  }

  /// These reach the copies that children inherited, too.
  package func enable() throws(SystemError) { try systemCall("enable") { shark_perf_enable(file.number) } }
  package func disable() throws(SystemError) { try systemCall("disable") { shark_perf_disable(file.number) } }

  package func write(to ring: RingBuffer) throws(SystemError) {
    try systemCall("set output") { shark_perf_set_output(file.number, ring.owner.file.number) }
  }

  /// The ID in its records, and in those of its inherited copies.
  package func identifier() throws(SystemError) -> UInt64 {
    var identifier: UInt64 = 0
    try systemCall("get ID") { shark_perf_identifier(file.number, &identifier) }
    return identifier
  }

  /// Limits a tracepoint to the events for which the kernel finds `filter` true.
  package func setFilter(_ filter: String) throws(SystemError) {
    try systemCall("set filter") { shark_perf_set_filter(file.number, filter) }
  }

  /// The count, with that of inherited copies, and the records lost if the event counts those.
  package func read() throws(SystemError) -> (count: Int64, lost: Int64) {
    var values: [Int64] = [0, 0]
    try systemCall("read") { Glibc.read(file.number, &values, 16) }
    return (values[0], values[1])
  }
}
