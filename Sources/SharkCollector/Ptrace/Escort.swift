import SharkModel
import SharkSystem

/// Keeps the sampler on the CPU of a thread that makes many system calls.
///
/// A request to stop takes some microseconds to reach another CPU, and any system call that ends meanwhile notices it first.
/// So such calls would get the time of the code before them. On the thread's own CPU, the sampler's timer preempts it at a
/// fair moment. That takes the whole look from the thread, so it is done only as often as stops fall on calls.
final class Escort {
  /// All stops, and those at the end of a system call that were asked for from another CPU.
  private(set) var stopCount = 0
  private(set) var doubtfulCount = 0
  private var thread: WatchedThread?
  private var looksLeft = 0
  private var cpu: Int32?

  /// At most one in this many samples of a lone thread is then doubtful.
  private static let looksPerDoubtfulStop = 40

  func noteStop(of thread: WatchedThread, isDoubtful: Bool) {
    stopCount += 1
    guard isDoubtful else { return }
    doubtfulCount += 1
    self.thread = thread
    looksLeft = Self.looksPerDoubtfulStop
  }

  func noteLook() { looksLeft = max(0, looksLeft - 1) }

  /// Call it once the stops are over, since a thread that is let go often wakes on another CPU.
  func takePlace() {
    let wanted = looksLeft > 0 ? thread?.files.stat?.cpu : nil
    guard exchange(&cpu, with: wanted) != wanted else { return }
    if let wanted { _ = Placement.pinCurrentThread(to: wanted) } else { Placement.unpinCurrentThread() }
  }
}
