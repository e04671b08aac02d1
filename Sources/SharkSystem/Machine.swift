import CLinux
import Glibc
import SharkModel

/// Facts about the machine and the user that Shark runs as.
package enum Machine {
  package static let pageSize = Int(getpagesize())
  /// The one that Shark was built for, which is all that it can record.
  package static var architecture: Architecture {
    #if arch(x86_64)
      .amd64
    #elseif arch(arm64)
      .arm64
    #else
      .unknown
    #endif
  }

  /// Has the CPU start to load this memory into its cache.
  @inlinable package static func prefetch(_ address: UnsafeRawPointer?) { shark_prefetch(address) }

  /// Memory whose pages are present, so that using them counts no faults. A kernel before 5.14 leaves them absent.
  package static func allocateWithoutFaults(_ size: Int) -> UnsafeMutableRawPointer {
    let start = UnsafeMutableRawPointer.allocate(byteCount: size, alignment: pageSize)
    madvise(start, size, MADV_POPULATE_WRITE)
    return start
  }

  package static var isRoot: Bool { geteuid() == 0 }

  /// What to run for another Shark. In a bundle, this process's own file is the loader, with the program beside it.
  package static var ownProgram: String {
    guard let own = LiveProcess.current.executable, own.hasSuffix("/lib/shark/shark") else { return "/proc/self/exe" }
    return own.dropLast("lib/shark/shark".count) + "bin/shark"
  }

  package static func environment(_ name: String) -> String? {
    getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
  }

  /// A numeric sysctl, such as `kernel/perf_event_paranoid`.
  package static func setting(_ path: String) -> Int? {
    Files.text(at: "/proc/sys/" + path).flatMap { Int($0.trimmed) }
  }

  /// Between two samples. The kernel's timer never fires faster than every 10 µs, whatever the sysctl says.
  package static var shortestInterval: Nanoseconds {
    let rate = max(1, setting("kernel/perf_event_max_sample_rate") ?? 100_000)
    return max(.microseconds(10), Nanoseconds(Nanoseconds.seconds(1).count / Int64(rate)))
  }

  package static var onlineCPUs: [Int] {
    let listed = Files.text(at: "/sys/devices/system/cpu/online").map(cpuList) ?? []
    return listed.isEmpty ? Array(0..<max(1, sysconf(Int32(_SC_NPROCESSORS_ONLN)))) : listed
  }

  /// Reads the kernel's notation for a set of CPUs: `0-3,8`.
  package static func cpuList(_ text: String) -> [Int] {
    text.trimmed.split(separator: ",").flatMap { part -> [Int] in
      let bounds = part.split(separator: "-").compactMap { UInt16($0) }
      guard let first = bounds.first, let last = bounds.last, first <= last else { return [] }
      return Array(Int(first)...Int(last))
    }
  }

  /// The reverse of `cpuList`, for CPUs in rising order.
  package static func text(ofCPUs cpus: [Int]) -> String {
    var runs: [ClosedRange<Int>] = []
    for cpu in cpus {
      if let last = runs.last, last.upperBound + 1 == cpu {
        runs[runs.count - 1] = last.lowerBound...cpu
      } else {
        runs.append(cpu...cpu)
      }
    }
    return runs.map { $0.count == 1 ? "\($0.lowerBound)" : "\($0.lowerBound)-\($0.upperBound)" }.joined(separator: ",")
  }

  package static var host: RecordedHost {
    var system = utsname()
    uname(&system)
    func text<Field>(_ field: Field) -> String {
      withUnsafeBytes(of: field) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
    }
    var host = RecordedHost()
    host.name = text(system.nodename)
    host.kernel = text(system.release)
    host.architecture = architecture
    host.cpuModel = Files.text(at: "/proc/cpuinfo", limit: 4096).flatMap(cpuModel) ?? ""
    host.cpuCount = onlineCPUs.count
    return host
  }

  /// From `/proc/cpuinfo`. arm64's has no name, only the numbers of the maker and the design.
  package static func cpuModel(in description: String) -> String? {
    if let name = description.field("model name") { return name }
    guard let maker = description.field("CPU implementer"), let part = description.field("CPU part") else { return nil }
    return "implementer \(maker), part \(part)"
  }

  package enum Resource {
    case openFiles, lockedMemory

    fileprivate var code: Int32 { Int32((self == .openFiles ? RLIMIT_NOFILE : __RLIMIT_MEMLOCK).rawValue) }
  }

  package static func limit(of resource: Resource) -> Int {
    var limit = rlimit()
    getrlimit(resource.code, &limit)
    return Int(clamping: limit.rlim_cur)
  }

  /// Raises the soft limit to the hard one, which needs no privilege.
  package static func raiseLimit(of resource: Resource) {
    var limit = rlimit()
    getrlimit(resource.code, &limit)
    limit.rlim_cur = limit.rlim_max
    setrlimit(resource.code, &limit)
  }
}

extension String {
  /// The value on the line `NAME: VALUE`, as `/proc` writes them.
  package func field(_ name: String) -> String? {
    for line in split(separator: "\n") where line.hasPrefix(name) {
      let rest = line.dropFirst(name.count).drop(while: \.isWhitespace)
      if rest.first == ":" { return rest.dropFirst().trimmed }
    }
    return nil
  }
}
