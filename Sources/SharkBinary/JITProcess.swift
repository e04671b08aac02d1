import Glibc
import SharkModel
import SharkSystem

/// Where a process that makes code as it runs may list that code: `/tmp/perf-PID.map`, as the process sees that path.
package final class JITProcess: Sendable {
  /// The process's `/tmp`. Holding it open keeps a container's own `/tmp` readable after the container has ended.
  package let directory: FileDescriptor
  package let fileName: String
  package let owner: UInt32
  /// A file last written before this belongs to an earlier process with the same ID.
  package let started: Nanoseconds

  /// Of a process that is long gone.
  package init?(pid: Int32, mapIn folder: String) {
    guard let directory = try? FileDescriptor(handleOf: folder) else { return nil }
    (self.directory, fileName, owner, started) = (directory, "perf-\(pid).map", geteuid(), .zero)
  }

  /// Nil where the process is gone.
  package init?(pid: Int32) {
    let process = LiveProcess(pid)
    func last(_ field: String) -> UInt32? { process.status(field)?.split(separator: "\t").last.flatMap { UInt32($0) } }
    // The last of a process's IDs is the one that it knows itself by, in its own PID namespace.
    guard let ownPID = last("NStgid"), let owner = last("Uid"), let summary = process.summary, let root = process.root,
      let directory = try? FileDescriptor(handleOf: "/tmp", root: root)
    else { return nil }
    (self.directory, self.owner) = (directory, owner)
    fileName = "perf-\(ownPID).map"
    // Both the start and a file's date are rounded down to a clock tick.
    started = summary.started - .milliseconds(20)
  }
}
