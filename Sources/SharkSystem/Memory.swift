import Glibc
import SharkModel
import Synchronization

/// Makes running out of memory an error with a remedy. Left alone, the runtime would abort, or the kernel would kill
/// the process with no word.
package enum Memory {
  private static let exitStatus = Atomic<Int32>(2)

  private static let message: StaticString = """
    shark: out of memory. A report takes memory for each distinct stack, and for each row that it sorts.
           Narrow it (--from and --to, --process, --top, --no-inline), merge or compare fewer sessions at a time,
           or raise the limit: 'ulimit -v', or the memory of the container.

    """

  /// It looks at its own size this often, and more often while that grows.
  private static let restingPause = Nanoseconds.milliseconds(25)
  private static let growingPause = Nanoseconds.milliseconds(3)
  /// A smaller process is not the cause of a shortage.
  private static let smallestWatched = 32 << 20
  private static let reserve = 4 << 20

  package static func setExitStatus(_ status: Int32) { exitStatus.store(status, ordering: .relaxed) }

  /// Ends the process, from any thread. It allocates nothing.
  package static func exhausted() -> Never {
    OutputFile.removeUncommitted()
    _ = write(STDERR_FILENO, message.utf8Start, message.utf8CodeUnitCount)
    _exit(exitStatus.load(ordering: .relaxed))
  }

  /// Under a cgroup's limit, or the machine's, no allocation fails. So a thread ends the process just before the kernel
  /// would. Where no thread can be started, nothing watches.
  package static func startWatching() {
    _ = try? WorkerThread(name: "shark-memory", stackBytes: 256 << 10) {
      var all = sigset_t()
      sigfillset(&all)
      pthread_sigmask(SIG_BLOCK, &all, nil)
      var size = 0
      var growth = 0
      while true {
        usleep(UInt32((growth > 0 ? growingPause : restingPause).count / 1000))
        let now = residentBytes
        // After a rest, the growth is that of a longer time than the next look leaves.
        growth = growth > 0 ? now - size : min(now - size, reserve)
        size = now
        if growth > 0, size > smallestWatched, let room = headroom, room < reserve + 2 * growth { exhausted() }
      }
    }
  }

  private static var residentBytes: Int {
    let pages = Files.text(at: "/proc/self/statm", limit: 256)?.split(separator: " ").dropFirst().first
    return (pages.flatMap { Int($0) } ?? 0) * Machine.pageSize
  }

  private static let cgroups = Cgroup.memoryLimits

  /// What the process can still take. Swap counts, and so do the caches that the kernel can drop.
  private static var headroom: Int? {
    guard let machine = Files.text(at: "/proc/meminfo"), let available = machine.kilobytes("MemAvailable") else {
      return nil
    }
    let swap = machine.kilobytes("SwapFree") ?? 0
    return (cgroups.compactMap { $0.headroom(withSwap: swap) } + [available + swap]).min()
  }
}

/// A cgroup whose memory is limited. The files are those of the kernel's cgroup-v2.rst and cgroup-v1/memory.rst.
struct MemoryLimit: Sendable {
  let folder: String
  let isVersion1: Bool

  /// Version 1 writes "no limit" as a number near 2^63.
  var limit: Int? { number(isVersion1 ? "memory.limit_in_bytes" : "memory.max").flatMap { $0 < 1 << 60 ? $0 : nil } }

  fileprivate func headroom(withSwap swap: Int) -> Int? {
    guard let limit, let used = number(isVersion1 ? "memory.usage_in_bytes" : "memory.current"),
      let statistics = Files.text(at: folder + "/memory.stat")
    else { return nil }
    let caches: Set<Substring> =
      isVersion1 ? ["total_active_file", "total_inactive_file"] : ["active_file", "inactive_file", "slab_reclaimable"]
    var cached = 0
    for words in statistics.split(separator: "\n").map({ $0.split(separator: " ") }) where words.count == 2 {
      if caches.contains(words[0]) { cached += Int(words[1]) ?? 0 }
    }
    let swapAllowed = number("memory.swap.max").map { $0 - (number("memory.swap.current") ?? 0) }
    return limit - used + cached + min(swap, swapAllowed ?? swap)
  }

  private func number(_ file: String) -> Int? { Files.text(at: folder + "/" + file).flatMap { Int($0.trimmed) } }
}

extension String {
  /// In bytes, of a line of `/proc/meminfo`.
  fileprivate func kilobytes(_ name: String) -> Int? {
    field(name).flatMap { Int($0.prefix(while: \.isNumber)) }.map { $0 << 10 }
  }
}
