import CLinux
import Glibc
import SharkModel

/// What `/proc` says about a process or thread. It may end at any moment, so every answer may be absent.
package struct LiveProcess: Hashable, Sendable {
  package let pid: Int32

  package init(_ pid: Int32) { self.pid = pid }

  package static var current: LiveProcess { LiveProcess(getpid()) }
  package static var all: [LiveProcess] { numbers(in: "/proc").map(LiveProcess.init) }

  private static func numbers(in path: String) -> [Int32] { Files.entries(in: path).compactMap { Int32($0) }.sorted() }

  package var path: String { "/proc/\(pid)" }
  package var threads: [Int32] { Self.numbers(in: path + "/task") }

  /// Without a main thread that has ended, which stays listed until the others have.
  package var liveThreads: [Int32] { status("State")?.first == "Z" ? threads.filter { $0 != pid } : threads }

  package struct Summary: Sendable {
    /// At most 15 bytes.
    package let name: String
    package let parent: Int32
    /// False for a zombie. A process whose main thread alone has ended is still alive.
    package let isAlive: Bool
    /// Whether its main thread has begun to exit.
    package let isExiting: Bool
    package let isKernelThread: Bool
    /// Since the machine booted. With the ID, it tells one process from any other.
    package let birth: Nanoseconds
    /// With that of the children that it has waited for.
    package let userTime: Nanoseconds
    package let systemTime: Nanoseconds
    /// The addresses of its program's code, and of its first stack. They are zero until `exec` has set them.
    package let code: (start: UInt64, end: UInt64)
    package let stackStart: UInt64

    /// As a time since 1970, which differs a little from one reading to the next.
    package var started: Nanoseconds { .since1970 - .sinceBoot + birth }
  }

  package var summary: Summary? {
    // The name may hold any byte, so the fields are counted from its closing bracket: proc_pid_stat(5).
    guard let bytes = Files.bytes(at: path + "/stat"), let open = bytes.firstIndex(of: UInt8(ascii: "(")),
      let close = bytes.lastIndex(of: UInt8(ascii: ")")), open < close
    else { return nil }
    let fields = bytes[(close + 1)...].split(separator: UInt8(ascii: " "))
    guard fields.count > 25 else { return nil }
    func number(_ field: Int) -> Int64 { Int64(String(decoding: fields[field - 3], as: UTF8.self)) ?? 0 }
    let tick = 1_000_000_000 / Int64(sysconf(Int32(_SC_CLK_TCK)))
    let hasEnded = fields[0].first == UInt8(ascii: "Z") || fields[0].first == UInt8(ascii: "X")
    // PF_EXITING and PF_KTHREAD.
    let exitingFlag: Int64 = 0x4
    let kernelThreadFlag: Int64 = 0x0020_0000
    return Summary(
      name: String(decoding: bytes[(open + 1)..<close], as: UTF8.self), parent: Int32(clamping: number(4)),
      isAlive: !hasEnded || number(20) > 1, isExiting: hasEnded || number(9) & exitingFlag != 0,
      isKernelThread: number(9) & kernelThreadFlag != 0,
      birth: Nanoseconds(number(22) * tick),
      userTime: Nanoseconds((number(14) + number(16)) * tick),
      systemTime: Nanoseconds((number(15) + number(17)) * tick),
      code: (UInt64(clamping: number(26)), UInt64(clamping: number(27))), stackStart: UInt64(clamping: number(28))
    )
  }

  package var isAlive: Bool { summary?.isAlive == true }

  /// Its effective user.
  package var user: UInt32? { status("Uid")?.split(separator: "\t").dropFirst().first.flatMap { UInt32($0) } }

  /// Whether its program is set-user-ID, is set-group-ID or has capabilities, and it has not got those.
  package var lacksPrivilegesOfProgram: Bool {
    guard let program = FileStatus(path: path + "/exe") else { return false }
    let group = status("Gid")?.split(separator: "\t").dropFirst().first.flatMap { UInt32($0) }
    let hasCapabilities = getxattr(path + "/exe", "security.capability", nil, 0) > 0
    return (program.mode & S_ISUID != 0 && program.owner != user)
      || (program.mode & S_ISGID != 0 && program.group != group)
      || (hasCapabilities && status("CapPrm").flatMap { UInt64($0, radix: 16) } == 0)
  }

  /// The ID that it knows itself by, in its own PID namespace.
  package var ownID: Int32? { status("NSpid")?.split(separator: "\t").last.flatMap { Int32($0) } }

  /// Its parent, and so on up.
  package var ancestors: Set<Int32> {
    var found = Set<Int32>()
    var next = summary?.parent
    while let pid = next, found.insert(pid).inserted { next = LiveProcess(pid).summary?.parent }
    return found
  }

  /// Whether it is outside all containers. The kernel gives the first PID namespace a fixed inode number.
  package var isInFirstPIDNamespace: Bool { FileStatus(path: path + "/ns/pid").map { $0.inode == 0xEFFF_FFFC } ?? true }

  /// A line of `/proc/PID/status`.
  package func status(_ name: String) -> String? { Files.text(at: path + "/status")?.field(name) }

  /// The folder of a thread that still has the process's memory and files. A main thread that has ended has neither.
  package var livePath: String {
    guard Files.linkTarget(of: path + "/exe") == nil else { return path }
    return threads.lazy.map { "/proc/\($0)" }.first { Files.linkTarget(of: $0 + "/exe") != nil } ?? path
  }

  package var executable: String? { Files.linkTarget(of: livePath + "/exe").map(\.withoutDeletedMark) }

  package var arguments: [String] {
    guard var bytes = Files.bytes(at: livePath + "/cmdline", limit: Limits.nameBytes), !bytes.isEmpty else { return [] }
    // A program that rewrites its title pads it with zeros.
    while bytes.last == 0 { bytes.removeLast() }
    return bytes.zeroSeparatedWords
  }

  package func name(ofThread tid: Int32) -> String? {
    Files.bytes(at: "\(path)/task/\(tid)/comm").map { String(decoding: $0.dropLast(), as: UTF8.self) }
  }

  /// The CPU time of one thread since it began.
  package func cpuTime(ofThread tid: Int32) -> Nanoseconds? {
    let first = Files.text(at: "\(path)/task/\(tid)/schedstat")?.prefix { $0 != " " }
    return first.flatMap { Int64($0) }.map(Nanoseconds.init)
  }

  /// The functions that a blocked thread is in within the kernel, from the innermost. Only root may read them.
  package func kernelStack(ofThread tid: Int32) -> [String] {
    // A line reads `[<0>] do_nanosleep+0x5e/0x150`.
    (Files.text(at: "\(path)/task/\(tid)/stack") ?? "").split(separator: "\n").map { line in
      String(line.drop { $0 != " " }.dropFirst().prefix { $0 != "+" })
    }.filter { !$0.hasPrefix("0x") }
  }

  package var residentBytes: Int64? {
    Files.text(at: path + "/statm")?.split(separator: " ").dropFirst().first.flatMap { Int64($0) }.map {
      $0 * Int64(Machine.pageSize)
    }
  }

  /// The folder that the process sees as `/`.
  package var root: FileDescriptor? { try? FileDescriptor(handleOf: livePath + "/root") }

  /// Copies the process's memory without stopping it. The result ends where the memory does.
  package func memory(at address: RuntimeAddress, count: Int) -> [UInt8] {
    [UInt8](unsafeUninitializedCapacity: count) { buffer, length in
      length = max(
        0,
        ProcessMemory.read(
          pid, at: address.value,
          into: UnsafeMutableRawBufferPointer(rebasing: UnsafeMutableRawBufferPointer(buffer)[..<count])))
    }
  }

  /// `roots` and the live processes below them, each after its parent. Shark itself is left out.
  package static func families(of roots: [Int32]) -> [LiveProcess] {
    roots.map(LiveProcess.init) + descendants(of: roots).filter { $0 != .current }
  }

  /// The live processes below `roots`, each after its parent.
  package static func descendants(of roots: [Int32]) -> [LiveProcess] {
    var children: [Int32: [LiveProcess]] = [:]
    for process in all {
      if let summary = process.summary, summary.isAlive { children[summary.parent, default: []].append(process) }
    }
    var found = roots.flatMap { children.removeValue(forKey: $0) ?? [] }
    var next = 0
    while next < found.count {
      found += children.removeValue(forKey: found[next].pid) ?? []
      next += 1
    }
    return found.filter { !roots.contains($0.pid) }
  }
}
