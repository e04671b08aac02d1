import CLinux
import Glibc
import SharkModel
import SharkSystem

/// An open perf event.
package struct PerfEvent: Sendable {
  package enum Subject: Sendable {
    case thread(Int32)
    case everything
    /// A cgroup's folder.
    case cgroup(FileDescriptor)
  }

  package struct Reading: Equatable, Sendable {
    package var count: Int64
    /// The nanoseconds for which it was meant to count, and for which it did.
    package var enabled: Int64
    package var running: Int64
    /// Records that did not fit their ring.
    package var lost: Int64

    package init(count: Int64 = 0, enabled: Int64 = 0, running: Int64 = 0, lost: Int64 = 0) {
      (self.count, self.enabled, self.running, self.lost) = (count, enabled, running, lost)
    }

    /// Of events that share one thread's time among them, each on some of the CPUs.
    package init(sharingTime parts: [Reading]) {
      self = parts.reduce(Reading()) {
        Reading(
          count: $0.count + $1.count, enabled: max($0.enabled, $1.enabled), running: $0.running + $1.running,
          lost: $0.lost + $1.lost)
      }
    }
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

  /// Starts a timer anew. It does not reach the copies that children inherited.
  package func restart(period: Nanoseconds) throws(SystemError) {
    try systemCall("set period") { shark_perf_set_period(file.number, UInt64(period.count)) }
  }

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

  /// Has a BPF program run at each sample. Only copies that are inherited from now on get it too.
  package func attach(program: FileDescriptor) throws(SystemError) {
    try systemCall("set program") { shark_perf_set_program(file.number, program.number) }
  }

  /// Has each sample, of inherited copies too, send a signal to one of Shark's threads.
  package func signalSamples(to thread: Int32, with signal: Int32) throws(SystemError) {
    try systemCall("set owner") { shark_set_signalled_thread(file.number, thread) }
    try systemCall("set signal") { shark_set_file_signal(file.number, signal) }
    try systemCall("start signals") { shark_set_signalling(file.number, 1) }
  }

  package func stopSignalling() throws(SystemError) {
    try systemCall("stop signals") { shark_set_signalling(file.number, 0) }
  }

  /// With the counts and times of its inherited copies. What the event was not opened to give is zero.
  package func read() throws(SystemError) -> Reading {
    var values: [Int64] = [0, 0, 0, 0]
    // Shark asks for both times or neither, and they come before the losses.
    let hasTimes = try systemCall("read") { Glibc.read(file.number, &values, 32) } > 16
    return hasTimes
      ? Reading(count: values[0], enabled: values[1], running: values[2], lost: values[3])
      : Reading(count: values[0], lost: values[1])
  }
}
