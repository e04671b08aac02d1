import Glibc
import SharkModel
import SharkSystem

/// Where a process that makes code as it runs may list that code: `/tmp`, as the process sees that path.
package struct JITHome: Sendable {
  /// Holding it open keeps a container's own `/tmp` readable after the container has ended.
  package let folder: FileDescriptor
  /// The ID that the process knows itself by, in its own PID namespace.
  package let ownPID: Int32
  package let owner: UInt32
  /// A file last written before this belongs to an earlier process with the same ID.
  package let started: Nanoseconds

  /// Both a process's start and a file's date are rounded down to a clock tick.
  private static let rounding = Nanoseconds.milliseconds(20)

  /// Of a process that is gone, and started no earlier than the date `started`.
  package init?(pid: Int32, in path: String, started: Nanoseconds = .zero) {
    guard let folder = try? FileDescriptor(handleOf: path) else { return nil }
    self.folder = folder
    ownPID = pid
    owner = geteuid()
    self.started = started - Self.rounding
  }

  /// Nil where the process is gone.
  package init?(pid: Int32) {
    let process = LiveProcess(pid)
    func last(_ field: String) -> UInt32? { process.status(field)?.split(separator: "\t").last.flatMap { UInt32($0) } }
    guard let ownPID = last("NStgid").flatMap(Int32.init(exactly:)), let owner = last("Uid"),
      let summary = process.summary, let root = process.root,
      let folder = try? FileDescriptor(handleOf: "/tmp", root: root)
    else { return nil }
    self.folder = folder
    self.ownPID = ownPID
    self.owner = owner
    started = summary.started - Self.rounding
  }

  package var mapName: String { "perf-\(ownPID).map" }
  package var dumpName: String { "jit-\(ownPID).dump" }
  /// .NET 8 writes it beside a perf map.
  package var assemblyListName: String { "perfinfo-\(ownPID).map" }
}
