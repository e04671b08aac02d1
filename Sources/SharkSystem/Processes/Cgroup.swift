import Glibc
import SharkModel

/// A control group in the hierarchy that perf events use: version 2, or version 1's `perf_event`.
package struct Cgroup: Sendable {
  /// Its folder.
  package let path: String
  package let folder: FileDescriptor

  private struct Mount {
    let point: String
    /// The cgroup that is at the mount point.
    let root: String
    let isVersion1: Bool
  }

  /// From proc_pid_mountinfo(5): the root and the mount point are fields 4 and 5, and the type and options follow " - ".
  private static func mount(of controller: Substring = "perf_event") -> Mount? {
    let mounts = (Files.text(at: "/proc/self/mountinfo") ?? "").split(separator: "\n").compactMap { line -> Mount? in
      let halves = line.split(separator: " - ").map { $0.split(separator: " ") }
      guard halves.count == 2, halves[0].count > 4, halves[1].count > 2 else { return nil }
      let isVersion1 = halves[1][0] == "cgroup" && halves[1][2].split(separator: ",").contains(controller)
      return isVersion1 || halves[1][0] == "cgroup2"
        ? Mount(point: String(halves[0][4]), root: String(halves[0][3]), isVersion1: isVersion1) : nil
    }
    return mounts.first(where: \.isVersion1) ?? mounts.first
  }

  private static var notMounted: Failure {
    Failure("no cgroup file system is mounted.", "Mount it with: sudo mount -t cgroup2 none /sys/fs/cgroup")
  }

  /// `name` is a folder, or a path within the hierarchy, as `/proc/PID/cgroup` and systemd show it.
  package init(named name: String) throws(Failure) {
    guard let mount = Self.mount() else { throw Self.notMounted }
    let places = [name, mount.point + "/" + name]
    guard let path = places.first(where: { FileStatus(path: $0 + "/cgroup.procs") != nil }).flatMap(Files.resolved)
    else {
      throw Failure("there is no cgroup \(name).", "Give a folder under \(mount.point), or use --cgroup-of PID.")
    }
    self.path = path
    folder = try attempt("open \(path)") { () throws(SystemError) in try FileDescriptor(path: path) }
  }

  package init(of process: LiveProcess) throws(Failure) {
    guard let mount = Self.mount() else { throw Self.notMounted }
    guard let folder = Self.folder(of: process, in: mount, controller: "perf_event") else {
      throw Failure(
        "cannot find the cgroup of process \(process.pid): there is no such process.", "Check the ID with ps.")
    }
    try self.init(named: folder)
  }

  private static func folder(of process: LiveProcess, in mount: Mount, controller: Substring) -> String? {
    let lines = (Files.text(at: process.path + "/cgroup") ?? "").split(separator: "\n").map {
      $0.split(separator: ":", maxSplits: 2, omittingEmptySubsequences: false)
    }
    let line = lines.first {
      $0.count == 3 && (mount.isVersion1 ? $0[1].split(separator: ",").contains(controller) : $0[0] == "0")
    }
    return line.map { (mount.point + "/" + $0[2].trimmingPrefix(mount.root)).normalizedPath }
  }

  private static let cpuMount = mount(of: "cpu")

  /// The folders of the process's cgroup and those above it that have a CPU quota.
  package static func quotas(of process: LiveProcess) -> [String] {
    guard let mount = cpuMount, let own = folder(of: process, in: mount, controller: "cpu") else { return [] }
    return sequence(first: own) { $0.count > mount.point.count ? $0.directoryName : nil }.filter {
      // With no quota, version 1 says "-1" and version 2 "max".
      Files.text(at: $0 + (mount.isVersion1 ? "/cpu.cfs_quota_us" : "/cpu.max"))?.first?.isNumber == true
    }
  }

  /// Shark's own cgroup and those above it, where they limit memory.
  static var memoryLimits: [MemoryLimit] {
    guard let mount = mount(of: "memory"), let own = folder(of: LiveProcess(getpid()), in: mount, controller: "memory")
    else { return [] }
    return sequence(first: own) { $0.count > mount.point.count ? $0.directoryName : nil }
      .map { MemoryLimit(folder: $0, isVersion1: mount.isVersion1) }.filter { $0.limit != nil }
  }

  /// The processes in it and in the cgroups below it.
  package var processes: [Int32] {
    var (found, pending) = ([Int32](), [path])
    while let next = pending.popLast() {
      found += (Files.text(at: next + "/cgroup.procs") ?? "").split(separator: "\n").compactMap { Int32($0) }
      pending += Files.entries(in: next).map { next + "/" + $0 }.filter {
        FileStatus(path: $0, followingLinks: false)?.isDirectory == true
      }
    }
    return found
  }

  /// The value of one of its files, such as `cpu.max`.
  package func setting(_ name: String) -> String? { Files.text(at: path + "/" + name)?.trimmed }
}
