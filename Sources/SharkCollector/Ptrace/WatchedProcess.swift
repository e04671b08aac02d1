import SharkModel
import SharkSystem

/// A process of the ptrace sampler's target.
final class WatchedProcess {
  let pid: Int32
  weak var parent: WatchedProcess?
  /// When it was found, or was seen to have called `exec`. Zero for one that was there before the recording.
  var start: Nanoseconds
  var name = ""
  var program: ThreadStat.Program
  var isForked: Bool
  var childTime: Nanoseconds
  /// A launched command before its `exec` is still a copy of Shark.
  var isHeld = false
  var threads: [Int32: WatchedThread] = [:]
  var code = CodeWatch()
  /// Whether its program calls ptrace.
  var isDebugger = false
  /// When each of its children that send no SIGCHLD was found. LeakSanitizer and crash reporters make such a child, to
  /// trace the threads of their own process.
  var helpers: [Int32: Nanoseconds] = [:]
  var isGapCounted = false

  init(pid: Int32, stat: ThreadStat, start: Nanoseconds) {
    self.pid = pid
    self.start = start
    program = stat.program
    isForked = stat.isForked
    childTime = stat.childTime
  }
}
