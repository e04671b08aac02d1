import SharkModel
import SharkSystem

/// Finds the recorder's ID for a forked child in another PID namespace, which greets with no word from the kernel.
/// It lists the processes once, so it is good for one round of greetings.
struct RingOwnerFinder {
  /// Shark is a subreaper, so every traced process is among its descendants.
  private lazy var descendantsByOwnPID = Dictionary(
    grouping: LiveProcess.descendants(of: [LiveProcess.current.pid]), by: \.ownID)

  /// Nil where the process has ended, or runs another program.
  mutating func owner(of place: ProcessFamily.RingPlace, ownPID: Int32) -> Int32? {
    // Each namespace has its own process 1.
    var unreadable: LiveProcess?
    for candidate in descendantsByOwnPID[ownPID] ?? [] {
      let regions = candidate.regions
      if regions.contains(where: { $0.inode == place.inode && $0.fileOffset == place.offset }) { return candidate.pid }
      if regions.isEmpty { unreadable = candidate }
    }
    return unreadable?.pid
  }
}
